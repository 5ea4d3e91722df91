"""The relations that `Order` states between the counters of positions hold whatever happens."""

from contextlib import suppress
from random import Random

import pytest

from common.errors import Conflict
from judging.evaluations import services
from judging.verdicts.refresh import current_verdicts
from reviews.models import Vote
from reviews.quality import services as oversight
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import skip
from tests.support import make
from tests.support.contests import number
from tests.support.provider import Script
from tests.support.worker import settle


@pytest.mark.parametrize("vote_each_repeat", [False, True])
def test_they_hold_through_random_events(arena, vote_each_repeat):
    chance = Random(3)
    odd = {0: Script("", finish_reason="length"), 1: "A plain reply"}
    arena.override(new=lambda r: odd.get(number(r.prompt) % 9), old=lambda r: "A plain reply")
    policy = {"repeats": 2, "sample": 2, "vote_each_repeat": vote_each_repeat}
    evaluation = arena.start("new", "other", prompts=60, **policy)

    def skip_one():
        if pair := next_pair(arena.reviewer):
            skip(arena.reviewer, pair.lease)

    def withdraw_one():
        if votes := list(Vote.objects.first_votes()):
            oversight.withdraw_vote(arena.admin, chance.choice(votes))

    def add_prompts():
        with suppress(Conflict):
            more = make.replay_set(evaluation.prompt_count + 3)
            services.add_prompts(evaluation, more, arena.admin)

    def vote():
        arena.vote(lambda left, right: chance.choice(["left", "right"]), limit=4)

    events = [vote, vote, skip_one, withdraw_one, add_prompts] * 3
    chance.shuffle(events)
    for event in events:
        event()
        settle()
        for verdict in current_verdicts():
            paired_until, order = verdict.contest.paired_until, verdict.evaluation.order
            assert verdict.last_position < verdict.scored_until <= paired_until <= order.length
            assert verdict.evaluation.graded <= paired_until == verdict.contest.pairs.count()
    assert all(verdict.observations for verdict in current_verdicts())
