"""Whenever an evaluation waits, its page and `waiting_on` say for what."""

from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from common import workers
from judging.probes import services as probes
from models_registry import jobs, waiting
from models_registry.models import Call, Driver, Provider
from reviews.acceptance.rules import save_rules
from reviews.models import Grade
from tests.reviews.acceptance.test_rubric import CRITERIA
from tests.support.contests import verdict_of
from tests.support.provider import Script
from tests.support.worker import settle

REVIEWERS = "reviewers to vote."


@pytest.fixture
def waits(api, pages):
    def of(evaluation):
        said = api.get(f"/api/v1/evaluations/{evaluation.pk}/").json()["waiting_on"]
        page = unescape(pages.get(evaluation.get_absolute_url()).text)
        assert all(f"<p>Waiting for {each}</p>" in page for each in said)
        return said

    return of


def test_answers_then_reviewers_then_latency_days_then_nothing(arena, waits):
    evaluation = arena.start(run=False, latency_days=7)
    answers = [f"answers from {arena.arm(model)}." for model in ("old", "new")]
    days = "latency samples, which are spread over 7 days."
    assert set(waits(evaluation)) >= {*answers, days}
    settle()
    assert waits(evaluation) == [REVIEWERS, days]
    arena.vote()
    assert (verdict_of(evaluation).preferred, waits(evaluation)) == (True, [days])
    jobs.cancel(evaluation.job)
    assert waits(evaluation) == []


def test_no_worker_comes_first(arena, waits, monkeypatch):
    monkeypatch.setattr(waiting, "workers", workers)
    evaluation = arena.start(run=False, prompts=2)
    assert waits(evaluation)[0].startswith("a worker. No worker is running for model calls")


def test_a_worker_that_is_behind(arena, waits):
    evaluation = arena.start(prompts=2)
    evaluation.job.reminders.update(due_at=timezone.now() - waiting.OVERDUE)
    assert waits(evaluation) == ["a worker, which is busy with other work.", REVIEWERS]


@pytest.mark.parametrize(
    ("model", "reply", "said"),
    [
        ("new", Script(status=500, error="Overloaded"), "{arm} at {provider}, which is down"),
        ("judge", Script(status=500, error="Overloaded"), "{arm} at {provider}, which is down"),
        (
            "new",
            Script(status=429, error="Overloaded", headers={"Retry-After": "600"}),
            "a rate limit at {provider} to pass",
        ),
    ],
)
def test_a_provider_in_trouble_is_quoted(arena, waits, model, reply, said):
    arena.override(**{model: lambda request: reply})
    first = waits(arena.start(prompts=2, judge=True))[0]
    assert first.startswith(said.format(arm=arena.arm(model), provider=arena.provider))
    assert "Overloaded" in first


def test_a_provider_that_is_shared_or_limited(arena, waits):
    busy, later = (arena.start(run=False, prompts=prompts) for prompts in (2, 3))
    driver = Driver.objects.create(worker="w", expires_at=timezone.now() + timedelta(hours=1))
    busy.job.calls.update(driver=driver)
    shared = f"its turn at {arena.provider}, which it shares with other jobs."
    assert shared in waits(later) and shared not in waits(busy)
    Provider.objects.update(requests_per_minute=60)
    limited = f"its turn at {arena.provider}, which is set to take 60 requests a minute."
    assert limited in waits(later) and limited not in waits(busy)


def test_answers_that_another_evaluation_asks_for(arena, waits):
    first = arena.start(run=False, prompts=2)
    second = arena.start("other", workload=first.workload, run=False)
    jobs.ADVANCERS["evaluation"](second.job)
    assert any(each.startswith("answers that it shares") for each in waits(second))


def test_rubric_scores_that_another_evaluation_asks_for(arena, waits):
    workload = arena.workload(prompts=2)
    arena.override(judge=lambda request: "Unreadable")
    save_rules(workload, arena.admin, criteria=CRITERIA, pass_mark=4, judge=arena.arm("judge"))
    first, second = (arena.start(model, workload=workload) for model in ("new", "other"))
    assert waits(second)[0].startswith("an admin to ask for scores again")
    Grade.objects.update(failed_tries=0)
    for evaluation in (first, second):
        jobs.ADVANCERS["evaluation"](evaluation.job)
    shared = "rubric scores that it shares with another job, which is asking for them."
    assert shared in waits(second) and shared not in waits(first)
    assert f"the rubric's scores from {arena.arm('judge')}." in waits(first)


def test_probe_answers_that_another_job_asks_for(arena, waits, monkeypatch):
    monkeypatch.setattr("judging.probes.planning.prompt_count", lambda part, quick: 1)
    evaluation = arena.start(prompts=2, probes=True)
    own = evaluation.probe_runs.create(arm=arena.arm("new"), job=evaluation.job, lengths=[])
    for probe_run in (probes.start(arena.arm("new"), arena.admin), own):
        probes.follow(probe_run)
    assert waits(evaluation)[-1].startswith("probe answers that it shares")


def test_an_admin_after_a_price_cut_while_a_rival_goes_on(arena, waits):
    evaluation = arena.start("new", "other", prompts=2)
    evaluation.verdicts.filter(challenger=arena.arm("new")).update(awaits_admin=True)
    assert waits(evaluation)[-1].startswith(f"an admin to resume it for {arena.arm('new')}")


def test_the_judge_and_its_retries(arena, waits):
    evaluation = arena.start(prompts=4, judge=True)
    rulings = Call.objects.filter(arm=arena.arm("judge"))
    rulings.update(outcome="")
    assert waits(evaluation) == [f"the judge's rulings from {arena.arm('judge')}.", REVIEWERS]
    rulings.update(not_before=timezone.now() + timedelta(hours=1))
    assert waits(evaluation)[0] == f"the time to try failed calls to {arena.arm('judge')} again."


def test_a_scorer_that_is_down(arena, waits, closed_port):
    workload = arena.workload(prompts=4)
    save_rules(workload, arena.admin, endpoint_url=closed_port)
    first, second = waits(arena.start(workload=workload))
    assert first.startswith(
        "scores from the workload's endpoint. The scoring endpoint could not be"
    )
    assert second == REVIEWERS
