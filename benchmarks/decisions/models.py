"""The simulated models of one contest, and what a careful reader makes of their answers."""

import json
import re
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.provider import Received, Script

JUDGE = "Umpire"


@dataclass(frozen=True)
class Answer:
    quality: int
    """Of two answers, readers prefer the one with the higher quality."""
    text: str = "Reply {serial:05} to question {number}."
    delay: float = 0


GOOD, FAIR, POOR = Answer(1), Answer(0), Answer(-1)
STOCK = Answer(0, "The stock reply to question {number}.")  # identical, whoever gives it
EMPTY = Script("")


@dataclass(frozen=True)
class Call:
    number: int
    """The prompt's. A prompt of Unseat's own, such as a probe, has -1."""
    earlier: int
    """The calls that this model has had for the same prompt."""
    index: int
    """The calls that this model has had in all."""
    is_latency_sample: bool


Behaviour = Answer | Script | Callable[[Call], Answer | Script]
# Given 1, 0 or -1 as answer A is truly better, level or worse: the judge's "A", "tie" or "B".
Judge = Callable[[int], str]


def fair_judge(lead_of_a: int) -> str:
    return {1: "A", 0: "tie", -1: "B"}[lead_of_a]


def first(
    count: int, these: Answer | Script, others: Answer | Script
) -> Callable[[Call], Answer | Script]:
    """One reply to the team's prompts numbered under `count`, and another to all other calls."""
    return lambda call: these if 0 <= call.number < count else others


def number_in(text: str) -> int:
    found = re.search(r"Question (\d+)", text)
    return int(found[1]) if found else -1


class Models:
    """Answers for a `ModelServer`, and remembers who wrote what, and how well."""

    def __init__(self) -> None:
        self.behaviours: dict[str, Behaviour] = {}
        self.judge: Judge = fair_judge
        self.calls: Counter[str] = Counter()
        self.calls_by_prompt: Counter[tuple[str, int]] = Counter()
        self._written: dict[tuple[int, str], tuple[str, int]] = {}
        self._lock = threading.RLock()

    def __call__(self, request: Received) -> Script:
        model, number = request.model, number_in(request.prompt)
        with self._lock:
            tagged = request.prompt.startswith("[request ")
            call = Call(number, self.calls_by_prompt[model, number], self.calls[model], tagged)
            self.calls[model] += 1
            self.calls_by_prompt[model, number] += 1
        if model == JUDGE:
            a, b = re.findall(r"<answer_[ab]_\w+>\n(.*?)\n</answer_", request.prompt, re.DOTALL)
            winner = self.judge(self.lead(number, a, b))
            return Script([json.dumps({"reason": "Simulated.", "winner": winner})])
        behaviour = self.behaviours[model]
        reply = behaviour(call) if callable(behaviour) else behaviour
        if isinstance(reply, Script):
            return reply
        return Script(self.write(model, number, reply), delay=reply.delay)

    def write(self, model: str, number: int, answer: Answer) -> str:
        with self._lock:
            text = answer.text.format(serial=len(self._written), number=number)
            self._written[number, text] = model, answer.quality
        return text

    def author(self, number: int, text: str) -> str | None:
        """None for an answer to another prompt, as in an attention check."""
        return self._written.get((number, text), (None,))[0]

    def lead(self, number: int, one: str, other: str) -> int:
        """1, 0 or -1 as the one answer is better than the other, level or worse."""
        off_topic = ("", POOR.quality - 1)
        ours, theirs = (self._written.get((number, text), off_topic)[1] for text in (one, other))
        return (ours > theirs) - (ours < theirs)
