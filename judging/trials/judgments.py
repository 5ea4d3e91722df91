"""Getting a side's judgments: from what is stored where that is possible, or else by a call.

A trial reuses what the same judge said to the same request, in any evaluation or trial.
Evaluations never reuse a trial's replies: a judge that was picked for matching those votes
would flatter itself.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from common.bulk import insert_rows
from judging.judge import services as judge
from judging.judge.services import plain
from judging.models import JudgeTrial, Judgment, TrialJudgment, TrialSide
from judging.trials.voted_pairs import VotedPair
from models_registry import jobs
from models_registry.models import Arm
from models_registry.wire.types import Request
from reviews.blinding import blind_all
from reviews.models import Evaluation, Pair

State = Judgment.State
PURPOSE = "judge trial"
Showing = tuple[int, bool]  # a pair's id, and whether the challenger goes first


class Setup(NamedTuple):
    """All that decides what a judge is told and shown, besides the pair."""

    judge: Arm
    instructions: str
    criteria: str
    shown_metadata: list[str]


class Needs(NamedTuple):
    stored: dict[Showing, dict[str, Any]]
    """The fields of a judgment that can be copied."""
    missing: list[Showing]


def setup_of(side: TrialSide) -> Setup:
    return Setup(side.judge, side.instructions, side.trial.criteria, side.trial.shown_metadata)


def spellings(text: str) -> list[str]:
    return [text, plain(text), plain(text).replace("\n", "\r\n")]


def needs(setup: Setup, pairs: Sequence[VotedPair], *, both_orders: bool = True) -> Needs:
    """Without `both_orders`, whichever is stored will do."""
    by_answers = {(pair.challenger, pair.incumbent): pair.pk for pair in pairs}
    stored: dict[tuple[int, bool], dict[str, Any]] = {}
    for source in _sources(setup):
        rows = source.filter(pair__challenger__in=[pair.challenger for pair in pairs])
        for row in rows.values(
            "call_id", "state", "winner", "attempt", "challenger_first",
            ours=F("pair__challenger"), theirs=F("pair__incumbent"),
        ):  # fmt: skip
            if pk := by_answers.get((row.pop("ours"), row.pop("theirs"))):
                key = pk, row["challenger_first"]
                stored[key] = _better(stored.get(key), row)
    missing = []
    for place, pair in enumerate(pairs):
        unstored = [(pair.pk, first) for first in (True, False) if (pair.pk, first) not in stored]
        if both_orders:
            missing += unstored
        elif len(unstored) == 2:
            missing.append(unstored[place % 2])
    return Needs(stored, missing)


def _better(one: dict[str, Any] | None, other: dict[str, Any]) -> dict[str, Any]:
    """One that has been read, and then the earliest, so that every trial reuses the same."""
    rows = filter(None, [one, other])
    return min(rows, key=lambda row: (row["state"] == State.ASKED, row["call_id"]))


def _sources(setup: Setup) -> list[QuerySet[Any]]:
    """A reply with no verdict is reused too, or the judge would get chances that it never has."""
    usable = Q(call__outcome__in=judge.REPLIED)
    if now := setup.judge.versions.order_by("pk").last():
        usable &= Q(call__model_version__in=[now.version, ""])
    alike = Evaluation.objects.filter(
        judge=setup.judge,
        briefings__instructions__in=spellings(setup.instructions),
        briefings__criteria__in=spellings(setup.criteria),
        shown_metadata=setup.shown_metadata,
    )
    shown_the_same = Q(evaluation__judge_sees_facts=True) | Q(
        pair__in=Pair.objects.filter(~judge.HAS_FACTS, contest__evaluation__in=alike)
    )
    sides = TrialSide.objects.filter(
        judge=setup.judge,
        instructions=plain(setup.instructions),
        trial__criteria=plain(setup.criteria),
        trial__shown_metadata=setup.shown_metadata,
    )
    return [
        Judgment.objects.filter(usable, shown_the_same, evaluation__in=alike, latest=True),
        # A cancelled trial's call may still be in flight.
        TrialJudgment.objects.filter(
            usable | Q(call__driver__isnull=False), side__in=sides, latest=True
        ),
    ]


def begin(side: TrialSide, pairs: Sequence[VotedPair]) -> None:
    found = needs(setup_of(side), pairs, both_orders=side.role != TrialSide.Role.DRAFT)
    TrialJudgment.objects.bulk_create(
        (TrialJudgment(side=side, pair_id=pair, **row) for (pair, _), row in found.stored.items()),
        batch_size=1000,
    )
    # Both sides take the pairs in one order, so that a trial that stops early has some to compare.
    places = {pair.pk: place for place, pair in enumerate(pairs)}
    _ask(side, [(pair, first, 1, places[pair]) for pair, first in found.missing])


def _ask(side: TrialSide, rows: Sequence[tuple[int, bool, int, int]]) -> None:
    """Each row is a pair, whether the challenger goes first, the attempt and the priority."""
    if rows:
        pairs, firsts, attempts, priorities = zip(*rows, strict=True)
        columns: dict[str, Sequence[Any]] = {
            "call_id": jobs.enqueue(side.trial.job, side.judge, PURPOSE, priorities),
            "pair_id": pairs,
            "challenger_first": firsts,
            "attempt": attempts,
        }
        insert_rows(TrialJudgment, columns, side=side)


def follow(trial: JudgeTrial) -> bool:
    """Read the replies that have come, as an evaluation does. Returns whether all are in."""
    for side in trial.sides.all():
        replied = side.judgments.filter(state=State.ASKED, latest=True).exclude(call__outcome="")
        while rows := judge.replies_to_read(replied):
            again = judge.store_readings(side.judgments.all(), rows, trial.shown_metadata)
            asked = list(again.values_list("pair", "challenger_first", "attempt"))
            again.update(latest=False)
            _ask(side, [(pair, first, attempt + 1, 0) for pair, first, attempt in asked])
    awaited = TrialJudgment.objects.filter(side__trial=trial, state=State.ASKED, latest=True)
    parked = awaited.filter(call__job=None, call__outcome="")
    jobs.adopt(trial.job, parked.values_list("call", flat=True))
    return not awaited.exists()


@jobs.builds(PURPOSE, repeatable=True, replies="the judge's rulings")
def trial_requests(call_ids: list[int]) -> dict[int, Request]:
    asked = TrialJudgment.objects.filter(call__in=call_ids, latest=True).exclude(
        side__instructions=""
    )
    rows = list(asked.values_list("call", "side", "pair", "challenger_first"))
    requests: dict[int, Request] = {}
    sides = TrialSide.objects.select_related("trial", "judge")
    for side in sides.filter(pk__in={row[1] for row in rows}):
        its = {call: (pair, first) for call, pk, pair, first in rows if pk == side.pk}
        requests |= zip(its, requests_for(setup_of(side), its.values()), strict=True)
    return requests


def requests_for(setup: Setup, showings: Iterable[Showing]) -> list[Request]:
    """The same as an evaluation would send."""
    showings = list(showings)
    pairs = Pair.objects.select_related("prompt", "contest").in_bulk({pk for pk, _ in showings})
    blinded = blind_all(pairs.values(), dict.fromkeys(pairs, setup.shown_metadata))
    criteria = cache(lambda evaluation: judge.masked_criteria(setup.criteria, evaluation))
    return [
        judge.judge_request(
            setup.judge,
            setup.instructions,
            criteria(pairs[pk].contest.evaluation_id),
            pairs[pk].prompt,
            blinded[pk],
            challenger_first,
        )
        for pk, challenger_first in showings
    ]
