"""A page of the pairs that match, or one pair's neighbours among them.

A page starts after a pair, not at a number, so that scores that come in meanwhile repeat no pair.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.core.exceptions import ValidationError
from django.db.models import Prefetch, Q

from judging.models import Judgment, Verdict
from judging.reports.grid import word_index
from judging.reports.grid.filters import PairFilter, pairs_of
from judging.reports.grid.search import Search
from reviews.models import Pair, Vote


@dataclass(frozen=True)
class Page:
    pairs: list[Pair]
    before: int | None
    after: int | None
    """The positions that ask for the previous page and the next, if there are any."""
    count: int | None
    """Of all that match. None where only reading many more pairs could tell."""


class Grid:
    def __init__(self, verdict: Verdict, asked: PairFilter) -> None:
        if not asked.is_valid():
            raise ValidationError(asked.errors.as_data())
        self.verdict, self.asked, given = verdict, asked, asked.cleaned_data
        self.search = Search(verdict.contest_id, given["search"], given["within"])
        self._pairs = pairs_of(verdict)

    def page(self, size: int) -> Page:
        after, before = self.asked.cleaned_data["after"], self.asked.cleaned_data["before"]
        backwards = after is None and before is not None
        earlier, later, everything = self._around(before if backwards else after)
        count = self.search.count(everything)
        ids = list(islice(self.search.matching(earlier if backwards else later), size + 1))
        pairs, has_more = self._whole(ids[:size][:: -1 if backwards else 1]), len(ids) > size
        has_previous, has_next = (has_more, True) if backwards else (after is not None, has_more)
        return Page(
            pairs,
            pairs[0].position if pairs and has_previous else None,
            pairs[-1].position if pairs and has_next else None,
            count,
        )

    def neighbours(self, position: int) -> list[int | None]:
        """The positions before and after this one, whether or not it matches itself."""
        earlier, later, _ = self._around(position)
        ids = [next(self.search.matching(side), None) for side in (earlier, later)]
        positions = dict(
            Pair.objects.filter(pk__in=filter(None, ids)).values_list("pk", "position")
        )
        return [positions.get(pk) if pk else None for pk in ids]

    def _around(self, position: int | None) -> tuple[list[int], list[int], list[int]]:
        """The candidates before that pair, nearest first; those after it; and all of them."""
        condition = self.asked.condition(self.verdict)
        ordered, unindexed = self._ordered(condition)
        everything = self.search.candidates(ordered, unindexed) if self.search.terms else ordered
        if position is None:
            return [], everything, everything
        if (
            pk := self._pairs.filter(position=position).values_list("pk", flat=True).first()
        ) is None:
            field = "before" if self.asked.cleaned_data["after"] is None else "after"
            raise ValidationError({field: f"The verdict has no pair at position {position}."})
        if pk not in ordered:
            ordered, _ = self._ordered(condition | Q(position=position))
        place = ordered.index(pk)
        earlier, later = ordered[:place][::-1], ordered[place + 1 :]
        if self.search.terms:
            is_wanted = set(everything).__contains__
            earlier, later = list(filter(is_wanted, earlier)), list(filter(is_wanted, later))
        return earlier, later, everything

    def _ordered(self, condition: Q) -> tuple[list[int], set[int]]:
        """The ids of those pairs and, for a search, of the ones that the index does not have."""
        lists: dict[str, Any] = {"ids": ArrayAgg("pk", order_by=self.asked.ordering)}
        if self.search.terms:
            lists["unindexed"] = ArrayAgg("pk", filter=word_index.NOT_INDEXED)
        found = self._pairs.filter(condition).aggregate(**lists)
        return found["ids"] or [], set(found.get("unindexed") or ())

    def _whole(self, ids: list[int]) -> list[Pair]:
        votes = Vote.objects.opinions().select_related("reviewer").order_by("pk")
        replies = Judgment.objects.select_related("call").order_by("pk")
        found = self._pairs.select_related("memo_example").prefetch_related(
            "prompt",
            "challenger",
            "incumbent",
            Prefetch("judgments", replies),
            Prefetch("votes", votes, to_attr="opinions"),
        )
        by_id = found.in_bulk(ids)
        return [by_id[pk] for pk in ids if pk in by_id]
