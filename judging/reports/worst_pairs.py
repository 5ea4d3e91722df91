"""The pairs that show best what a challenger does worse."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q
from django.utils.text import Truncator

from judging.models import Verdict
from judging.reports.grid.texts import judge_opinions
from judging.verdicts.scores import with_scores
from reviews.models import Answer, Grade, Pair
from reviews.rendering.conversation import answer_text, turns

MOST = 5
LONGEST_TEXT = 4000


def worst_pairs(verdict: Verdict) -> list[dict[str, Any]]:
    """One for each prompt: first where only the challenger was not accepted, then clear losses."""
    grades = Grade.objects.filter(rules=verdict.evaluation.frozen_rules.rules_id)
    only_it_fails = Exists(grades.filter(answer=OuterRef("challenger"), accepted=False)) & Exists(
        grades.filter(answer=OuterRef("incumbent"), accepted=True)
    )
    pairs = with_scores().filter(contest=verdict.contest_id, prompt__purged=False)
    worse = pairs.annotate(rejected=only_it_fails).filter(Q(score__lt=0.5) | Q(rejected=True))
    ranked = worse.order_by("-rejected", F("score").asc(nulls_last=True), "position")
    first_of_prompt: dict[int, int] = {}
    for prompt_id, pair_id in ranked.values_list("prompt", "pk"):
        first_of_prompt.setdefault(prompt_id, pair_id)
    chosen = list(
        ranked.filter(pk__in=list(first_of_prompt.values())[:MOST]).prefetch_related(
            "prompt", "challenger", "incumbent", "judgments__call"
        )
    )
    rejections = grades.filter(answer__in=[pair.challenger_id for pair in chosen], accepted=False)
    grade_of = {grade.answer_id: grade for grade in rejections}
    return [_described(pair, grade_of.get(pair.challenger_id)) for pair in chosen]


def _described(pair: Pair, rejection: Grade | None) -> dict[str, Any]:
    asked = [turn.text for turn in turns(pair.prompt) if turn.role == "user"]
    opinions = [each for each in judge_opinions(pair) if each["score"] is not None]
    harshest = min(opinions, key=lambda opinion: opinion["score"], default=None)
    texts = {
        "prompt": asked[-1] if asked else "",
        "incumbent": _shown(pair.incumbent),
        "challenger": _shown(pair.challenger),
        "judge_reason": harshest["reason"] if harshest else "",
        "not_accepted": _why_rejected(pair.challenger, rejection) if rejection else "",
    }
    return {
        "prompt_id": pair.prompt.key,
        "category": pair.prompt.category,
        "score": getattr(pair, "score", None),
        **{name: Truncator(text).chars(LONGEST_TEXT) for name, text in texts.items()},
    }


def _shown(answer: Answer) -> str:
    return answer_text(answer.text, answer.tool_calls)


def _why_rejected(answer: Answer, grade: Grade) -> str:
    if answer.outcome != "ok":
        return f"Its outcome is “{answer.outcome}”."
    reasons = ["It declines." if grade.refusal else "", grade.faults, grade.remark]
    return "\n".join(filter(None, reasons)) or "Its score is under the pass mark."
