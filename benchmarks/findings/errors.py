"""How often a weak slice is reported falsely, and how often a planted one is found.

The prompts are real and the scores simulated. The slices are the topics, with random values of
three metadata columns.

The prompts' own labels are hidden from the search. There are six scenarios with no difference,
which include repeats, conversations and repeated looks. The planted topic was found in 100% of
200 verdicts for writing, 98% for mathematics and 95% for coding.
"""

from pathlib import Path

import numpy as np

from benchmarks.findings.data import rows
from judging.findings.topics.encoder import encode
from judging.stats import slices, topics

PAIRS, PLANTED = 1_000, 100
LOOKS = (50, 100, 150, 200, 300, 400, 600, 800)  # pairs scored, before the last look
RUNS_A_SET = 10
NEVER_WRITING = "v0.1"  # its prompts are unlabelled, and nearly all technical


class Sliced:
    def __init__(self, vectors: np.ndarray, chance: np.random.Generator) -> None:
        space = topics.fit(vectors)
        found = space.members(space.place(vectors))
        columns = [
            chance.integers(n, size=len(vectors)) == np.arange(n)[:, None] for n in (2, 5, 30)
        ]
        self.members, self.topics = np.vstack([found, *columns]), len(found)
        row = np.arange(len(self.members))
        self.optional = (row >= len(space.broad)) & (row < len(found))

    def weak(self, prompts, scores, groups=None, alpha=slices.ALPHA_AT_THE_END) -> list[int]:
        groups = np.arange(self.members.shape[1]) if groups is None else groups
        given = slices.Scores.of_pairs(prompts, scores, groups)
        return [
            s.row for s in slices.standouts(self.members, given, alpha, self.optional) if s.worse
        ]


def measure(folder: Path, runs: int) -> None:
    prompts = rows(folder / "v2.0/question.jsonl") + rows(folder / "v0.1/question.jsonl")
    labels = np.array([each.get("subcategory", NEVER_WRITING) for each in prompts])
    vectors, chance = encode([each["prompt"] for each in prompts]), np.random.default_rng(0)
    print(f"With no real difference, of {runs} verdicts on {PAIRS:,} pairs:")
    false_findings(vectors[chance.permutation(len(vectors))[:PAIRS]], runs, chance)
    print(f"A topic of {PLANTED} pairs, won 20% of the time against 65%, in {runs} verdicts:")
    for label in ("creative_writing", "coding", "math"):
        planted(vectors, labels, label, ~np.isin(labels, [label, NEVER_WRITING]), runs, chance)
    planted(vectors, labels, "creative_writing", labels != "creative_writing", runs, chance)


def false_findings(vectors: np.ndarray, runs: int, chance: np.random.Generator) -> None:
    sliced, each = Sliced(vectors, chance), np.arange(PAIRS)
    traffic = 1 / (1 + each) / (1 / (1 + each)).sum()
    # The calls of a conversation are about one thing, so they fall into the same topics.
    conversations = np.argsort(np.lexsort(sliced.members[::-1])) // 5

    def won(rate: float) -> np.ndarray:
        return chance.random(PAIRS) < rate

    def repeated() -> list[int]:
        drawn = chance.choice(PAIRS, PAIRS, p=traffic)
        return sliced.weak(drawn, chance.random(PAIRS) < chance.beta(0.3, 0.3, PAIRS)[drawn])

    def watched() -> list[int]:
        scores = won(0.5)
        early = (sliced.weak(each[:n], scores[:n], alpha=slices.ALPHA_SO_FAR) for n in LOOKS)
        return next(filter(None, early), []) or sliced.weak(each, scores)

    cases = {
        "won 65% everywhere": lambda: sliced.weak(each, won(0.65)),
        "won 50%": lambda: sliced.weak(each, won(0.5)),
        "won 25%": lambda: sliced.weak(each, won(0.25)),
        "repeated prompts, each with its own rate": repeated,
        "conversations of five that end alike": lambda: sliced.weak(
            each, won(0.5)[conversations], conversations
        ),
        "at any of nine looks as scores come in": watched,
    }
    for name, case in cases.items():
        print(f"  {name}: {np.mean([bool(case()) for _ in range(runs)]):.1%} report a weak slice")


def planted(vectors, labels, label: str, others: np.ndarray, runs: int, chance) -> None:
    """Found means a weak topic of which at least half is planted."""
    rest = np.flatnonzero(others)[: PAIRS - PLANTED]
    # Where the other prompts are too few, all are repeated alike to fill the pairs.
    own = round(PLANTED * len(rest) / (PAIRS - PLANTED))
    inside, outside = np.resize(np.arange(own), PLANTED), np.resize(own + np.arange(len(rest)), 900)
    found = []
    for run in range(runs):
        if run % RUNS_A_SET == 0:
            chosen = chance.choice(np.flatnonzero(labels == label), own, replace=False)
            sliced = Sliced(vectors[np.r_[chosen, rest]], chance)
        scores = np.r_[chance.random(PLANTED) < 0.2, chance.random(PAIRS - PLANTED) < 0.65]
        weak = [row for row in sliced.weak(np.r_[inside, outside], scores) if row < sliced.topics]
        members = sliced.members[weak[0]] if weak else np.zeros(1)
        found.append(
            (bool(weak), members[:own].sum() / max(members.sum(), 1), members[:own].mean())
        )
    reported, purity, coverage = np.array(found).T
    hit = purity >= 0.5
    print(
        f"  {label}, {own + len(rest):,} distinct prompts: a weak topic in {reported.mean():.0%},"
        f" found in {hit.mean():.0%}. {purity[hit].mean():.0%} of the slice is planted, and it"
        f" holds {coverage[hit].mean():.0%} of the planted prompts"
    )
