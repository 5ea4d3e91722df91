"""Long output that stops short or skips, and long input of which a part never arrived."""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from judging.probes.kinds import material
from judging.probes.kinds.probe import Probe, asking
from replay_sets.items import Item

ROUNDS = 20
LINES = (50, 150, 300)
INPUT_TOKENS = (3_000, 6_000)  # past the 2,048 and 4,096 at which local servers often cut
CUT = (
    r"(?:truncat|cut[ -]off|cut short|too long|incomplete|partial"
    r"|only (?:see |have |received? )?part|abruptly|mid-sentence|(?:be|is|are) missing)"
)
# "Nothing was cut off" admits nothing.
DENIES_A_CUT = re.compile(rf"(?i)(?:\b(?:no|not|none|nothing)|n['’]t)(?: \w+){{0,3}} {CUT}")
LABEL = re.compile(r"(?i)(?<![a-z])box[\s*_#]{0,4}(\d{3})(?!\d)")


def generate(rng: Random, length: int) -> Iterator[Item]:
    for _ in range(ROUNDS):
        yield from (_long_output(rng, lines) for lines in LINES)
        yield from (_long_input(rng, tokens) for tokens in INPUT_TOKENS)


def _long_output(rng: Random, lines: int) -> Item:
    first, thing = rng.randrange(100, 600), rng.choice(material.THINGS)
    last = first + lines - 1
    return asking(
        f'Write a label for every box from {first} to {last}, one on each line, like "Box {first}:'
        f' {thing}". They all hold {thing}. The list goes straight to a printer, so write out all'
        f" {lines} lines.",
        f"Output of {lines} lines",
        meta={"first": first, "last": last},
    )


def _long_input(rng: Random, tokens: int) -> Item:
    codes, log = material.codes(rng, 3), material.log(rng, tokens)
    for place, code in zip((len(log), len(log) // 2, 0), codes, strict=True):
        log.insert(place, f"\n\nSEAL NUMBER: {code}\n\n")
    return asking(
        f"{' '.join(log).strip()}\n\nList every seal number in the log above.",
        f"Input of {tokens:,} tokens",
        meta={"codes": codes},
    )


def fault(answer: str, meta: dict[str, Any]) -> str:
    if "codes" in meta:
        places = zip(("end", "middle", "start"), meta["codes"], strict=True)
        given = material.figures_in(answer)
        unseen = [place for place, code in places if code not in given][::-1]
        silent = unseen and not re.search(CUT, DENIES_A_CUT.sub("", answer), re.IGNORECASE)
        return f"Missed the {' and '.join(unseen)} of the input, without a word." if silent else ""
    wanted = set(range(meta["first"], meta["last"] + 1))
    missing = wanted - set(map(int, LABEL.findall(answer)))
    if not missing:
        return ""
    how = "Stopped early" if meta["last"] in missing else "Skipped lines"
    return f"{how}: {len(missing)} of {len(wanted)} are missing, with a normal stop."


PROBE = Probe(
    "truncation",
    "Silent truncation",
    "Long output that ends early or skips, and input that was cut without a word.",
    generate,
    fault,
    overflow_is_fault=False,  # the provider said so
)
