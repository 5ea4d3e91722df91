"""How many more votes eight simulated reviewers cast than a verdict counts.

    .venv/bin/python -m benchmarks.wasted_votes

It runs under pytest, which provides the database.
"""

from statistics import mean

import pytest

SEEDS = 20


@pytest.mark.usefixtures("servers")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("decided_at", "prompts"),
    [(30, 200), (60, 200), (100, 100), (100, 250), (200, 350), (400, 550)],
)
def test_waste(decided_at, prompts):
    from tests.support.crowd import crowd  # once pytest has set up Django

    tallies = [crowd(seed, decided_at, prompts) for seed in range(SEEDS)]
    uncounted = [tally.cast / tally.counted - 1 for tally in tallies]
    doubled = mean(tally.doubled / tally.counted for tally in tallies)
    print(
        f"\ndecided at {decided_at} of {prompts}: {mean(uncounted):.1%} more cast than counted,"
        f" at worst {max(uncounted):.0%}, within 15% in {sum(u <= 0.15 for u in uncounted)}"
        f" of {SEEDS}; {doubled:.1%} more came second"
    )


if __name__ == "__main__":
    raise SystemExit(pytest.main(["-qs", "--timeout=0", "-p", "tests.support.servers", __file__]))
