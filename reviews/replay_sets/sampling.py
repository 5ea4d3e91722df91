"""Drawing prompts to a task mix."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

DEFAULT_SAMPLE = 4000
PRESET = {"routine": 0.55, "coding": 0.20, "long-context analysis": 0.15, "hard reasoning": 0.10}
HOW = "Write each category and its share, such as: routine=70, coding=30."


@dataclass(frozen=True)
class Draw:
    rows: list[int]
    wanted: dict[str, int]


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


def wanted_counts(size: int, mix: Mapping[str, float], held: Mapping[str, int]) -> dict[str, int]:
    """How many to draw of each category, under the file's own spelling of its name."""
    if not mix:
        return quotas(size, held)
    shares: dict[str, float] = {}
    for name, share in mix.items():
        found = _spelling(name, held)
        shares[found] = shares.get(found, 0) + share
    return quotas(size, shares)


def draw(
    by_category: Mapping[str, Sequence[int]], size: int, mix: Mapping[str, float], seed: int
) -> Draw:
    """A category that runs short is not made up for from the others."""
    wanted = wanted_counts(size, mix, {name: len(rows) for name, rows in by_category.items()})
    drawn = []
    for name, count in wanted.items():
        rows = by_category.get(name, ())
        drawn += Random(f"{seed}:{name}").sample(rows, min(count, len(rows)))
    return Draw(sorted(drawn), wanted)


def _spelling(name: str, held: Mapping[str, int]) -> str:
    same = [each for each in held if _plain(each) == _plain(name)]
    if not same and name in PRESET:  # `long_context` and `reasoning` will do
        words = set(_plain(name).split())
        same = [each for each in held if _plain(each) and set(_plain(each).split()) <= words]
    return name if name in held else max(same, key=held.__getitem__, default=name)


def _plain(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.casefold())).strip()
