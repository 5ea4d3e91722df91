"""Time a Bradley–Terry fit with 1,000 bootstrap rounds on 60 arms and 100,000 simulated votes.

    python -m benchmarks.strengths [--evalica PYTHON]

PYTHON is the interpreter of an environment, outside the project, that has evalica installed.
Times are processor seconds.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from judging.stats.strengths import rank

ARMS, VOTES, PROMPTS, ROUNDS = 60, 100_000, 20_000, 1000
WINNERS = {1.0: "left", 0.5: "tie", 0.0: "right"}

PEER = f"""
import csv, json, sys, time, evalica
rows = list(csv.DictReader(open(sys.argv[1])))
sides = dict(left=evalica.Winner.X, right=evalica.Winner.Y, tie=evalica.Winner.Draw)
columns = [r["left"] for r in rows], [r["right"] for r in rows], [sides[r["winner"]] for r in rows]
start = time.process_time()
fit = evalica.bootstrap(
    evalica.bradley_terry, *columns, n_resamples={ROUNDS}, bootstrap_method="percentile"
)
print(json.dumps([time.process_time() - start, fit.result.scores.to_dict()]))
"""


def simulated_votes() -> tuple[list[str], list[str], list[float], list[int]]:
    rng = np.random.default_rng(0)
    strengths, left = rng.normal(0, 0.7, ARMS), rng.integers(ARMS, size=VOTES)
    right = (left + rng.integers(1, ARMS, VOTES)) % ARMS
    scores = rng.binomial(2, 1 / (1 + np.exp(strengths[right] - strengths[left]))) / 2
    names = np.array([f"model-{number}" for number in range(ARMS)])
    prompts = rng.integers(PROMPTS, size=VOTES)
    return names[left].tolist(), names[right].tolist(), scores.tolist(), prompts.tolist()


def command_seconds(file: Path) -> float:
    command = [sys.executable, "-m", "config", "analyze", str(file), "--json"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evalica", metavar="PYTHON")
    peer = parser.parse_args().evalica
    left, right, scores, prompts = simulated_votes()
    times = {}
    for name, units in (("votes", None), ("prompts", prompts)):
        start = time.process_time()
        ranking = rank(left, right, scores, units, rounds=ROUNDS)
        times[f"Unseat, resampling {name}"] = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "votes.csv"
        with file.open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["left", "right", "winner", "prompt"])
            writer.writerows(zip(left, right, map(WINNERS.get, scores), prompts, strict=True))
        times["unseat analyze, the whole command"] = command_seconds(file)
        for name, seconds in times.items():
            print(f"{name}: {seconds:.2f} s")
        if peer:
            seconds, fitted = json.loads(subprocess.check_output([peer, "-c", PEER, str(file)]))
            theirs = np.log([fitted[arm.name] for arm in ranking.arms])
            gaps = theirs - theirs.mean() - [arm.strength for arm in ranking.arms]
            print(f"evalica, resampling votes: {seconds:.2f} s")
            print(f"Unseat's slowest is {max(times.values()) / seconds:.3f} of that.")
            print(f"The strengths differ by at most {np.abs(gaps).max():.1e}.")


if __name__ == "__main__":
    main()
