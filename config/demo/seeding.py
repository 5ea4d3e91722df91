"""Setting up the demo, through the real services and engine. No result is written here.

Each step picks up where a stopped one left off.
"""

from collections.abc import Callable

from django.db import transaction

from accounts import audit
from accounts.models import User
from common import locks
from config.demo import application, changes, contests, removing, scores
from config.demo.stage import Stage

Step = Callable[[Stage], None]

BEFORE_SIGNING_IN: list[Step] = [contests.await_votes, application.compare_versions]
AFTERWARDS: list[Step] = [
    contests.race,
    contests.make_a_promotion,
    contests.turn_down,
    contests.find_a_weak_slice,
    contests.check_pull_requests,
    changes.shift_the_traffic,
    changes.let_a_week_pass,
]


def begin(admin: User) -> None:
    if not removing.is_present():
        audit.record(None, removing.BEGUN, removing.WHAT)
    _take(BEFORE_SIGNING_IN, admin)


def complete(admin: User) -> None:
    _take([*AFTERWARDS, _last_step], admin)


def _take(steps: list[Step], admin: User) -> None:
    with locks.trying(locks.Lock.SEEDING_DEMO) as is_mine:
        if is_mine and removing.latest_event() == removing.BEGUN:
            stage = Stage(admin)
            for step in steps:
                step(stage)


@transaction.atomic
def _last_step(stage: Stage) -> None:
    scores.start_scoring(stage)
    audit.record(None, removing.SEEDED, removing.WHAT)
