"""An evaluation that only waits costs nothing, and still misses nothing."""

from datetime import timedelta

import pytest
import time_machine
from django.core.cache import cache
from django.utils import timezone

from judging.evaluations.resting import LONGEST_REST
from judging.latency.bursts import Timetable
from judging.verdicts.refresh import catch_up
from models_registry import jobs, tasks
from models_registry.models import Reminder
from reviews.acceptance.rules import save_rules
from reviews.models import Grade
from tests.support.contests import status_of
from tests.support.voting import preferring, vote_all
from tests.support.worker import commit, inbox, settle, sweep


def woken_at(moment):
    """The jobs that the sweep wakes then."""
    with time_machine.travel(moment):
        tasks.sweep()
        commit()
    woken = [message.kwargs["job_id"] for message in inbox]
    lose_messages()
    return woken


def lose_messages():
    commit()
    inbox.clear()
    cache.clear()


def soon():
    return timezone.now() + tasks.ADVANCE_EVERY


def test_the_sweep_leaves_those_that_wait_for_reviewers(arena, django_assert_num_queries):
    ids = [arena.start(prompts=4, judge=judge).job_id for judge in (False, True)]
    with django_assert_num_queries(3):
        assert woken_at(timezone.now() + LONGEST_REST / 2) == []
    assert sorted(woken_at(timezone.now() + LONGEST_REST)) == ids
    assert Reminder.objects.count() == 2


def test_a_nudge_outlives_its_message_and_redis(arena):
    job = arena.start(prompts=4).job
    jobs.nudge(job.pk)
    lose_messages()
    assert woken_at(timezone.now()) == [job.pk]


def test_so_does_a_vote(arena):
    job = arena.start(prompts=4).job
    vote_all(arena.reviewer, preferring("better"), limit=1)
    lose_messages()
    catch_up()
    lose_messages()
    assert woken_at(timezone.now()) == [job.pk]


def test_an_advance_that_dies_is_made_again(arena, monkeypatch):
    job = arena.start(prompts=4).job
    monkeypatch.setitem(jobs.ADVANCERS, job.kind, lambda job: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tasks.advance_job(job.pk)
    assert woken_at(soon()) == [job.pk]


def test_a_running_job_from_before_reminders_is_taken_up(arena):
    evaluation = arena.start(prompts=4, run=False)
    lose_messages()
    Reminder.objects.all().delete()
    sweep()
    evaluation.refresh_from_db()
    assert (evaluation.answers_done, status_of(evaluation)) == (8, "running")


def test_it_does_not_rest_while_another_job_makes_its_answers(arena):
    first = arena.start(prompts=4, run=False)
    second = arena.start("other", workload=first.workload, run=False)
    lose_messages()
    tasks.advance_job(second.job_id)
    assert second.job.reminders.latest("due_at").due_at <= soon()


def test_it_wakes_for_the_next_latency_burst(arena):
    evaluation = arena.start(prompts=4, latency_days=0.05)
    due = Timetable(evaluation).start_of(1)
    assert woken_at(due - timedelta(seconds=1)) == []
    with time_machine.travel(due):
        tasks.sweep()
        settle()
    assert set(evaluation.latency_samples.values_list("burst", flat=True)) == {0, 1}


def test_it_wakes_to_ask_its_scorer_again(arena, closed_port):
    workload = arena.workload(prompts=2)
    save_rules(workload, arena.admin, endpoint_url=closed_port)
    job = arena.start(workload=workload).job
    assert job.reminders.get().due_at == Grade.objects.earliest("not_before").not_before
