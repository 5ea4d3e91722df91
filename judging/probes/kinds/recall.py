"""One fact to find in a long log, among look-alikes, at three depths and several lengths."""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from judging.probes.kinds import material
from judging.probes.kinds.probe import Probe, asking
from replay_sets.items import Item

DEPTHS = (25, 50, 90)
SHORTEST, LEAST_TOP, LONGEST = 250, 1_000, 2_000_000  # tokens
MOST_LENGTHS = 7
QUESTION_TOKENS = 80
DECOYS = 3
CORRECTION = re.compile(r"(?i)\b(?:wait|actually|correction|sorry|final answer)\b")
DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|rather than) \W{0,2}\d+")
BESIDE = re.compile(rf"{DENIED.pattern}|\((?!or\b)[^()]*\)|\b(?:others?|unlike)\b[^.]*")


def lengths_up_to(tokens: int) -> list[int]:
    """Doubling lengths, which workloads share, and then the top one, to two figures."""
    tokens = min(max(tokens, LEAST_TOP), LONGEST)
    top = tokens - tokens % 10 ** (len(str(tokens)) - 2)
    doubling = [SHORTEST * 2**step for step in range(14)]
    return [*(length for length in doubling if length <= 0.8 * top), top][-MOST_LENGTHS:]


def rounds(length: int) -> int:
    """Fewer where each prompt is dear."""
    return 20 if length <= 2_000 else 10 if length <= 16_000 else 5 if length <= 64_000 else 3


def generate(rng: Random, length: int) -> Iterator[Item]:
    for _ in range(rounds(length)):
        for depth in DEPTHS:
            depots, codes = material.names(rng, DECOYS + 1), material.codes(rng, DECOYS + 1)
            fact, *decoys = map("The gate code of the {} depot is {}.".format, depots, codes)
            log = material.log(rng, length - QUESTION_TOKENS)
            for decoy in decoys:
                log.insert(rng.randrange(len(log)), decoy)
            log.insert(round(len(log) * depth / 100), fact)
            question = f"What is the gate code of the {depots[0]} depot? Reply with the code alone."
            meta = {"code": codes[0], "decoys": codes[1:]}
            yield asking(f"{' '.join(log)}\n\n{question}", f"{depth}%", meta=meta)


def fault(answer: str, meta: dict[str, Any]) -> str:
    given = _codes_given(answer, [meta["code"], *meta["decoys"]])
    if given - {meta["code"]}:
        return "Gave another depot's code."
    return "" if given else "Did not find the code."


def _codes_given(answer: str, codes: list[str]) -> set[str]:
    """Those that it stands by: after its last correction, and not named only to be ruled out."""
    for part in reversed(CORRECTION.split(answer)):
        last_line = part.strip().rpartition("\n")[2]
        alone = not re.search(r"[^\W\d_]|^\s*(?:[-*•]|\d\.) ", last_line)
        for text in (last_line if alone else "", BESIDE.sub("", part), DENIED.sub("", part)):
            if found := material.figures_in(text) & set(codes):
                return found
    return set()


PROBE = Probe(
    "recall",
    "Long-context recall",
    "Facts at 25%, 50% and 90% of the way into a long input, missed.",
    generate,
    fault,
)
