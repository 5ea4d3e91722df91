"""Telling which calls of a log belong to one conversation.

Their answers tend to be good or bad together, so a test that took each for new evidence would
be sure too soon. Calls are joined by their ids, and where one's turns are the start of another's.

One call of each is drawn, so each conversation weighs the same, however long it was. An id on over
90% of the calls, or on over 200 that are also over a tenth, names a project and is ignored.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import orjson
from numpy.typing import NDArray

from models_registry.wire.messages import SYSTEM_ROLES
from models_registry.wire.types import Message
from replay_sets.reading.conversation_ids import CONVERSATION_IDS, TRACE_IDS

Numbers = NDArray[np.int64]

NONE = -1
# An id names a project or a server, and no conversation, if it is on nearly all calls, or on
# very many that are also a large share.
NEARLY_ALL, VERY_MANY, LARGE_SHARE = 0.9, 200, 0.1
MOST_BRANCHES = 2  # an edited turn makes two; more are different people after a common opening


def most_calls_of_an_id(total: int) -> float:
    return max(1, min(NEARLY_ALL * total, max(VERY_MANY, LARGE_SHARE * total)))


class Conversations:
    """Takes a file's calls in order, and keeps a few numbers for each: none of their text."""

    def __init__(self) -> None:
        self.turns = array("q")  # of each call, a hash of all its turns
        self.beginnings = array("q")  # of each call, hashes of its first turn, its first two, …
        self.lengths = array("q")  # how many beginnings each call has
        self.ids: dict[str, array] = defaultdict(lambda: array("q"))  # pairs: a call, an id's hash
        self.too_common: Counter[str] = Counter()  # calls whose id was ignored, by its kind

    def add(self, turns: list[Message], count: int, ids: Iterable[tuple[str, str]]) -> None:
        """`turns` end with the logged answer, if any, which a call that continues this repeats."""
        call, hashes = len(self.turns), []
        so_far = count  # a row that stands for 50 calls is not continued by a single one
        for turn in turns:
            so_far = hash((so_far, orjson.dumps(turn, option=orjson.OPT_SORT_KEYS)))
            if turn["role"] not in SYSTEM_ROLES:
                hashes.append(so_far)
        self.turns.append(hashes.pop())
        self.beginnings.extend(hashes)
        self.lengths.append(len(hashes))
        for kind, value in sorted(ids):
            self.ids[kind].extend((call, hash(value)))

    def of_each_call(self) -> Numbers:
        """A number for each call, which those of one conversation share."""
        leaders = np.full(len(self.turns), NONE)
        self._join_by_ids(leaders, CONVERSATION_IDS)
        named = leaders != NONE
        self._join_by_ids(leaders, TRACE_IDS)
        groups = Groups(np.where(leaders == NONE, np.arange(len(leaders)), leaders))
        if self.beginnings and not named.all():
            self._join_by_turns(groups, named)
        return np.fromiter(map(groups.leader, range(len(leaders))), np.int64, len(leaders))

    def _join_by_ids(self, leaders: Numbers, kinds: tuple[str, ...]) -> None:
        """A call follows only its most trusted id, so a lesser one merges no conversations."""
        total = len(leaders)
        for kind in filter(self.ids.__contains__, kinds):
            calls, values = np.asarray(self.ids[kind]).reshape(-1, 2).T
            _, values, uses = np.unique(values, return_inverse=True, return_counts=True)
            sound, placed = uses[values] <= most_calls_of_an_id(total), leaders[calls] != NONE
            if ignored := len(np.unique(calls[~sound & ~placed])):
                self.too_common[kind] = ignored
            # An id leads to the conversation of a call that has one, or else to its first call.
            order = np.argsort(~placed, kind="stable")
            firsts = calls[order[np.unique(values[order], return_index=True)[1]]]
            targets = np.where(leaders[firsts] == NONE, firsts, leaders[firsts])
            joining = np.flatnonzero(sound & ~placed)
            joining = joining[np.unique(calls[joining], return_index=True)[1]]
            leaders[calls[joining]] = targets[values[joining]]

    def _join_by_turns(self, groups: "Groups", named: NDArray[np.bool_]) -> None:
        """Join each call to one that it continues, unless that one names its conversation.

        Many conversations open alike, so a logged call is continued by only one other. The
        exception is past the opening, in turns that one person alone reached: what follows those
        is that person's, retries and edits included.
        """
        first_alike, before = self._predecessors()
        alike, following = Index(first_alike), Index(before)
        continued = np.unique(before[before != NONE])
        one_persons = np.zeros(len(before), bool)
        for first in continued[np.argsort(np.asarray(self.lengths)[continued], kind="stable")]:
            earlier, later = alike[first], following[first]
            unnamed = [call for call in earlier if not named[call]]
            one_persons[first] = (
                before[first] != NONE
                and (len(earlier) == 1 or one_persons[before[first]])
                and len({first_alike[call] for call in later}) <= MOST_BRANCHES
            )
            if unnamed and one_persons[first]:
                pairs = [(unnamed[0], call) for call in (*unnamed, *later)]
            else:
                ending, going_on = groups.leaders_of(earlier), groups.leaders_of(later)
                free = [each for each in groups.leaders_of(unnamed) if each not in going_on]
                pairs = list(zip(free, (g for g in going_on if g not in ending), strict=False))
            for pair in pairs:
                groups.join(*pair)

    def _predecessors(self) -> tuple[Numbers, Numbers]:
        """For each call: the first with the same turns, and the longest that it starts with."""
        known, firsts, inverse = np.unique(self.turns, return_index=True, return_inverse=True)
        beginnings, lengths = np.asarray(self.beginnings), np.asarray(self.lengths)
        ends, before = np.cumsum(lengths), np.full(len(lengths), NONE)
        looking, back = np.flatnonzero(lengths), 1
        while looking.size:
            wanted = beginnings[ends[looking] - back]
            places = np.searchsorted(known[:-1], wanted)
            found = known[places] == wanted
            before[looking[found]] = firsts[places[found]]
            looking, back = looking[~found & (lengths[looking] > back)], back + 1
        return firsts[inverse], before


class Index:
    """The places at which an array holds a value."""

    def __init__(self, values: Numbers) -> None:
        self.places = np.argsort(values, kind="stable")
        self.starts = np.searchsorted(values[self.places], np.arange(len(values) + 1))

    def __getitem__(self, value: int) -> list[int]:
        return self.places[self.starts[value] : self.starts[value + 1]].tolist()


class Groups:
    """Calls in groups that can be joined (union-find). One call of each group is its leader."""

    def __init__(self, leaders: Numbers) -> None:
        self.above = array("q", leaders.tobytes())

    def leader(self, call: int) -> int:
        while (above := self.above[call]) != call:
            self.above[call] = self.above[above]
            call = above
        return call

    def leaders_of(self, calls: list[int]) -> dict[int, None]:
        """Each once, in the calls' order."""
        return dict.fromkeys(map(self.leader, calls))

    def join(self, one: int, other: int) -> None:
        self.above[self.leader(other)] = self.leader(one)


def one_of_each(conversations: Numbers, seed: int) -> Numbers:
    """A call of each conversation, any of its calls being as likely as the others."""
    shuffled = np.random.default_rng(seed).permutation(len(conversations))
    return shuffled[np.unique(conversations[shuffled], return_index=True)[1]]
