"""Simulated reviewers who skip, undo and walk away, on the real queue and a simulated clock."""

import heapq
import random
from dataclasses import dataclass
from datetime import timedelta
from unittest import mock

import time_machine
from django.db.models import Min
from django.utils import timezone

from reviews.models import Contest, Vote
from reviews.pairs import awaiting_votes
from reviews.reviewing import pair_selection, queue, voting
from tests.support import make
from tests.support.voting import ready_pairs
from tests.support.worker import commit

SKIPS, UNDOES, WALKS_AWAY = 0.05, 0.05, 0.02  # the chances on each pair


@dataclass(frozen=True)
class Tally:
    counted: int
    cast: int
    """First votes, with those on the pairs that were being read when the contest closed."""
    doubled: int
    """Votes that were asked for as first votes, but came second."""


def crowd(seed, decided_at, prompts=None, reviewers=8):
    """Review until the first `decided_at` pairs count. Half fetch ahead, as the page does."""
    rng, start = random.Random(seed), timezone.now()
    evaluation = ready_pairs(prompts or decided_at + 150, overlap_share=0.1, attention_share=0.03)
    waiting = awaiting_votes(evaluation).filter(skipped=False)
    people = [_reviewing(evaluation, rng, fetches_ahead=n % 2) for n in range(reviewers)]
    due = sorted((rng.uniform(0, 20), n) for n in range(reviewers))
    with (
        time_machine.travel(start, tick=False) as clock,
        mock.patch.object(pair_selection.chance, "random", rng.random),
    ):
        while due:
            seconds, n = heapq.heappop(due)
            clock.move_to(start + timedelta(seconds=seconds))
            if pause := next(people[n], None):
                heapq.heappush(due, (seconds + pause, n))
            commit()
            if waiting.aggregate(gap=Min("position", default=decided_at))["gap"] >= decided_at:
                Contest.objects.filter(evaluation=evaluation).update(reviewing=False)
    votes = Vote.objects.standing().filter(pair__contest__evaluation=evaluation)
    return Tally(
        counted=votes.first_votes().filter(pair__position__lt=decided_at).count(),
        cast=votes.first_votes().count(),
        doubled=votes.filter(kind="second", assignment__kind="first").count(),
    )


def _reviewing(evaluation, rng, fetches_ahead):
    """One reviewer's sitting. It yields the seconds until their next move."""
    reviewer, pace = make.user(), rng.lognormvariate(3, 0.3)  # about 20 seconds a pair
    while True:
        if not (held := queue.lease(reviewer, evaluation.pk)):
            if not queue.open_contests(reviewer, evaluation.pk):
                return
            yield 10
            continue
        if fetches_ahead:
            queue.lease(reviewer, evaluation.pk, ahead=True)
        if rng.random() < WALKS_AWAY:
            yield rng.uniform(60, 900)
            continue
        yield pace * rng.lognormvariate(0, 0.5)
        if rng.random() < SKIPS:
            voting.skip(reviewer, held.pk)
        else:
            voting.record_vote(reviewer, held.pk, "left")
        if rng.random() < UNDOES:
            yield 2
            voting.undo(reviewer, held.pk)
