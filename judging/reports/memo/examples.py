"""The pairs that an admin has picked to show in a memo. Their text is not copied."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.text import Truncator

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.models import MemoExample, Verdict
from judging.reports.grid.filters import pairs_of
from replay_sets.signals import prompt_purged
from reviews.models import Answer, Pair
from reviews.rendering.conversation import answer_text, turns

MOST = 5
LONGEST_TEXT = 1200
STILL_BLIND = (
    "Examples show whose answer is whose, so they wait until reviewers have finished voting."
)


@dataclass(frozen=True)
class Example:
    position: int
    title: str
    texts: list[tuple[str, str]]
    """The prompt and both answers, each under its label."""


def must_stay_blind(verdict: Verdict) -> bool:
    """The contests of one evaluation share the incumbent's answers, so any open one counts."""
    if verdict.evaluation.challenger_count == 1:
        return verdict.takes_votes
    field = Verdict.objects.filter(evaluation=verdict.evaluation_id)
    return any(each.takes_votes for each in field.select_related("contest", "evaluation__job"))


@locks.administering()
def pick(verdict: Verdict, position: int, actor: User) -> None:
    if (pair := pairs_of(verdict).filter(position=position).first()) is None:
        raise ValidationError({"position": "The verdict has no pair at this position."})
    if must_stay_blind(verdict):
        raise Conflict(STILL_BLIND)
    if pair.prompt.purged:
        raise Conflict("Its prompt was purged.")
    if pair.state == Pair.State.WAITING:
        raise Conflict("Its answers are not in yet.")
    if picked(verdict).exclude(pk=pair.pk).count() >= MOST:
        raise Conflict(f"A memo has at most {MOST} examples. Take one out first.")
    if MemoExample.objects.get_or_create(pair=pair)[1]:
        audit.record(actor, "memo.example_added", verdict, position=position)


@locks.administering()
def drop(verdict: Verdict, position: int, actor: User) -> None:
    if MemoExample.objects.filter(pair__in=picked(verdict).filter(position=position)).delete()[0]:
        audit.record(actor, "memo.example_removed", verdict, position=position)


def picked(verdict: Verdict) -> QuerySet[Pair]:
    return pairs_of(verdict).filter(memo_example__isnull=False).order_by("memo_example")


def examples_of(verdict: Verdict) -> list[Example]:
    pairs = list(picked(verdict).select_related("prompt", "challenger", "incumbent"))
    if not pairs or must_stay_blind(verdict):
        return []
    return [_example(verdict, pair) for pair in pairs]


def _example(verdict: Verdict, pair: Pair) -> Example:
    asked = [turn.text for turn in turns(pair.prompt) if turn.role == "user"] or [""]
    texts = [
        ("The conversation's last request" if asked[1:] else "The request", asked[-1]),
        (str(verdict.challenger), _answer(pair.challenger)),
        (str(verdict.incumbent), _answer(pair.incumbent)),
    ]
    cut = [(label, Truncator(text).chars(LONGEST_TEXT, " […]")) for label, text in texts]
    return Example(pair.position, _result(verdict, pair), cut)


def _answer(answer: Answer) -> str:
    return answer_text(answer.text, answer.tool_calls) or "[No answer.]"


def _result(verdict: Verdict, pair: Pair) -> str:
    if pair.state == Pair.State.IDENTICAL:
        return "Both gave the same answer"
    if pair.state == Pair.State.ANSWER_MISSING:
        return "An answer is missing"
    who, score = "The judge", pair.judge_score
    if pair.human_score is not None:
        simulated = pair.votes.first_votes().filter(reviewer__simulated=True).exists()
        who, score = "A simulated reviewer" if simulated else "A reviewer", pair.human_score
    if score is None:
        return "Nobody compared these"
    winner = verdict.challenger if score > 0.5 else verdict.incumbent
    return f"{who} preferred {'neither' if score == 0.5 else winner}"


@receiver(prompt_purged)
def forget_examples(prompt_ids: list[int], **_: Any) -> None:
    MemoExample.objects.filter(pair__prompt__in=prompt_ids).delete()
