"""A verdict as one row of a table, and which verdict stands for its evaluation."""

from dataclasses import dataclass

from common.phrases import lower_bound, upper_bound
from judging.models import Status, Verdict
from judging.reports.choice import choose
from judging.stats.numbers import Interval
from models_registry.models import Job

STANDING = [
    "promoted", "promote", "pending", "cancelled", "inconclusive", "set aside", "keep default",
]  # fmt: skip
BY_PREFERENCE = {
    "win": "won",
    "no_worse": "no worse",
    "no_clear_win": "no clear win",
    "exhausted": "the prompts ran out",
}
BY_PLACE = {
    "screening": "being screened",
    "leading": "leading",
    "next": "next in turn",
    "waiting": "waits its turn",
    "unlikely": "unlikely to win",
    "outrun": "another passed first",
    "withdrawn": "by an admin",
}


@dataclass(frozen=True)
class Row:
    """It reads only the verdict's stored figures, so a list of them takes no further query."""

    verdict: Verdict

    @property
    def win_rate(self) -> Interval | None:
        """The one that the headline gives."""
        verdict = self.verdict
        rate = verdict.overall if verdict.preferred or verdict.evaluation.is_check else None
        if rate is None and not verdict.observations:
            return None
        rate = rate or verdict.win_rate
        return Interval(rate["estimate"], rate["lower"], rate["upper"], verdict.observations)

    @property
    def bounds(self) -> str:
        rate = self.win_rate
        return f"{lower_bound(rate.lower)} to {upper_bound(rate.upper)}" if rate else ""

    @property
    def is_too_early(self) -> bool:
        """Whether its few pairs rule out no win rate at all."""
        return self.bounds == "0% to 100%"

    @property
    def cost_change(self) -> str:
        """For an accepted answer, beside the default's."""
        ratio = self.verdict.costs.ratio.estimate if self.verdict.costs.ratio else None
        if ratio is None:
            return ""
        if ratio >= 2:
            return f"{ratio:,.1f} times as much"
        change = lower_bound(abs(ratio - 1))
        return "the same" if change == "0%" else f"{change} {'more' if ratio > 1 else 'less'}"

    @property
    def why(self) -> str:
        """The reason for its decision, in a few words."""
        verdict = self.verdict
        if verdict.stale_reason or verdict.abandoned:
            return verdict.stale_reason.partition(". ")[0]
        if vetoes := [gate.name for gate in verdict.gates_that(Status.FAIL)]:
            return f"vetoed: {', '.join(vetoes)}"
        if verdict.is_set_aside or verdict.undecided:
            gates = ", ".join(verdict.likely_vetoes)
            likely = gates and f"likely veto: {gates}"
            paused = verdict.undecided and verdict.evaluation.job.status == Job.Status.PAUSED
            place = "paused" if paused else BY_PLACE.get(verdict.place)
            return "; ".join(filter(None, [place, likely]))
        if verdict.stopped_at_vote_cap:
            return "reached the vote cap"
        if not verdict.evaluation.can_promote and verdict.sealed:
            return ""  # it asks another question than whether the challenger wins
        if verdict.preference == Verdict.Preference.NO_CLEAR_WIN and verdict.estimate < 0.5:
            return "did not win"
        waits = ", gates pending" if verdict.decision == Verdict.Decision.PENDING else ""
        return BY_PREFERENCE[verdict.preference] + waits

    @property
    def standing(self) -> float:
        """Low for those that are nearest to a promotion."""
        label = "promoted" if self.verdict.promoted else self.verdict.label
        rank = STANDING.index(label) if label in STANDING else len(STANDING)
        return rank - (self.win_rate.estimate if self.win_rate else self.verdict.guess or 0) / 2


def foremost(field: list[Verdict]) -> Verdict:
    """Of one evaluation's verdicts: the promoted one, else the best, else the nearest to it."""
    nearest = min(map(Row, field), key=lambda row: row.standing).verdict
    return nearest if nearest.promoted else choose(field).best.verdict or nearest
