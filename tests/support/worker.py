"""A worker's duties, run in the test's own thread and transaction.

Like a real worker, it runs only the tasks that were sent to it, so a missing wake-up fails a test.
Nothing runs by the clock: a test in which time passes calls `sweep` or another periodic task.
"""

import time
from dataclasses import dataclass
from datetime import datetime
from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import connection
from django.utils import timezone

from config.celery import app
from models_registry import jobs, tasks, waiting
from models_registry.engine import claiming, driver, preparing, sharing, stalls
from models_registry.models import Call, Lane, Reminder

MOST_TRIALS = 6  # after so many in an outage, a test has to let time pass


@dataclass
class Message:
    task: str
    args: list
    kwargs: dict
    eta: datetime | None


inbox: list[Message] = []


@pytest.fixture
def _messages_go_to_the_inbox(monkeypatch):
    def send_task(name, args=None, kwargs=None, eta=None, **_):
        inbox.append(Message(name, args or [], kwargs or {}, eta))

    inbox.clear()
    monkeypatch.setattr(app, "send_task", send_task)
    monkeypatch.setattr(waiting, "workers", SimpleNamespace(fault=str))  # this is the worker
    monkeypatch.setattr(stalls, "SHORTEST_STALL", 30)  # a busy test machine keeps its timings


def commit():
    """Run what waits for a commit, which the test's own transaction never reaches."""
    while connection.run_on_commit:
        _, callback, _ = connection.run_on_commit.pop(0)
        callback()


def settle(timeout=60):
    """Run the tasks that were sent, and those that they send, until none is due."""
    deadline, since = time.monotonic() + timeout, timezone.now()
    while time.monotonic() < deadline:
        commit()
        if message := _next_due():
            _run(message)
        elif _skip_backoff(since):
            since = timezone.now()
        else:
            return
    raise AssertionError(f"tasks were still being sent after {timeout} s")


def run_errands():
    """Run the errands that were started, and no other task."""
    commit()
    for message in [m for m in inbox if m.task.startswith("errands.")]:
        inbox.remove(message)
        _run(message)


def sweep():
    """Settle after the periodic sweep, as if some seconds had passed. Resting jobs rest on."""
    now = timezone.now()
    Reminder.objects.filter(due_at__lte=now + tasks.ADVANCE_EVERY).update(due_at=now)
    tasks.sweep()
    settle()


def advance_all():
    """After a test has changed rows directly, which wakes no resting job."""
    Reminder.objects.update(due_at=timezone.now())
    sweep()


def claim(driver, now):
    """The calls that one turn of this driver would send."""
    allowances = sharing.Allowances()
    claims = claiming.claim(driver, allowances, now)
    return [call for calls in preparing.prepare(claims, allowances, now) for call in calls]


def _next_due():
    for message in inbox:
        if message.eta is None or message.eta <= timezone.now():
            inbox.remove(message)
            return message
    return None


def _run(message):
    if message.task == tasks.drive_calls.name:  # the task itself would wait for more calls
        cache.delete(jobs.wake_key("drive_calls"))
        driver.drive("test", linger=0)
    else:
        app.tasks[message.task](*message.args, **message.kwargs)


def _skip_backoff(since):
    """Send at once the retries and trial calls that the sweep would send when they are due."""
    retries = Call.objects.filter(outcome="", attempts__gt=0, not_before__gt=since)
    trials = Lane.objects.filter(failed_trials__range=(1, MOST_TRIALS), next_trial_at__gt=since)
    if skipped := retries.update(not_before=None) + trials.update(next_trial_at=timezone.now()):
        jobs.wake_driver()
    return skipped
