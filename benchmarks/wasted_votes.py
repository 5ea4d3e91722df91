"""How many more votes eight simulated reviewers cast than a verdict counts.

    .venv/bin/python -m benchmarks.wasted_votes

It runs under pytest, which provides the database.

Each row is 20 contests on the real queue. Each reviewer skips 5% of their pairs, undoes 5%, and
walks away from 2% for up to 15 minutes. Another 1 to 2% of the votes were on a pair that went
to two reviewers and came second.

    decided at pair  more cast: mean, worst  within 15%
    30                             52%, 77%     0 of 20
    60                             21%, 47%     7 of 20
    100                            13%, 26%    14 of 20
    200                             7%, 16%    19 of 20
    400                              4%, 6%    20 of 20
    the last of 100                    none    20 of 20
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
