"""A detail counts as removed only if all its words and numbers are, but for initials."""

from collections import Counter
from collections.abc import Iterator

import regex

from benchmarks.scrubbing.cases import Case, Detail
from replay_sets.scrubbing.spelling import Plain

Spans = list[tuple[int, int]]

WORD = regex.compile(r"\d+|[\p{L}\p{M}]{2,}")
# The public set labels these as part of an address at a crossing.
NOT_PRIVATE = ("the", "corner", "of", "and")
ALL = "all details"
NEEDLESS = "texts in which something else was changed"


def missed(case: Case, spans: Spans) -> Iterator[Detail]:
    plain, covered = Plain(case.text), {place for span in spans for place in range(*span)}
    words = (word for word in WORD.finditer(plain.text) if word[0] not in NOT_PRIVATE)
    left = {plain.starts[place] for word in words for place in range(*word.span())} - covered
    return (each for each in case.details if not left.isdisjoint(range(each.start, each.end)))


def needless(case: Case, spans: Spans) -> list[str]:
    """What was changed, and is in no detail."""
    private = {place for detail in case.details for place in range(detail.start, detail.end)}
    beyond = ("".join(case.text[p] for p in range(*span) if p not in private) for span in spans)
    return [text for text in beyond if any(map(str.isalnum, text))]


def print_table(name: str, cases: list[Case], found: dict[str, dict[str, Spans]]) -> None:
    columns = [_shares(cases, spans) for spans in found.values()]
    print(f"\n| {name}, {len(cases):,} texts | {' | '.join(found)} |\n|{'---|' * (1 + len(found))}")
    for row in sorted(
        columns[0], key=lambda row: (row == NEEDLESS, row != ALL, "names" in row, row)
    ):
        print(f"| {row} | {' | '.join(column.get(row, '') for column in columns)} |")


def print_leaks_in_sample(
    cases: list[Case], found: dict[str, Spans], doubts: dict[str, float]
) -> None:
    """A sample in random order would have a tenth of them."""
    in_order = sorted(cases, key=lambda case: -doubts[case.text])
    leaks = [any(missed(case, found[case.text])) for case in in_order]
    if any(leaks):
        early = sum(leaks[: round(len(leaks) / 10)])
        print(f"\nThe most doubted tenth has {early} of the {sum(leaks)} texts that keep a detail.")


def print_mistakes(cases: list[Case], found: dict[str, Spans]) -> None:
    for case in cases:
        left = [case.text[each.start : each.end] for each in missed(case, found[case.text])]
        if (extra := needless(case, found[case.text])) or left:
            print(f"missed {left}, changed {extra[:5]}: {case.text[:150]!r}")


def _shares(cases: list[Case], found: dict[str, Spans]) -> dict[str, str]:
    total, hits = Counter[str](), Counter[str]()
    for case in cases:
        if case.text in found:
            left = set(missed(case, found[case.text]))
            for detail in case.details:
                rows = list(filter(None, (ALL, detail.kind, detail.group)))
                total.update(rows)
                hits.update(() if detail in left else rows)
            total[NEEDLESS] += 1
            hits[NEEDLESS] += bool(needless(case, found[case.text]))
    return {row: f"{hits[row] / count:.1%} of {count:,}" for row, count in total.items()}
