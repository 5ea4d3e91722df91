"""Which pairs have all the terms of a search. The index settles most, and the rest are read."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import regex

from judging.reports.grid import word_index
from judging.reports.grid.terms import Term
from judging.reports.grid.texts import PARTS, stored_texts
from judging.reports.grid.word_diff import Pieces
from reviews.models import Vote

READ_AT_ONCE = 60  # pairs


class Search:
    def __init__(self, contest_id: int, terms: list[Term], within: str = "") -> None:
        self.contest_id, self.terms = contest_id, terms
        self.parts = [within] if within else list(PARTS)
        self.unsure: set[int] = set()
        """The candidates that have yet to be read."""
        self._misses: set[int] = set()
        self._noted: dict[Term, set[int]] = defaultdict(set)

    def candidates(self, pair_ids: Sequence[int], unindexed: set[int]) -> list[int]:
        """Those of these pairs that may match, in their order."""
        if "notes" in self.parts:
            self._read_notes()
        stored = [part for part in self.parts if part != "notes"]
        possible = set(pair_ids)
        for term in self.terms:
            keyed = possible if stored else set()
            if stored and term.keys and not possible <= unindexed:
                keyed = word_index.pairs_with_keys(self.contest_id, term, stored) | unindexed
            possible = possible & (keyed | self._noted[term])
            self.unsure |= (unindexed if term.is_one_key else keyed) - self._noted[term]
        self.unsure &= possible
        return [pk for pk in pair_ids if pk in possible]

    def matching(self, candidates: Sequence[int]) -> Iterator[int]:
        """It reads no further than it is asked to go."""
        for start in range(0, len(candidates), READ_AT_ONCE):
            batch = candidates[start : start + READ_AT_ONCE]
            self._read(self.unsure.intersection(batch))
            yield from (pk for pk in batch if pk not in self._misses)

    def count(self, candidates: Sequence[int]) -> int | None:
        """Of those that match. None if it would take reading many."""
        if len(self.unsure) > word_index.FEW:
            return None
        self._read(list(self.unsure))
        return len(candidates) - len(self._misses)

    def _read(self, pair_ids: Collection[int]) -> None:
        texts = stored_texts(pair_ids) if pair_ids else {}
        for pk in pair_ids:
            its = [
                text.casefold() for part, text in texts.get(pk, {}).items() if part in self.parts
            ]
            if not all(pk in self._noted[t] or any(map(t.is_in, its)) for t in self.terms):
                self._misses.add(pk)
        self.unsure.difference_update(pair_ids)

    def _read_notes(self) -> None:
        votes = Vote.objects.opinions().filter(pair__contest=self.contest_id).exclude(note="")
        notes = [(pair, note.casefold()) for pair, note in votes.values_list("pair", "note")]
        for term in self.terms:
            self._noted[term] = {pair for pair, note in notes if term.is_in(note)}

    def is_in(self, part: str, text: str) -> bool:
        """Whether this part of a pair has any of the terms."""
        folded = text.casefold() if part in self.parts else ""
        return any(term.is_in(folded) for term in self.terms)

    def marked(self, text: str, length: int) -> Pieces:
        """So much of the text, from a little before its first match, with the matches marked."""
        first = self._any_term.search(text) if self.terms else None
        start = first.start() - length // 3 if first and first.end() > length * 2 // 3 else 0
        start = max(min(start, len(text) - length), 0)
        shown = (
            "…" * (start > 0) + text[start : start + length] + "…" * (start + length < len(text))
        )
        pieces = self._any_term.split(shown) if first else [shown]
        return [(piece, place % 2 == 1) for place, piece in enumerate(pieces)]

    @cached_property
    def _any_term(self) -> regex.Pattern[str]:
        either = "|".join(term.pattern for term in self.terms)
        return regex.compile(f"({either})", regex.V1 | regex.IGNORECASE)
