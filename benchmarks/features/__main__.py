"""Every other feature through each interface that has it, at a usual size and ten times it.

    .venv/bin/python -m benchmarks.features [AREA ...]

Each size gets real installations. The inputs are generated, the votes are simulated, and the
models are an instant loopback server. The first scrubbing and the first topics download their
models. Processor times go to standard error.
"""

import argparse
import tempfile

from benchmarks.features import (
    accounts,
    applications,
    evaluations,
    findings,
    home,
    hub,
    races,
    sets,
    start,
    traffic,
    upkeep,
)
from benchmarks.features.timing import Timer, table
from benchmarks.features.visitor import Visitor
from tests.support.installation import Installation

# The areas of a group share an installation. The others have their own, or what one leaves to do
# in the background would be timed in the next.
GROUPS = [
    {"sets": sets, "evaluations": evaluations, "hub": hub, "accounts": accounts},
    {"start": start},
    {"applications": applications},
    {"races": races},
    {"findings": findings},
    {"traffic": traffic},
    {"upkeep": upkeep},
    {"home": home},
]
AREAS = [name for group in GROUPS for name in group]


def measure(named: list[str], scale: int) -> Timer:
    timer = Timer()
    for group in GROUPS:
        if areas := [area for name, area in group.items() if name in named]:
            with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
                admin = Visitor(installation.up())
                for area in areas:
                    area.measure(admin, timer, scale)
    return timer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", help=f"By default all: {', '.join(AREAS)}.")
    named = parser.parse_args().areas or AREAS
    if unknown := set(named) - set(AREAS):
        parser.error(f"{min(unknown)} is not one of {', '.join(AREAS)}")
    print(table(measure(named, 1), measure(named, 10)))


if __name__ == "__main__":
    main()
