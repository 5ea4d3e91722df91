"""What each benchmark defines: its items, how they are asked and how they score."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from random import Random
from typing import Any, ClassVar

from pydantic import BaseModel

from benchmark_hub.files import Source


class Mark(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    UNREADABLE = "unreadable"  # no answer could be read, which is wrong
    FAILED = "failed"  # the call failed, or stopped at the completion budget
    UNJUDGED = "unjudged"  # the judge gave no readable ruling
    SKIPPED = "skipped"  # the arm cannot take this item


LEFT_OUT = (Mark.FAILED, Mark.UNJUDGED, Mark.SKIPPED)


@dataclass(frozen=True)
class Item:
    """One entry of a publisher's file."""

    key: str
    category: str
    content: dict[str, Any]


@dataclass(frozen=True)
class Question:
    """One prompt of a sample."""

    key: str
    text: str
    reference: str
    category: str = ""
    image: str = ""
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Grade:
    mark: Mark
    given: str = ""
    points: float = 0
    detail: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, right: bool, given: str, **detail: Any) -> "Grade":
        return cls(Mark.CORRECT if right else Mark.WRONG, given, float(right), detail)


UNREADABLE = Grade(Mark.UNREADABLE)
Graded = Sequence[tuple[Question, Grade]]


@dataclass(frozen=True)
class Score:
    """On the benchmark's own scale, with a two-sided 95% interval."""

    value: float
    lower: float
    upper: float
    n: int


def out_of_100(points: Sequence[float]) -> Score | None:
    """Wilson's interval: for part marks it errs on the wide side."""
    from judging.stats.paired import proportion

    if not points:
        return None
    share = proportion(sum(points), len(points))
    return Score(100 * share.estimate, 100 * share.lower, 100 * share.upper, len(points))


class Kind:
    slug: ClassVar[str]
    name: ClassVar[str]
    about: ClassVar[str]
    size: ClassVar[int | None] = None  # of the default sample; None takes every item
    scale: ClassVar[str] = "% correct"
    top: ClassVar[int] = 100
    digits: ClassVar[int] = 1
    attempts: ClassVar[int] = 1
    takes_votes: ClassVar[bool] = False  # whether a run may choose its number of attempts
    typical_output_tokens: ClassVar[int] = 1000
    tools: ClassVar[list[dict[str, Any]] | None] = None
    ruling: ClassVar[type[BaseModel] | None] = None  # what a judge replies, if one is needed
    mark_names: ClassVar[dict[str, str]] = {}

    @property
    def needs_judge(self) -> bool:
        return self.ruling is not None

    def shown(self, score: float | None) -> str:
        return "n/a" if score is None else f"{score:.{self.digits}f}"

    def grade(self, question: Question, reply: str) -> Grade:
        raise NotImplementedError

    def settle(self, grades: Sequence[Grade], attempts: int) -> Grade | None:
        """The item's grade from its attempts so far, or None if another could change it."""
        return grades[-1]

    def ask_judge(self, question: Question, reply: str, grade: Grade) -> str | None:
        """What to ask the judge, or None where the grade already stands."""
        return None

    def judged(self, grade: Grade, ruling: Any) -> Grade:
        raise NotImplementedError

    def score(self, graded: Graded) -> Score | None:
        return out_of_100([grade.points for _, grade in counted(graded)])

    def figures(self, graded: Graded) -> dict[str, float]:
        """Further measures, each from 0 to 100, by label."""
        return {}

    def by_category(self, graded: Graded) -> dict[str, Score]:
        groups = defaultdict(list)
        for question, grade in graded:
            groups[question.category].append((question, grade))
        scores = {name: self.score(groups[name]) for name in sorted(groups) if name}
        return {name: score for name, score in scores.items() if score}


class Public(Kind):
    """A public benchmark, whose items come from its publisher."""

    credit: ClassVar[str]
    home: ClassVar[str]
    download: ClassVar[str]  # a URL, or a path at Hugging Face
    gated: ClassVar[bool] = False
    file_help: ClassVar[str]
    stratified: ClassVar[bool] = False
    one_item_files: ClassVar[bool] = False  # each adds its item to those that are loaded

    def read(self, source: Source) -> list[Item]:
        raise NotImplementedError

    def ask(self, item: Item, chance: Random) -> list[Question]:
        raise NotImplementedError

    def pick(self, categories: dict[str, str], size: int, chance: Random) -> list[str]:
        """`size` keys. Stratified, each category gets one and the rest go by its share."""
        keys = sorted(categories)
        chance.shuffle(keys)
        if self.stratified:
            sizes, seen, place = Counter(categories.values()), Counter[str](), {}
            for key in keys:
                category = categories[key]
                place[key] = seen[category] and (seen[category] + 0.5) / sizes[category]
                seen[category] += 1
            keys.sort(key=place.__getitem__)
        return sorted(keys[:size], key=lambda key: (len(key), key))


class Original(Kind):
    """One of Unseat's own, whose items are generated from a seed."""

    size: ClassVar[int]
    least: ClassVar[int] = 1

    def generate(self, number: int, chance: Random) -> Question:
        raise NotImplementedError


def counted(graded: Graded) -> Graded:
    return [(question, grade) for question, grade in graded if grade.mark not in LEFT_OUT]
