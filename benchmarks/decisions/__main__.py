"""Contests with a planted truth, through a real installation. Exits 1 if any comes out wrong.

    .venv/bin/python -m benchmarks.decisions [NAME…]

The models and reviewers are simulated, and the contests model-written. Unseat draws its own
orders, so each truth is planted strongly enough that chance should not decide it.
"""

import argparse
import sys
import tempfile

from benchmarks.decisions.contests import CONTESTS
from benchmarks.decisions.playing import Result, play_all
from tests.support.installation import Installation


def row(result: Result) -> str:
    mark = f"WRONG. {' '.join(result.fault.split())}" if result.fault else "right"
    cells = [result.contest.name, result.contest.truth, result.outcome, mark]
    return f"| {' | '.join(cells)} | {result.votes:,} | {result.calls:,} | {result.seconds:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="All, unless some are named.")
    parser.add_argument("--at-once", type=int, default=4, help="Contests to play side by side.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CONTESTS):
        parser.error(f"{min(unknown)} is not one of {', '.join(CONTESTS)}")
    chosen = [CONTESTS[name] for name in options.names or CONTESTS]
    wrong = 0
    print("| contest | planted truth | decision | result | votes | calls | seconds |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        for result in play_all(installation.up(), chosen, options.at_once):
            print(row(result), flush=True)
            wrong += bool(result.fault)
    print(f"\n{len(chosen) - wrong} of {len(chosen)} right.")
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
