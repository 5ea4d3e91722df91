import pytest

from judging.models import ProbeRun
from judging.probes.planning import plan
from models_registry.engine.doubts import REFUSALS_TO_COUNT
from tests.support import make, probed
from tests.support.contests import verdict_of
from tests.support.provider import Script
from tests.support.sampled import evaluate, gate
from tests.support.voting import preferring, vote_all
from tests.support.worker import settle

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _fewer_prompts(monkeypatch):
    monkeypatch.setattr("judging.probes.planning.prompt_count", lambda part, quick: 15)


@pytest.fixture
def workload(model_server):
    model_server.answer = probed.answer
    incumbent = make.arm("old", make.provider(model_server.url))
    return make.workload(incumbent, 20, probes=True, repeats=1)


def challenge(workload, model):
    return evaluate(workload, make.arm(model, workload.incumbent.provider))


def win(evaluation):
    vote_all(make.user(), preferring("fine"), evaluation=evaluation)
    settle()
    return verdict_of(evaluation)


def in_one_stage(workload):
    workload.policy["stop_early"] = False
    workload.save()
    return workload


def test_probes_wait_for_the_win_then_veto_and_are_reused(workload, model_server):
    first = challenge(in_one_stage(workload), "forgetful")
    assert gate(first, "probes")["status"] == "pending"
    assert not ProbeRun.objects.exists()

    assert (win(first).preference, verdict_of(first).decision) == ("win", "keep")
    assert gate(first, "probes")["veto"] == (
        "it fails 60% of the built-in tests of instruction drift (against 0%; the limit is 5 points"
        " more)"
    )

    assert not any(size.calls for size in plan(workload, [workload.incumbent]))
    model_server.requests.clear()
    second = challenge(workload, "sound")
    win(second)
    assert gate(second, "probes")["status"] == "pass"
    assert {request.model for request in model_server.requests} == {"sound"}


def test_a_new_model_version_is_probed_anew(workload, model_server):
    win(challenge(workload, "sound"))
    model_server.answer = lambda request: Script(probed.answer(request), model_version="later")
    evaluate(make.workload(workload.incumbent, 1), make.arm("other", workload.incumbent.provider))

    assert all(size.calls for size in plan(workload, [workload.incumbent]))


@pytest.mark.parametrize(
    ("model", "errors", "status", "says"),
    [
        ("sound", 15, "pass", "On no probe does it fail over 5 points more often"),
        ("sound", 99, "pass", "15 of its probe calls ended in errors, and are left out."),
        ("old", 99, "pass", "nothing to compare on fabricated citations."),
    ],
)
def test_errors_get_a_second_try_and_never_count_as_faults(
    workload, model_server, model, errors, status, says
):
    evaluation = challenge(in_one_stage(workload), "sound")
    broken = iter([Script(status=400)] * errors * REFUSALS_TO_COUNT)

    def answer(request):
        struck = request.model == model and "NOT FOUND" in request.prompt
        return (struck and next(broken, None)) or probed.answer(request)

    model_server.answer = answer
    win(evaluation)

    assert gate(evaluation, "probes")["status"] == status
    assert says in gate(evaluation, "probes")["detail"]
    assert ("The probes are incomplete" in verdict_of(evaluation).summary) == (errors == 99)
    assert ProbeRun.objects.filter(arm__model=model).count() == 2


def test_a_probe_that_is_plainly_failed_ends_them_all(workload, model_server, monkeypatch):
    monkeypatch.setattr("judging.probes.planning.prompt_count", lambda part, quick: 100)
    evaluation = challenge(workload, "forgetful")
    win(evaluation)
    assert gate(evaluation, "probes")["status"] == "fail"
    assert gate(evaluation, "probes")["figures"]["probes"][0]["n"] <= 50
