"""Drawing a fair sample of a log's rows, to a task mix."""

import heapq
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

DEFAULT_SAMPLE = 4000
MOST_ROWS = 250_000  # drawn in the search for enough different prompts
PRESET = {"routine": 0.55, "coding": 0.20, "long-context analysis": 0.15, "hard reasoning": 0.10}
HOW = "Write each category and its share, such as: routine=70, coding=30."


@dataclass(frozen=True)
class Counted:
    """Prompts, by any number that names them, and how many rows of the log each stands for."""

    prompts: Sequence[int]
    counts: Sequence[int]


@dataclass(frozen=True)
class Draw:
    counts: dict[int, int]  # rows, by prompt
    wanted: dict[str, int]  # rows, by category
    reached: dict[str, int]
    rows: Sequence[int] = ()  # each drawn row's prompt, in a random order


def parse_mix(text: str) -> dict[str, float]:
    """Shares by category. Empty means the mix that the file has."""
    text = text.strip()
    if text.lower() in ("", "measured"):
        return {}
    if text.lower() == "preset":
        return dict(PRESET)
    try:
        if text.startswith("{"):
            pairs = list(json.loads(text).items())
        else:
            parts = [part for part in re.split(r"[,;\n]", text) if part.strip()]
            pairs = [re.split(r"[=:](?=[^=:]*$)", part.strip().rstrip("%")) for part in parts]
        shares = {name.strip(): float(share) for name, share in pairs}
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ValueError(HOW) from None
    names = {_plain(name) for name in shares if name and name.isprintable() and len(name) <= 200}
    if len(names) < len(pairs) or not all(share >= 0 for share in shares.values()):
        raise ValueError(f"Name each category once, with a share of zero or more. {HOW}")
    total = sum(shares.values())
    if not any(math.isclose(total, whole, rel_tol=0.011) for whole in (1, 100)):
        raise ValueError(f"The shares add up to {total:g}. They must add up to 100, or to 1.")
    return {name: share / total for name, share in shares.items() if share}


def quotas(size: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole numbers that add up to `size`, by the largest remainder."""
    total = sum(weights.values())
    exact = {name: size * weight / total for name, weight in weights.items()}
    counts = {name: math.floor(value) for name, value in exact.items()}
    by_remainder = sorted(exact, key=lambda name: (counts[name] - exact[name], name))
    for name in by_remainder[: size - sum(counts.values())]:
        counts[name] += 1
    return counts


def everything(by_category: Mapping[str, Counted]) -> Draw:
    counts: dict[int, int] = {}
    for each in by_category.values():
        counts.update(zip(each.prompts, each.counts, strict=True))
    return Draw(counts, {}, {name: sum(each.counts) for name, each in by_category.items()})


def draw(
    by_category: Mapping[str, Counted], size: int, mix: Mapping[str, float], seed: int
) -> Draw:
    """Rows at random and to the mix, until they hold `size` different prompts.

    A category that runs short is not made up for from the others. Nor are more than `size` rows
    drawn if that would make one run short.
    """
    held = {name: sum(each.counts) for name, each in by_category.items()}
    shares = _by_spelling(mix, held) if mix else held
    whole = sum(shares.values())
    enough = min(int(held.get(name, 0) * whole / share) for name, share in shares.items())
    total, most = size, min(enough, MOST_ROWS)
    while True:
        wanted = quotas(total, shares)
        drawn = {
            name: Random(f"{seed}:{name}").sample(
                each.prompts, min(wanted.get(name, 0), held[name]), counts=each.counts
            )
            for name, each in by_category.items()
        }
        if total >= most or sum(len(set(each)) for each in drawn.values()) >= size:
            break
        total = min(2 * total, most)
    rows, reached, seen = [], Counter[str](), set()
    for _, name, prompt in heapq.merge(*(_spaced(*each, seed) for each in drawn.items())):
        seen.add(prompt)
        if len(seen) > size:
            break
        rows.append(prompt)
        reached[name] += 1
    if total > size:
        wanted = {name: reached[name] for name in wanted}
    return Draw(Counter(rows), wanted, dict(reached), rows)


def _spaced(name: str, prompts: list[int], seed: int) -> Iterator[tuple[float, str, int]]:
    """A category's rows spread evenly from 0 to 1, so that a draw has the mix wherever it stops."""
    start = Random(f"{seed}:{name}:start").random()
    return (((start + place) / len(prompts), name, each) for place, each in enumerate(prompts))


def _by_spelling(mix: Mapping[str, float], held: Mapping[str, int]) -> dict[str, float]:
    """The shares under the file's own spelling of each category."""
    shares: dict[str, float] = {}
    for name, share in mix.items():
        found = _spelling(name, held)
        shares[found] = shares.get(found, 0) + share
    return shares


def _spelling(name: str, held: Mapping[str, int]) -> str:
    same = [each for each in held if _plain(each) == _plain(name)]
    if not same and name in PRESET:  # `long_context` and `reasoning` will do
        words = set(_plain(name).split())
        same = [each for each in held if _plain(each) and set(_plain(each).split()) <= words]
    return name if name in held else max(same, key=held.__getitem__, default=name)


def _plain(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.casefold())).strip()
