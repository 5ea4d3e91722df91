"""Whether a judge's replies can be used at all."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from judging.judge.models import Judgment
from reviews.models import Evaluation

State = Judgment.State

ENOUGH_REPLIES = 20
MOST_UNUSABLE = 0.2
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Replies:
    """The judge's last reply to each pair and order, counted."""

    first: int
    second: int
    ties: int
    unreadable: int
    failed: int
    waiting: int

    @property
    def total(self) -> int:
        return self.first + self.second + self.ties + self.unusable

    @property
    def unusable(self) -> int:
        return self.unreadable + self.failed

    @property
    def first_share(self) -> float | None:
        """How often it picks the answer shown first, when it picks one. Fair is a half."""
        picks = self.first + self.second
        return self.first / picks if picks else None

    @property
    def fault(self) -> str:
        """What is wrong with the judge, as the end of a sentence, once that is clear."""
        if self.total < ENOUGH_REPLIES and self.waiting:
            return ""
        if self.unusable > MOST_UNUSABLE * self.total:
            return f"gave no readable verdict in {self.unusable:,} of {self.total:,} replies"
        side, picks = max(("first", self.first), ("second", self.second), key=lambda s: s[1])
        if picks > 2 and picks >= NEARLY_ALL * (self.total - self.unusable):
            return f"picked the answer shown {side} in {picks:,} of {self.total:,} replies"
        return ""


def count_replies(judgments: QuerySet[Judgment]) -> Replies:
    conditions = {
        "first": Q(winner="A"),
        "second": Q(winner="B"),
        "ties": Q(winner="tie"),
        "unreadable": Q(state=State.UNREADABLE),
        "failed": Q(state=State.FAILED),
        "waiting": Q(state=State.ASKED),
    }
    counts = {name: Count("pk", filter=condition) for name, condition in conditions.items()}
    return Replies(**judgments.filter(latest=True).aggregate(**counts))


def fault_of_sole_judge(evaluation: Evaluation) -> str:
    """Why the judge can't be left to decide this evaluation alone, if it has to and can't."""
    if evaluation.rules.decided_by != "judge":
        return ""
    fault = count_replies(evaluation.judgments.all()).fault
    return fault and f"The judge, {evaluation.judge}, {fault}, so it can't decide."
