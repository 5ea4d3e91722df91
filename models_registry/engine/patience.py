"""How long to wait for a call before taking it for hung and trying again."""

from collections import Counter, defaultdict
from dataclasses import replace

from models_registry import jobs
from models_registry.engine.streams import Flight, Landing
from models_registry.wire.types import Outcome

ENOUGH_CALLS = 30
TIMES_THE_SLOWEST = 10
SHORTEST = 45  # seconds


class Patience:
    """A reasoning model can be silent for minutes, so a deadline has to be learned for each arm.

    It doubles with each attempt, and the last attempt always gets the arm's full time-out.
    """

    def __init__(self) -> None:
        self.seen: Counter[tuple[int, int, str]] = Counter()
        self.slowest: dict[tuple[int, int, str], float] = defaultdict(float)

    def learn(self, landings: list[Landing]) -> None:
        for flight, reply in landings:
            if reply.total_ms and reply.outcome is not Outcome.ERROR and not reply.fault:
                kind = _kind(flight)
                self.seen[kind] += 1
                self.slowest[kind] = max(self.slowest[kind], reply.total_ms / 1000)

    def applied(self, flight: Flight) -> Flight:
        kind = _kind(flight)
        is_last = flight.attempts + 1 >= jobs.PURPOSES[flight.purpose].attempts
        if is_last or self.seen[kind] < ENOUGH_CALLS:
            return flight
        usual = max(TIMES_THE_SLOWEST * self.slowest[kind], SHORTEST)
        timeout = min(round(usual * 2**flight.attempts), flight.target.timeout)
        return replace(flight, target=replace(flight.target, timeout=timeout))


def _kind(flight: Flight) -> tuple[int, int, str]:
    return flight.job_id, flight.arm_id, flight.purpose
