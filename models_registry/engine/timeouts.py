"""How long a call may be silent before it is taken for hung and sent again."""

from collections import Counter, defaultdict
from dataclasses import replace

from models_registry import jobs
from models_registry.engine import doubts
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.wire.types import Reply

ENOUGH_CALLS = 30
TIMES_THE_LONGEST = 10
SHORTEST = 45  # seconds
GROWTH = 4  # with each attempt


class LearnedTimeouts:
    """A reasoning model can be silent for minutes, so the limit has to be learned for each arm.

    The last attempt has none, besides the provider's time-out for a whole answer.
    """

    def __init__(self) -> None:
        self.timed_calls: Counter[tuple[int, int, str]] = Counter()
        self.longest_silence: dict[tuple[int, int, str], float] = defaultdict(float)

    def learn(self, finished: list[FinishedAttempt]) -> None:
        for call, reply in finished:
            if reply.longest_silence is not None and doubts.is_answer(reply):
                kind = _kind(call)
                self.timed_calls[kind] += 1
                self.longest_silence[kind] = max(self.longest_silence[kind], reply.longest_silence)

    def apply_to(self, call: LeasedCall) -> LeasedCall:
        kind = _kind(call)
        is_last = call.attempts + 1 >= jobs.PURPOSES[call.purpose].attempts
        if is_last or self.timed_calls[kind] < ENOUGH_CALLS:
            return call
        usual = max(TIMES_THE_LONGEST * self.longest_silence[kind], SHORTEST)
        limit = usual * GROWTH**call.attempts
        return replace(call, target=replace(call.target, silence_limit=limit))


def was_cut_while_thinking(call: LeasedCall, reply: Reply) -> bool:
    """Whether this answer shows that the call's last attempt was not hung after all.

    It does if it came after a silence of much the same length. That cut was Unseat's mistake.
    """
    cut_after = call.timed_out_after
    if cut_after is None or cut_after >= call.target.timeout or not doubts.is_answer(reply):
        return False
    return (reply.longest_silence or 0) >= min(cut_after, SHORTEST) / 2


def _kind(call: LeasedCall) -> tuple[int, int, str]:
    return call.job_id, call.arm_id, call.purpose
