"""How long to wait for a call before taking it for hung and trying again."""

from collections import Counter, defaultdict
from dataclasses import replace

from models_registry import jobs
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.wire.types import Outcome

ENOUGH_CALLS = 30
TIMES_THE_SLOWEST = 10
SHORTEST = 45  # seconds


class LearnedTimeouts:
    """A reasoning model can be silent for minutes, so a deadline has to be learned for each arm.

    It doubles with each attempt, and the last attempt always gets the arm's full time-out.
    """

    def __init__(self) -> None:
        self.timed_calls: Counter[tuple[int, int, str]] = Counter()
        self.slowest: dict[tuple[int, int, str], float] = defaultdict(float)

    def learn(self, finished: list[FinishedAttempt]) -> None:
        for call, reply in finished:
            if reply.total_ms and reply.outcome is not Outcome.ERROR and not reply.fault:
                kind = _kind(call)
                self.timed_calls[kind] += 1
                self.slowest[kind] = max(self.slowest[kind], reply.total_ms / 1000)

    def apply_to(self, call: LeasedCall) -> LeasedCall:
        kind = _kind(call)
        is_last = call.attempts + 1 >= jobs.PURPOSES[call.purpose].attempts
        if is_last or self.timed_calls[kind] < ENOUGH_CALLS:
            return call
        usual = max(TIMES_THE_SLOWEST * self.slowest[kind], SHORTEST)
        timeout = min(round(usual * 2**call.attempts), call.target.timeout)
        return replace(call, target=replace(call.target, timeout=timeout))


def _kind(call: LeasedCall) -> tuple[int, int, str]:
    return call.job_id, call.arm_id, call.purpose
