"""From figures and their limits to a gate, so that vetoes, doubts and passes read alike in each."""

from collections.abc import Sequence
from dataclasses import dataclass

from judging.models import Gate, Status
from judging.models.gate_figures import Figures
from judging.stats.vetoes import Finding

# Why a figure that is over its limit vetoes nothing.
DOUBTS = {
    Finding.LIKELY_CHANCE: "that could be chance",
    Finding.UNPROVEN: "that could be chance",
    Finding.IN_A_SPELL: "only in part of the run, which may have been its provider's bad spell",
}


@dataclass(frozen=True)
class Reading:
    """One figure of the challenger's, held against its limit."""

    finding: Finding
    measured: str
    """A sentence with both arms' figures."""
    limit: str
    """Such as "2 points more"."""
    complaint: str
    """What is wrong if it is over the limit: "it fails to answer 8% of the time"."""
    compared: str
    """What stands beside the complaint: "against 1%"."""
    cause: str = ""
    """What follows both: ", most often with “HTTP 500”"."""

    @property
    def clause(self) -> str:
        return f"{self.complaint} ({self.compared}; the limit is {self.limit}){self.cause}"

    @property
    def sentences(self) -> str:
        if self.finding is Finding.WITHIN_LIMIT:
            return f"{self.measured} That is within the limit of {self.limit}."
        over = f"{self.measured} That is over the limit of {self.limit}"
        if self.finding is Finding.VETO:
            return f"{over}, and beyond chance."
        return f"{over}, though {DOUBTS[self.finding]}."


def conclude(readings: Sequence[Reading], figures: Figures, remarks: Sequence[str] = ()) -> Gate:
    """The worst reading decides, and is told first."""
    worst, *others = sorted(readings, key=lambda reading: -reading.finding)
    detail = " ".join([worst.sentences, *(other.sentences for other in others), *remarks])
    if worst.finding is Finding.VETO:
        return Gate(Status.FAIL, detail, figures, veto=worst.clause)
    if worst.finding < Finding.UNPROVEN:
        return Gate(Status.PASS, detail, figures)
    warning = f"{worst.clause[0].upper()}{worst.clause[1:]}, though {DOUBTS[worst.finding]}."
    return Gate(Status.PASS, detail, figures, warning=warning)


def points(share: float) -> str:
    amount = f"{share * 100:g}"
    return f"{amount} point" if amount == "1" else f"{amount} points"


def times(ratio: float) -> str:
    return f"{round(ratio, 2 if ratio < 2 else 1 if ratio < 10 else None):,g} times"
