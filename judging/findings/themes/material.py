"""Which pairs a search for themes reads, and what it is shown of them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from django.db.models import Exists, OuterRef

from common.errors import Conflict
from judging.findings.themes.prompting import ShownPair
from judging.judge.prompting import read_opinion
from judging.models import Judgment, Verdict
from judging.verdicts.scores import with_scores
from reviews.blinding import blind_all
from reviews.models import Pair, Vote, withheld_prompts
from reviews.rendering import transcript

PAIRS_A_PROPOSAL, PROPOSALS = 8, 4
MOST_TO_COUNT, FEWEST_TO_COUNT = 120, 20
LOOKED_AT = 2_000  # positions
MOST_REMARKS = 3


def split(verdict: Verdict) -> tuple[list[int], list[int]]:
    """The pairs to propose from and to count on. No prompt or conversation is in both.

    Every third goes to the first part, which then takes those that tell most. The second is taken
    as it comes, in the evaluation's random order, so that its shares hold for all the pairs.
    """
    pairs = with_scores().filter(
        contest=verdict.contest_id, state=Pair.State.TO_COMPARE, prompt__purged=False
    )
    noted = Exists(Vote.objects.opinions().filter(pair=OuterRef("pk")).exclude(note=""))
    rows = (
        pairs.exclude(prompt__in=withheld_prompts())
        .annotate(noted=noted)
        .order_by("position")
        .values_list("pk", "prompt", "prompt__conversation_id", "score", "noted", named=True)
    )
    firsts: dict[int, Any] = {}
    for row in rows[:LOOKED_AT]:
        firsts.setdefault(-row.prompt__conversation_id or row.prompt, row)
    distinct = list(firsts.values())
    to_count = [row.pk for place, row in enumerate(distinct) if place % 3][:MOST_TO_COUNT]
    if len(to_count) < FEWEST_TO_COUNT:
        raise Conflict(
            f"Themes need {FEWEST_TO_COUNT * 3 // 2} prompts with two different answers, and this"
            f" verdict has {len(distinct)}."
        )
    telling = sorted(distinct[::3], key=lambda row: (not row.noted, row.score is None))
    lost = [row.pk for row in telling if row.score is not None and row.score < 0.5]
    others = [row.pk for row in telling if row.pk not in lost]
    in_turn = [pk for both in zip_longest(lost, others) for pk in both if pk]
    return in_turn[: PAIRS_A_PROPOSAL * PROPOSALS], to_count


def batches(to_propose: list[int]) -> list[list[int]]:
    starts = range(0, len(to_propose), PAIRS_A_PROPOSAL)
    return [to_propose[start : start + PAIRS_A_PROPOSAL] for start in starts]


def shown_pairs(ids: Sequence[int], *, with_remarks: bool = False) -> dict[int, ShownPair]:
    """With the challenger as answer A, and models' names masked."""
    pairs = Pair.objects.select_related("prompt").in_bulk(ids)
    blinded = blind_all(pairs.values(), {})
    remarks = _remarks(ids) if with_remarks else {}
    return {
        pk: ShownPair(
            transcript(pair.prompt), blinded[pk].texts, remarks.get(pk, [])[:MOST_REMARKS]
        )
        for pk, pair in pairs.items()
    }


def _remarks(ids: Sequence[int]) -> dict[int, list[str]]:
    remarks = defaultdict(list)
    for vote in Vote.objects.opinions().filter(pair__in=ids).order_by("pk"):
        better = {1: "A", 0: "B"}.get(vote.score)  # type: ignore[call-overload]
        said = f"preferred {better}, shown on the {vote.choice}" if better else "saw a tie"
        faults = f" Faults: {', '.join(vote.tag_labels)}." if vote.tags else ""
        remarks[vote.pair_id].append(f"A reviewer {said}.{faults} {vote.note}".strip())
    read = Judgment.objects.filter(pair__in=ids, state=Judgment.State.READ)
    rulings = read.order_by("challenger_first").values_list(
        "pair", "challenger_first", "call__text"
    )
    for pair, (same_order, reply) in {row[0]: row[1:] for row in rulings}.items():
        if (opinion := read_opinion(reply, [])) and opinion.reason:
            who = "The judge" if same_order else "The judge, who calls answer A “B” and B “A”"
            remarks[pair].insert(MOST_REMARKS - 1, f"{who}: {opinion.reason}")
    return remarks
