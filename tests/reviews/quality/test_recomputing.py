"""Taking votes away, with real verdicts behind them."""

import pytest

from reviews.models import Vote
from reviews.quality import services
from reviews.reviewing import voting
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.contests import verdict_of


def test_excluding_a_reviewer_reopens_a_sealed_verdict_for_others_to_decide(arena):
    verdict, biased = arena.won(), arena.reviewer
    assert verdict.decision == "promote"
    services.exclude(arena.admin, biased, "Knew the models")
    verdict = verdict_of(verdict.evaluation)
    assert (verdict.decision, verdict.preference, verdict.human_votes) == ("pending", "open", 0)

    arena.reviewer = make.user()
    assert arena.vote("plain")[0].pair.position == 0
    verdict = verdict_of(verdict.evaluation)
    assert verdict.decision == "keep"


def test_reinstating_a_reviewer_seals_the_verdict_again(arena):
    verdict = arena.won()
    services.exclude(arena.admin, arena.reviewer, "A mistake")
    services.reinstate(arena.admin, arena.reviewer)
    verdict = verdict_of(verdict.evaluation)
    assert (verdict.preference, verdict.human_votes) == ("win", 10)


def test_undoing_the_deciding_vote_brings_its_pair_back(arena):
    verdict = arena.won()
    lease = Vote.objects.latest("pk").assignment.pk
    voting.undo(arena.reviewer, lease)
    verdict = verdict_of(verdict.evaluation)
    assert (verdict.preference, verdict.human_votes) == ("open", 9)
    assert next_pair(arena.reviewer).lease == lease


def test_attention_checks_leave_the_verdict_as_it_would_be_without_them(arena):
    evaluation = arena.start(attention_share=0.5)
    assert "check" in {vote.kind for vote in arena.vote()}
    verdict = verdict_of(evaluation)
    assert (verdict.human_votes, verdict.lower) == (10, pytest.approx(0.5579, abs=1e-4))
