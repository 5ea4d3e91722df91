"""Every other feature through its page, REST and the command, at a usual size and ten times it.

    .venv/bin/python -m benchmarks.features [sets] [evaluations] [hub] [accounts]

Each size gets a real installation. The inputs are generated, the votes are simulated, and the
model is an instant loopback server. The first scrubbing downloads its model.
"""

import argparse
import tempfile

from benchmarks.features import accounts, evaluations, hub, sets
from benchmarks.features.timing import Timer, table
from benchmarks.features.visitor import Visitor
from tests.support.installation import Installation

AREAS = {"sets": sets, "evaluations": evaluations, "hub": hub, "accounts": accounts}


def measure(areas: list[str], scale: int) -> Timer:
    timer = Timer()
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        admin = Visitor(installation.up())
        for area in areas:
            AREAS[area].measure(admin, timer, scale)
    return timer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", help="All, unless some are named.")
    named = parser.parse_args().areas or AREAS
    if unknown := set(named) - set(AREAS):
        parser.error(f"{min(unknown)} is not one of {', '.join(AREAS)}")
    areas = [area for area in AREAS if area in named]
    print(table(measure(areas, 1), measure(areas, 10)))


if __name__ == "__main__":
    main()
