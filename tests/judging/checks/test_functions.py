"""Checks of Python functions, which the job in CI serves itself."""

from functools import partial

import pytest

from models_registry import prices, specs
from models_registry.models import Arm, ModelVersion, Provider
from tests.support.functions import Process, better
from tests.support.worker import settle


@pytest.fixture
def teams(ci):
    """The team's own `app.py:answer`, which is the workload's default."""
    arm, _ = specs.resolve("app.py:answer", actor=ci.admin, price={"per_call": 1e-6})
    ci.workload.incumbent = arm
    ci.workload.save()
    return arm


def start(ci, client, code, **body):
    """The check's id and its challenger's."""
    function = {"spec": "app.py:answer", "code": code}
    started = ci.ask(client, function, policy={"repeats": 1}, **body).json()
    settle()
    return started["id"], started["evaluation"]["challengers"][0]


@pytest.mark.parametrize("by_token", [True, False])
def test_a_pull_requests_function_is_an_arm_apart_from_the_teams(ci, api, teams, by_token):
    client = ci.token(providers=[ci.arena.provider]) if by_token else api
    check, arm = start(ci, client, "edited", incumbent=ci.model("old"))
    answer = partial(better, version="pull request")
    assert Process(client, {arm: "edited"}, answer, evaluation=check).serve() == 12
    assert client.get(f"/api/v1/checks/{check}/").json()["outcome"] == "passed"
    made = Arm.objects.get(pk=arm)
    assert (made.name, made.for_checks) == ("app.py:answer, new code", True)
    assert prices.rates_in_force(made) == prices.rates_in_force(teams)
    assert made.provider not in Provider.objects.listed()
    assert not ModelVersion.objects.filter(arm=teams).exists()


def test_a_token_serves_the_functions_of_its_own_checks_and_no_others(ci, teams):
    mine, theirs = ci.token(), ci.token()
    (check, arm), (their_check, their_arm) = start(ci, mine, "same"), start(ci, theirs, "same")
    for arm_id, evaluation in [
        (teams.pk, check), (their_arm, check), (arm, their_check), (arm, None), (arm, 10**9),
    ]:  # fmt: skip
        refusal = Process(mine, {arm_id: "same"}, evaluation=evaluation).post()
        assert (refusal.status_code, "its own checks" in refusal.text) == (403, True)

    process, other = Process(mine, {arm: "same"}, evaluation=check), Process(theirs, {})
    (call,) = process.turn()
    other.body["process"] = process.body["process"]
    assert other.post(replies={call["ticket"]: '{"answer": "Forged"}'}).status_code == 400
    waits = mine.get(f"/api/v1/checks/{check}/").json()["evaluation"]["waiting_on"]
    assert any("Run: unseat serve app.py:answer" in wait for wait in waits)


def test_a_refusal_does_not_offer_a_function_as_a_provider_of_models(ci, teams):
    token = ci.token(addresses=["https://pr-*.example.com/ask"])
    refusal = ci.ask(token, "new").json()["detail"]
    assert "It may use https://pr-*.example.com/ask and its own functions." in refusal
