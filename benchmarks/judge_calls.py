"""The calls that a judge is paid for, counted at the provider, with simulated models and votes.

    .venv/bin/python -m benchmarks.judge_calls

It runs under pytest, which provides the database. Reviewers cast four votes every two minutes.
"""

from datetime import timedelta

import numpy as np
import pytest

from benchmarks.votes import JUDGES, PROMPTS

pytest_plugins = ["tests.support.servers", "tests.support.provider", "tests.support.worker"]

RATES = (0.45, 0.65)
WINNERS = {1: "A", 0.5: "tie", 0: "B"}
CHOICES = {1: "left", 0.5: "tie", 0: "right"}


@pytest.mark.usefixtures("servers", "db", "_messages_go_to_the_inbox")
@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("judge", ["useless", "good"])
def test_calls(model_server, judge, rate):
    # Once pytest has set up Django.
    from django.utils import timezone

    from reviews.models import Vote
    from tests.support.contests import Arena, judge_says, number, shown_answers, verdict_of

    (human, when_first), (_, when_second) = (
        JUDGES[judge](np.random.default_rng(round(100 * rate)), rate, 1, np.arange(PROMPTS), first)
        for first in (1, 0)
    )

    def rule(request):
        first, _ = shown_answers(request)
        n = number(first)
        return judge_says(WINNERS[when_first[0, n] if "better" in first else 1 - when_second[0, n]])

    def prefer(left, _):
        score = human[0, number(left)]
        return CHOICES[score if "better" in left else 1 - score]

    arena = Arena(model_server)
    arena.override(judge=rule)
    evaluation = arena.start(prompts=PROMPTS, sample=1, judge=True)
    while arena.vote(prefer, limit=4):
        Vote.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    verdict = verdict_of(evaluation)
    print(
        f"\n{judge} judge at {rate}: {verdict.preference} after {verdict.human_votes} votes,"
        f" {arena.calls('judge')} judge calls and {arena.calls('new')} answers from each arm"
    )


if __name__ == "__main__":
    raise SystemExit(pytest.main(["-qs", "--timeout=0", __file__]))
