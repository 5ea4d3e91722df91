"""How far raters agree beyond chance. Labels are nominal: a tie is a label like any other.

It is None where it is undefined: no ratings, or only one label in use.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def krippendorff_alpha(items: Iterable[Sequence[Hashable]]) -> float | None:
    """For any number of raters (Krippendorff, 2011). Each item is the labels that it was given."""
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for labels, times in Counter(map(tuple, items)).items():
        if len(labels) > 1:
            counts = Counter(labels)
            totals.update({label: count * times for label, count in counts.items()})
            observed += times * _unlike(counts) / (len(labels) - 1)
    expected = _unlike(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def _unlike(counts: Counter[Hashable]) -> int:
    """The ordered pairs of ratings that differ."""
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
