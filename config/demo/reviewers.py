"""Simulated reviewers. They take pairs from the real queue and see only what people see."""

from datetime import timedelta
from itertools import cycle, islice
from random import Random

from django.contrib.auth.hashers import make_password
from django.db.models import F
from django.utils import timezone

from accounts.models import Role, User
from config.demo.stage import is_decided, is_idle, work
from models_registry.wire.simulated import material
from reviews.models import Assignment, Choice, Evaluation, Kind
from reviews.models.votes import Tag
from reviews.rendering import transcript
from reviews.reviewing.blind_pairs import BlindPair
from reviews.reviewing.queue import OPEN, next_pair
from reviews.reviewing.stalls import ACTIVE_WITHIN
from reviews.reviewing.voting import record_vote

NAMES = [f"demo-reviewer-{number}" for number in (1, 2, 3, 4)]
VOTES_AT_A_TIME = 12


def review_to_the_end(evaluation: Evaluation) -> None:
    """A few votes at a time, and only once the calls are done, so that every demo ends alike."""
    leases = Assignment.objects.filter(pair__contest__evaluation=evaluation, state__in=OPEN)

    def has_ended() -> bool:
        if is_idle(evaluation):
            leases.update(expires_at=timezone.now())  # the newcomer may hold a pair, and have left
            review(evaluation, most=VOTES_AT_A_TIME)
        return is_decided(evaluation)

    work(evaluation.job_id, until=has_ended)


def review(evaluation: Evaluation, most: int | None = None) -> None:
    """Vote in turn, until nothing waits or `most` votes are cast."""
    fields = {"role": Role.REVIEWER, "password": make_password(None)}
    panel = [
        User.objects.get_or_create(username=name, simulated=True, defaults=fields)[0]
        for name in NAMES
    ]
    for reviewer in islice(cycle(panel), most):
        pair = next_pair(reviewer, evaluation.pk)
        if pair is None:
            break
        _vote(reviewer, pair)
    # They have left: a pair that the newcomer skips must not wait for them.
    Assignment.objects.filter(reviewer__in=panel).update(expires_at=timezone.now() - ACTIVE_WITHIN)


def _vote(reviewer: User, pair: BlindPair) -> None:
    assignment = Assignment.objects.filter(pk=pair.lease)
    # A first vote depends on neither the sides nor the reviewer, so every demo ends alike.
    first, second = sorted((pair.left, pair.right))
    own_mind = "" if assignment.filter(kind=Kind.FIRST).exists() else reviewer.username
    chance = Random(f"{first}{second}{own_mind}")
    question = material.question_in(transcript(pair.prompt))
    lead = question.preference(first, second, chance)
    better, worse = (first, second) if lead > 0 else (second, first)
    choice = Choice.TIE if not lead else Choice.LEFT if better == pair.left else Choice.RIGHT
    assignment.update(started_at=F("started_at") - timedelta(seconds=chance.uniform(8, 30)))
    is_wrong = lead and question.grade_of(worse) == "bad"
    record_vote(reviewer, pair.lease, choice, tags=[Tag.WRONG] if is_wrong else [])
