"""Races of eight through a real installation, with simulated models, judge and reviewer.

    python -m benchmarks.race_on_server [--races 8] [--prompts 4000] [--judge fair] [--apart]

True win rates are drawn as in `benchmarks.race`. The fair judge gives the true answer 60% of the
time, and else a random one. There are no second reviews, attention checks or probes.
With --apart, each challenger gets its full test.

With `--races 12`, a race took a mean of 306 votes, 4,042 judge calls and 6,788 answers, and 11
chose a winner. Every repeat of the sample, for all nine models, would alone be 13,500 answers.
"""

import argparse
import tempfile
from collections.abc import Callable
from random import Random
from statistics import fmean

from benchmarks.decisions.models import FAIR, GOOD, JUDGE, POOR, Answer, Call, Judge, fair_judge
from benchmarks.decisions.prompts import questions
from benchmarks.decisions.reviewers import INCUMBENT
from benchmarks.decisions.team import Team
from benchmarks.race import CHALLENGERS
from benchmarks.votes import TIES
from tests.support.installation import Installation

INSIGHT = {"fair": 0.6, "useless": 0.0, "none": None}


def answering(name: str, rate: float) -> Callable[[Call], Answer]:
    def answer(call: Call) -> Answer:
        chance = Random(f"{name} {call.number} {call.earlier}").random()
        return GOOD if chance < rate - TIES / 2 else FAIR if chance < rate + TIES / 2 else POOR

    return answer


def judge_with(insight: float, rng: Random) -> Judge:
    def judge(lead_of_a: int) -> str:
        [at_random] = rng.choices([1, 0, -1], [1 - TIES, 2 * TIES, 1 - TIES])
        return fair_judge(lead_of_a if rng.random() < insight else at_random)

    return judge


def play(team: Team, seed: int, options: argparse.Namespace) -> dict[str, float]:
    rng, insight = Random(seed), INSIGHT[options.judge]
    rates = {f"Nova{number}": rng.gauss(0.52, 0.08) for number in range(CHALLENGERS)}
    team.replay_set = team.add_set(questions(options.prompts))
    team.add_arm(INCUMBENT)
    for name, rate in rates.items():
        team.add_arm(name, answering(f"{seed} {name}", rate))
    team.add_workload()
    judge = None if insight is None else judge_with(insight, rng)
    team.run(judge, race=not options.apart, repeats=3, overlap_share=0, attention_share=0)
    best = team.get(f"evaluations/{team.evaluation}/")["choice"]["best"]
    calls = team.models.calls
    return {
        "highest rate": max(rates.values()),
        "rate of the one chosen": next((rates[n] for n in rates if team.arms[n] == best), 0),
        "votes": len(team.votes),
        "judge calls": calls[JUDGE],
        "answers": calls.total() - calls[JUDGE],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=8)
    parser.add_argument("--prompts", type=int, default=4000)
    parser.add_argument("--judge", choices=INSIGHT, default="fair")
    parser.add_argument("--apart", action="store_true")
    options = parser.parse_args()
    played = []
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        installation.up()
        for seed in range(options.races):
            with Team(installation) as team:
                played.append(play(team, seed, options))
            print(
                ", ".join(f"{name} {value:.4g}" for name, value in played[-1].items()), flush=True
            )
    for name in ("votes", "judge calls", "answers"):
        print(f"Mean {name}: {fmean(each[name] for each in played):,.0f}")


if __name__ == "__main__":
    main()
