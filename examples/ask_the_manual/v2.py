"""Version 2: rank passages by BM25 over word stems and headings, and quote the best three."""

import math
import re
from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from manual import EDITION, passages, words

K1, B, QUOTED = 1.2, 0.75, 3
FILLERS = set(words("a an the is are do does i my how what which can to of in for it that when"))


def stems(text: str) -> list[str]:
    return [re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", w) for w in words(text) if w not in FILLERS]


PASSAGES = passages()
COUNTS = [Counter(stems(f"{passage.section} {passage.text}")) for passage in PASSAGES]
USUAL_LENGTH = fmean(counts.total() for counts in COUNTS)
INDEX: dict[str, dict[int, float]] = defaultdict(dict)
for number, counts in enumerate(COUNTS):
    damping = K1 * (1 - B + B * counts.total() / USUAL_LENGTH)
    for stem, count in counts.items():
        INDEX[stem][number] = count * (K1 + 1) / (count + damping)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    asked, scores = sorted(set(stems(request["prompt"]))), Counter[int]()
    for stem in asked:
        holders = INDEX.get(stem, {})
        rarity = math.log(1 + (len(PASSAGES) - len(holders) + 0.5) / (len(holders) + 0.5))
        scores.update({number: rarity * weight for number, weight in holders.items()})
    best = [PASSAGES[number] for number, _ in scores.most_common(QUOTED)]
    return {
        "text": "\n\n".join(passage.text for passage in best) or "The manual does not say.",
        "sources": [{"title": passage.section, "text": passage.text} for passage in best],
        "steps": [{"name": "search", "input": " ".join(asked), "output": f"{len(scores)} matches"}],
        "version": f"2, manual {EDITION}",
    }
