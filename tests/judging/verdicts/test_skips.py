"""Skipped pairs decide nothing."""

from judging.evaluations import services
from reviews.quality import services as oversight
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import skip
from tests.support import make
from tests.support.contests import status_of, verdict_of
from tests.support.worker import settle


def skip_all(reviewer, most=100):
    for count in range(most):
        if not (pair := next_pair(reviewer)):
            return count
        skip(reviewer, pair.lease)
        settle()
    return most


def test_many_skips_pause_the_evaluation_and_never_decide_it(arena):
    evaluation = arena.start(prompts=15)
    assert (skip_all(arena.reviewer), status_of(evaluation)) == (5, "paused")
    assert "skipped too many pairs: 5 of the first 5" in evaluation.job.reason
    services.EvaluationControls(evaluation).resume(arena.admin)
    assert skip_all(arena.reviewer) == 6
    services.EvaluationControls(evaluation).resume(arena.admin)
    assert skip_all(arena.reviewer) == 4
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.lower, verdict.upper) == ("inconclusive", 0, 1)

    arena.reviewer = make.user("reviewer")
    arena.vote()
    assert verdict_of(evaluation).decision == "promote"


def test_excluding_the_reviewer_takes_the_skips_away_and_lets_it_go_on(arena):
    evaluation = arena.start()
    skip_all(arena.reviewer)
    oversight.exclude(arena.admin, arena.reviewer, "Skips everything.")
    settle()
    assert status_of(evaluation) == "running"
    arena.reviewer = make.user("reviewer")
    assert len(arena.vote()) == 10
