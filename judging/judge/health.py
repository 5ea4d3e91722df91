"""Whether a judge's replies can be used at all."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from judging.models import Judgment
from models_registry import jobs
from models_registry.models import Job
from reviews.models import Evaluation

State = Judgment.State

ENOUGH_REPLIES = 20
MOST_UNUSABLE = 0.2
NEARLY_ALL = 0.9
FEWEST_PICKS = 8
# How Anthropic and Mistral say that a reply stopped at the end of the context window.
FILLED_CONTEXT = Q(call__finish_reason__in=["model_context_window_exceeded", "model_length"])


@dataclass(frozen=True)
class Replies:
    """The judge's last reply to each pair and order, counted."""

    first: int
    second: int
    ties: int
    unreadable: int
    failed: int
    cut_off: int
    """Unreadable because the judge spent its budget."""
    overflowed: int
    """Unusable because the pair, or the pair and the reply, did not fit the judge's context."""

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
    def context_fault(self) -> str:
        """That the judge's context is too small, if it ever was, as the end of a sentence."""
        if not self.overflowed:
            return ""
        return (
            f"has too small a context window: {self.overflowed:,} of the {self.total:,} comparisons"
            " sent to it did not fit"
        )

    @property
    def warning(self) -> str:
        return self.fault or self.context_fault

    @property
    def unusable_fault(self) -> str:
        """That too many of its replies have no verdict, if so, as the end of a sentence."""
        if self.unusable <= MOST_UNUSABLE * self.total:
            return ""
        if 2 * self.overflowed >= self.unusable:
            return self.context_fault
        cause = f" ({self.cut_off:,} were cut off by its max_tokens)" if self.cut_off else ""
        if self.overflowed:
            cause += f", and {self.context_fault}"
        return f"gave no readable verdict in {self.unusable:,} of {self.total:,} replies{cause}"

    @property
    def fault(self) -> str:
        """What makes the judge unfit to decide so far, as the end of a sentence."""
        if self.unusable_fault:
            return self.unusable_fault
        side, picks = max(("first", self.first), ("second", self.second), key=lambda s: s[1])
        if picks >= FEWEST_PICKS and picks >= NEARLY_ALL * (self.total - self.unusable):
            return f"picked the answer shown {side} in {picks:,} of {self.total:,} replies"
        return ""


def count_replies(judgments: QuerySet[Any]) -> Replies:
    conditions = {
        "first": Q(winner="A"),
        "second": Q(winner="B"),
        "ties": Q(winner="tie"),
        "unreadable": Q(state=State.UNREADABLE),
        "cut_off": Q(state=State.UNREADABLE, call__outcome="budget") & ~FILLED_CONTEXT,
        "overflowed": Q(call__outcome="context_overflow") | FILLED_CONTEXT,
        "failed": Q(state=State.FAILED),
    }
    counts = {
        name: Count("call", distinct=True, filter=condition)
        for name, condition in conditions.items()
    }
    return Replies(**judgments.filter(latest=True).aggregate(**counts))


def stop_broken_judge(evaluation: Evaluation, *, deciding: bool) -> bool:
    """Pause an evaluation whose judge has to decide alone and can't. Returns whether it can't.

    A few replies are held against the judge only when a decision is about to rest on them.
    """
    if evaluation.frozen_policy.decided_by != "judge":
        return False
    replies = count_replies(evaluation.judgments.all())
    broken = bool(replies.fault) and (deciding or replies.total >= ENOUGH_REPLIES)
    if broken and evaluation.job.status == Job.Status.RUNNING:
        reason = f"The judge, {evaluation.judge}, {replies.fault}, so it can't decide."
        jobs.pause(evaluation.job, reason)
    return broken
