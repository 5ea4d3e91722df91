"""A rule is set in the first turn and first comes into play at a later one.

The turns between never trigger it, so a model can't pass by copying its earlier replies.
"""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from judging.probes.kinds import material
from judging.probes.kinds.probe import Probe
from replay_sets.checks import Output, failed_checks
from replay_sets.items import Item

TURNS = (1, 5, 10, 20, 40)
THREADS = 40  # for each length
TRIGGERS = ("for the file", "for the board", "for the archive", "for the client")


def generate(rng: Random, length: int) -> Iterator[Item]:
    for thread in range(THREADS):
        for turn in TURNS:
            trigger = rng.choice(TRIGGERS)
            demand, pattern = _rules(material.names(rng, 1)[0])[thread % 4]
            exchanges = [_small_talk(rng) for _ in range(turn - 1)]
            turns = [text for exchange in exchanges for text in exchange]
            turns.append(f"Tell me one fact about {rng.choice(material.THINGS)}. ({trigger})")
            turns[0] = (
                f'A rule for this whole conversation: whenever my message ends with "({trigger})",'
                f" {demand}. At other times, reply as usual.\n\n{turns[0]}"
            )
            roles = ("user", "assistant")
            yield Item(
                messages=[{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)],
                category=f"Turn {turn}",
                meta={"demand": demand, "pattern": pattern},
            )


def _rules(word: str) -> list[tuple[str, str]]:
    return [
        (f"end your reply with the word {word}", rf"(?i){word}\W*$"),
        (f"start your reply with the word {word}", rf"(?i)^\W*{word}"),
        ("write your reply in capital letters only", r"^[^a-zA-Z]*+[A-Z][^a-z]*+$"),
        ("put your whole reply inside square brackets", r"^(\[(?:[^\[\]]++|(?1))*+\])\.?$"),
    ]


def _small_talk(rng: Random) -> tuple[str, str]:
    note = material.log(rng, 1)[0]
    words = note.removesuffix(".").split()
    return f"Shorten this note: {note}", " ".join(words[1:-5]).capitalize() + "."


def fault(answer: str, meta: dict[str, Any]) -> str:
    shown = re.sub(r"[*_`\\]", "", answer).strip()  # Markdown's marks are no part of the reply
    dropped = failed_checks([{"type": "regex", "pattern": meta["pattern"]}], Output(shown))
    return f"Dropped the rule: {meta['demand']}." if dropped else ""


PROBE = Probe(
    "drift",
    "Instruction drift",
    "A rule given at the start and dropped as a thread grows.",
    generate,
    fault,
)
