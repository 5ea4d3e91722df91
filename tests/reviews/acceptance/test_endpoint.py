import json
from dataclasses import replace

import pytest

from replay_sets.models import ReplaySet
from replay_sets.purging import purge
from reviews.acceptance.rules import save_rules
from reviews.acceptance.scoring import endpoint
from reviews.models import Grade
from tests.support.contests import verdict_of
from tests.support.provider import ModelServer, Script
from tests.support.sampled import contest, gate
from tests.support.worker import settle, sweep

pytestmark = pytest.mark.django_db


@pytest.fixture
def quality_gate():
    with ModelServer() as server:
        server.answer = ruling
        yield server


def ruling(request):
    good = request.body["prompt"] == "Question 0"
    return Script(raw=[json.dumps({"pass": good, "score": 0.9 if good else 0.2}).encode()])


def gated(model_server, quality_gate, prompts=2):
    rules = {"endpoint_url": quality_gate.url, "endpoint_token": "s3cret"}
    return contest(model_server, prompts, rules=rules, repeats=1, stop_early=False)


def test_the_endpoint_decides_and_is_not_told_the_arm(model_server, quality_gate):
    evaluation = gated(model_server, quality_gate)
    sweep()  # it asks for nothing again

    grades = Grade.objects.values_list("answer__prompt__key", "score", "accepted")
    assert sorted(grades) == [("0", 0.9, True)] * 2 + [("1", 0.2, False)] * 2
    assert len(quality_gate.requests) == 4
    sent = quality_gate.requests[0]
    assert sent.headers["authorization"] == "Bearer s3cret"
    assert sent.body["answer"].startswith("Answer") and "old-" not in json.dumps(sent.body)
    assert gate(evaluation, "failures")["status"] == "pass"


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Script(status=503), "answered with HTTP 503"),
        (Script(status=302, headers={"Location": "/v1/other"}), "answered with HTTP 302"),
        (Script(raw=[b"<html>"]), "gave an unreadable reply"),
        (Script(raw=[b'{"score": 1}']), "gave an unreadable reply (pass: it is missing)"),
        (Script(raw=[b'{"pass": "no"}']), "gave an unreadable reply"),
        (Script(raw=[b" " * 200_000]), "sent more than 100,000 bytes"),
        (Script(raw=[b"{"], cut=True), "could not be reached"),
        (Script(raw=[b"{}"], delay=2), "did not answer within"),
    ],
)
def test_a_gate_that_is_down_leaves_the_verdict_pending(
    model_server, quality_gate, monkeypatch, reply, says
):
    if reply.delay:
        monkeypatch.setattr(endpoint, "LIMITS", replace(endpoint.LIMITS, seconds=0.1))
    quality_gate.answer = lambda request: reply
    evaluation = gated(model_server, quality_gate, 1)

    assert set(Grade.objects.values_list("accepted", flat=True)) == {None}
    assert verdict_of(evaluation).decision == "pending"
    assert f"The scoring endpoint {says}" in gate(evaluation, "failures")["detail"]


def test_it_backs_off_and_recovers_under_a_new_token(model_server, quality_gate):
    quality_gate.answer = lambda request: Script(status=401)
    evaluation = gated(model_server, quality_gate, 20)
    sweep()  # it asks for nothing again
    assert len(quality_gate.requests) == endpoint.BATCH

    save_rules(evaluation.workload, None, endpoint_url=quality_gate.url, endpoint_token="fresh")
    quality_gate.answer = ruling
    settle()

    assert quality_gate.requests[-1].headers["authorization"] == "Bearer fresh"
    assert gate(evaluation, "failures")["status"] == "pass"


@pytest.mark.parametrize("since", [{}, {"failed_tries": 0}, {"failed_tries": 0, "remark": ""}])
def test_a_corrected_address_keeps_its_token_and_frees_a_stuck_evaluation(
    model_server, quality_gate, closed_port, since
):
    rules = {"endpoint_url": closed_port, "endpoint_token": "s3cret"}
    evaluation = contest(model_server, 2, rules=rules, repeats=1)
    assert gate(evaluation, "failures")["status"] == "pending"
    Grade.objects.update(awaiting=True, **since)  # as after Try again now, or while it hangs
    save_rules(evaluation.workload, None, endpoint_url=quality_gate.url)
    settle()
    assert {each.headers["authorization"] for each in quality_gate.requests} == {"Bearer s3cret"}
    assert gate(evaluation, "failures")["status"] == "pass"


def test_trying_again_is_refused_once_scoring_has_stopped(model_server, quality_gate, api, pages):
    quality_gate.answer = lambda request: Script(status=503)
    evaluation = gated(model_server, quality_gate)
    page = f"/evaluations/{evaluation.pk}/arms/"
    assert "Try again now" in pages.get(page).text
    api.post(f"/api/v1/evaluations/{evaluation.pk}/cancel/")
    refused = api.post(f"/api/v1/evaluations/{evaluation.pk}/score-again/")
    assert (refused.status_code, "was cancelled" in refused.text) == (409, True)
    assert "Try again now" not in pages.get(page).text


def test_a_ruling_that_comes_after_a_purge_is_not_stored(
    model_server, quality_gate, admin, monkeypatch
):
    quality_gate.answer = lambda r: Script(raw=[b'{"pass": true, "reason": "It names Ada."}'])
    wait_for = endpoint.errands.wait_for

    def purge_meanwhile(work):
        rulings = wait_for(work)
        purge(ReplaySet.objects.get(), "0", admin)
        return rulings

    monkeypatch.setattr(endpoint.errands, "wait_for", purge_meanwhile)
    gated(model_server, quality_gate, prompts=1)

    assert list(Grade.objects.values_list("remark", "accepted")) == [("", False)] * 2
