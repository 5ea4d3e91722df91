"""Findings as pages, the API and other reports get them."""

from typing import Literal

from pydantic import BaseModel

from judging.findings.scores import Basis
from judging.stats.numbers import Interval

Side = Literal["challenger", "incumbent"]
SIDES: dict[int, Side] = {1: "challenger", -1: "incumbent"}


class SliceFigures(BaseModel):
    rests_on: Basis
    """Whose scores the next three are."""
    pairs: int
    win_rate: Interval
    elsewhere: Interval
    by_people: Interval | None
    by_judge: Interval | None
    clearly_worse: bool
    """Under a half, and below the other prompts by more than luck would put any of the slices."""
    clearly_better: bool
    explained_by: str | None = None
    """The id of a slice without whose prompts this one would not stand out."""


class ShownSlice(SliceFigures):
    id: str
    name: str
    source: Literal["category", "metadata", "shape", "topic"]
    prompts: list[str] | None = None
    """Their ids, for admins."""


class Difference(BaseModel):
    name: str
    challenger: float
    """The share of its answers that have it. For length, their mean characters."""
    incumbent: float
    more_in: Side | None
    by_people: Interval | None
    """What an answer's chance of winning gains when it alone has it, or is the longer."""
    by_judge: Interval | None
    people_follow: Literal["for", "against"] | None
    judge_follows: Literal["for", "against"] | None


class ThemeFigures(BaseModel):
    side: Side
    share: Interval
    """Of the counted pairs, those in which that side shows it more."""
    other_share: float
    win_rate: Interval | None
    """That side's, over the scored ones among those pairs."""
    examples: list[int]
    """The positions of three such pairs."""


class ShownTheme(ThemeFigures):
    id: str
    name: str
    model_written: Literal[True] = True
    written_by: str
    simulated: bool


class ShownConfirmation(BaseModel):
    slice: str | None
    name: str
    status: Literal["voting", "confirmed", "unclear", "not_confirmed"]
    votes_asked: int
    win_rate: Interval
    fresh: bool
    """If not, the judge had scored these pairs, so the votes test its taste and not luck."""


class Listing(BaseModel):
    slices: list[ShownSlice]
    """The clearly worse first, then by win rate."""
    themes: list[ShownTheme]


class FindingsReport(Listing):
    status: Literal["building", "ready"]
    """While it is building, the rest is as it was last worked out."""
    differences: list[Difference]
    confirmations: list[ShownConfirmation]
    notes: list[str]
