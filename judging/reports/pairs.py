"""The pairs behind a verdict's figures, and all that is known of one of them."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet

from judging.findings.listing import pair_filter
from judging.judge.prompting import read_opinion
from judging.judge.services import score_of
from judging.models import Judgment, Verdict
from judging.verdicts.scores import COUNTED, UNBROKEN, with_scores
from reviews.models import Pair, Tag, Vote

SCORED = UNBROKEN | Q(score__isnull=False, state=Pair.State.TO_COMPARE)
RESULTS = {
    "win": ("Challenger won", COUNTED & Q(score__gt=0.5)),
    "tie": ("Tied", COUNTED & Q(score=0.5)),
    "loss": ("Challenger lost", COUNTED & Q(score__lt=0.5)),
    "uncounted": ("Scored, but not in the win rate", SCORED & ~COUNTED),
    "disputed": (
        "Judge and people disagree",
        Q(judge_score__gt=0.5, human_score__lt=0.5) | Q(judge_score__lt=0.5, human_score__gt=0.5),
    ),
    "unreadable": (
        "No verdict from the judge",
        Q(
            Exists(
                Judgment.objects.filter(
                    pair=OuterRef("pk"), latest=True, state__in=["unreadable", "failed"]
                )
            )
        ),
    ),
    "skipped": ("Skipped by everyone", Q(skipped=True, human_score=None)),
    "identical": ("Identical answers", Q(state=Pair.State.IDENTICAL)),
    "left_out": ("Left out", Q(state=Pair.State.LEFT_OUT)),
    "all": ("All, scored or not", ~Q(state=Pair.State.WAITING)),
}


class PairFilter(forms.Form):
    result = forms.ChoiceField(
        required=False,
        choices=[("", "Any score"), *((k, label) for k, (label, _) in RESULTS.items())],
    )
    category = forms.CharField(required=False, strip=False)
    tag = forms.ChoiceField(label="Reason tag", required=False, choices=[("", "Any"), *Tag.choices])
    finding = forms.CharField(required=False, widget=forms.HiddenInput)


def pairs_of(
    verdict: Verdict, result: str = "", category: str = "", tag: str = "", finding: str = ""
) -> QuerySet[Pair]:
    condition = RESULTS[result][1] if result else SCORED
    pairs = with_scores().filter(condition, contest=verdict.contest_id)
    if category:
        pairs = pairs.filter(prompt__category=category)
    if finding:
        pairs = pairs.filter(pair_filter(verdict, finding))
    if tag:
        tagged = Vote.objects.opinions().filter(pair=OuterRef("pk"), tags__contains=[tag])
        pairs = pairs.filter(Exists(tagged))
    return pairs.order_by("position")


def judge_opinions(pair: Pair) -> list[dict[str, Any]]:
    """Each of the judge's replies, with the challenger's score in it and its reason."""
    answers = [pair.challenger.text, pair.incumbent.text]
    found = []
    for judgment in pair.judgments.all():
        opinion = read_opinion(judgment.call.text, answers) if judgment.winner else None
        found.append(
            {
                "challenger_first": judgment.challenger_first,
                "state": judgment.state,
                "score": score_of(judgment.winner, judgment.challenger_first)
                if judgment.winner
                else None,
                "reason": opinion.reason if opinion else judgment.call.text or judgment.call.detail,
            }
        )
    return found
