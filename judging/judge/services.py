"""Having the judge score pairs blind, in one order or in both.

An evaluation from a release whose judge saw no facts goes on without them, so its judgments are
reused only for pairs that have none.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from accounts import audit
from accounts.models import User
from common.bulk import insert_rows
from judging.judge.prompting import INSTRUCTIONS, Opinion, judge_messages, read_opinion
from judging.models import Briefing, Judgment, PairWords, TrialSide
from models_registry import jobs
from models_registry.models import Arm, Call, Job
from models_registry.wire.messages import parts
from models_registry.wire.rulings import ruling_request
from models_registry.wire.types import Outcome, Request
from replay_sets.models import Prompt
from reviews.acceptance import rules as acceptance_rules
from reviews.blinding import Blinded, blind_all, terms_of_evaluations
from reviews.facts import Facts
from reviews.masking import mask_note
from reviews.models import Contest, Evaluation, Pair, Workload, lock_pairs
from reviews.policy import MOST_IN_A_BLOCK
from reviews.rendering import transcript
from reviews.workloads import save_workload

State = Judgment.State
# A judgment, its pair, the call's outcome and text, and the two answers.
UnreadReply = tuple[int, int, str, str, str, str]
REPLIED = (Outcome.OK, Outcome.EMPTY, Outcome.BUDGET)
PURPOSE = "judge"
ATTEMPTS = 2
BATCH = 500
LONGEST_TEXT = 20_000
chance = random.SystemRandom()
# The pairs that have more to show than a conversation, two answers and chosen metadata.
HAS_FACTS = (
    ~Q(prompt__reference="")
    | ~Q(challenger__sources=[]) & ~Q(incumbent__sources=[])
    | ~Q(challenger__steps=[]) & ~Q(incumbent__steps=[])
)


def judge_of(workload: Workload) -> Arm | None:
    """Its own; or else that of its latest evaluation that had one, or of its rubric."""
    if workload.judge:
        return workload.judge
    judged = workload.evaluations.filter(is_check=workload.for_checks).exclude(judge=None)
    latest = judged.order_by("pk").last()
    return latest.judge if latest else acceptance_rules.current(workload).judge


def plain(text: str) -> str:
    """A browser sends other line ends than REST does, which makes no other instructions."""
    return text.replace("\r\n", "\n").strip()


def suggested_texts(workload: Workload | int) -> set[str]:
    """The instructions that an arm has written for this workload."""
    written = TrialSide.objects.filter(
        trial__workload=workload, trial__writer__isnull=False, role=TrialSide.Role.TRIED
    )
    return set(written.values_list("instructions", flat=True))


def instructions_of(workload: Workload) -> str:
    latest = workload.briefings.order_by("version").last()
    return latest.instructions if latest else INSTRUCTIONS


@transaction.atomic
def current_briefing(
    workload: Workload, actor: User | None, instructions: str | None = None
) -> Briefing:
    """The latest briefing, or a new version if the instructions or the guidelines differ."""
    Workload.objects.select_for_update(no_key=True).get(pk=workload.pk)
    latest = workload.briefings.order_by("version").last()
    if instructions is None:
        instructions = instructions_of(workload)
    if latest and (latest.instructions, latest.criteria) == (instructions, workload.guidelines):
        return latest
    briefing = workload.briefings.create(
        version=latest.version + 1 if latest else 1,
        instructions=instructions,
        criteria=workload.guidelines,
        created_by=actor,
    )
    audit.record(actor, "briefing.saved", workload, version=briefing.version)
    return briefing


@transaction.atomic
def edit_briefing(
    workload: Workload, actor: User, instructions: str | None = None, criteria: str | None = None
) -> Briefing:
    if criteria is not None:
        workload = save_workload(workload, actor, guidelines=criteria)
    return current_briefing(workload, actor, instructions)


def attach_briefing(evaluation: Evaluation, actor: User | None) -> None:
    if evaluation.judge_id:
        evaluation.briefings.add(current_briefing(evaluation.workload, actor))


@transaction.atomic
def sync_judge_calls(
    evaluation: Evaluation, contest: Contest, end: int, also: Sequence[int] = ()
) -> None:
    """Have the contest's pairs judged up to position `end`, and `also` those with these ids."""
    if evaluation.judge_id is None:
        return
    asked = _asked(evaluation).filter(pair__contest=contest)
    if not end:
        unwanted = asked.exclude(pair__in=also)
        jobs.park(Call.objects.filter(judgment__in=unwanted, job=evaluation.job))
        asked = asked.filter(pair__in=also)
    if (end or also) and evaluation.job.status in jobs.SENDING:
        jobs.adopt(evaluation.job, asked.filter(call__job=None).values_list("call", flat=True))
        unasked = contest.pairs.filter(
            ~Exists(Judgment.objects.filter(pair=OuterRef("pk"))),
            Q(position__lt=end) | Q(pk__in=also),
            state=Pair.State.TO_COMPARE,
            judged=False,
        )
        _ask(evaluation, [(*row, 1) for row in _orders_to_show(evaluation, unasked)])


def _orders_to_show(
    evaluation: Evaluation, pairs: QuerySet[Pair]
) -> Iterator[tuple[int, int, bool]]:
    """For each call: a pair, its position and whether the challenger goes first.

    A judge that decides alone sees both orders. One that assists people sees one, which has the
    same expected score. The orders alternate from a random start in each block, so that a leaning
    to one position cancels. The score that is set against a block's vote weighs most, so that
    pair gets both.
    """
    policy = evaluation.frozen_policy
    neighbours = Pair.objects.filter(
        contest=OuterRef("contest"),
        block=OuterRef("block"),
        position__range=(
            OuterRef("position") - MOST_IN_A_BLOCK,
            OuterRef("position") + MOST_IN_A_BLOCK,
        ),
    ).exclude(pk=OuterRef("pk"))
    rows = pairs.order_by("position").values_list(
        "pk", "position", "block", "for_human_review", Exists(neighbours)
    )
    turns: dict[int | None, Iterator[bool]] = defaultdict(
        lambda: cycle(chance.sample([True, False], 2))
    )
    for pair, position, block, is_reviewed, has_neighbours in rows:
        saves_votes = has_neighbours and policy.judge_can_save_votes
        if policy.decided_by == "judge" or (saves_votes and is_reviewed):
            yield from [(pair, position, True), (pair, position, False)]
        else:
            yield pair, position, next(turns[block if saves_votes else None])


@transaction.atomic
def take_judgments(evaluation: Evaluation, contest: Contest, twins: QuerySet[Pair]) -> None:
    """Reuse what the same judge, told and shown the same, has said of the same two answers.

    `twins` is a subquery for the pairs of other contests that have a pair's answers.
    """
    if (briefing := evaluation.briefings.first()) is None:
        return
    alike = Evaluation.objects.filter(
        judge=evaluation.judge_id,
        briefings__instructions=briefing.instructions,
        briefings__criteria=briefing.criteria,
        shown_metadata=evaluation.shown_metadata,
    )
    shown_the_same = (
        Q(contest__evaluation__judge_sees_facts=evaluation.judge_sees_facts) | ~HAS_FACTS
    )
    unread = Judgment.objects.filter(pair=OuterRef("pk"), latest=True).exclude(state=State.READ)
    judged = twins.filter(
        ~Exists(unread), shown_the_same, judged=True, contest__evaluation__in=alike
    )
    unasked = contest.pairs.filter(
        ~Exists(Judgment.objects.filter(pair=OuterRef("pk"))), state=Pair.State.TO_COMPARE
    )
    found = unasked.annotate(twin=Subquery(judged.values("pk")[:1])).exclude(twin=None)
    pair_of = dict(found.values_list("twin", "pk"))
    Judgment.objects.bulk_create(
        Judgment(
            pair_id=pair_of[reply.pair_id],
            evaluation=evaluation,
            challenger_first=reply.challenger_first,
            call_id=reply.call_id,
            state=State.READ,
            winner=reply.winner,
        )
        for reply in Judgment.objects.filter(pair__in=pair_of, latest=True)
    )
    _score(set(pair_of.values()))


def _asked(evaluation: Evaluation) -> QuerySet[Judgment]:
    return evaluation.judgments.filter(state=State.ASKED)


def is_waiting(evaluation: Evaluation) -> bool:
    """Whether a reply that is still wanted has yet to come, or to be read."""
    return _asked(evaluation).filter(call__job__isnull=False).exists()


def _ask(evaluation: Evaluation, rows: Sequence[tuple[int, int, bool, int]]) -> None:
    """Each row is a pair, its position, whether the challenger goes first, and the attempt."""
    if rows:
        assert evaluation.judge is not None
        pair_ids, positions, firsts, attempts = zip(*rows, strict=True)
        columns: dict[str, Sequence[Any]] = {
            "call_id": jobs.enqueue(evaluation.job, evaluation.judge, PURPOSE, positions),
            "pair_id": pair_ids,
            "challenger_first": firsts,
            "attempt": attempts,
        }
        insert_rows(Judgment, columns, evaluation=evaluation)


def _repeat(evaluation: Evaluation, judgments: QuerySet[Judgment]) -> None:
    rows = list(judgments.values_list("pair", "pair__position", "challenger_first", "attempt"))
    judgments.update(latest=False)
    _ask(evaluation, [(*row, attempt + 1) for *row, attempt in rows])  # type: ignore[misc]


@transaction.atomic
def ask_again(evaluation: Evaluation) -> None:
    """Give a judge that decides alone another go at the pairs it left without a verdict."""
    if evaluation.frozen_policy.decided_by == "judge":
        lost = evaluation.judgments.filter(
            latest=True,
            state__in=[State.UNREADABLE, State.FAILED],
            pair__contest__verdict__preference="open",
        )
        lock_pairs(lost.values_list("pair", flat=True))
        Pair.objects.filter(pk__in=lost.values("pair")).update(judged=False, judge_score=None)
        PairWords.objects.filter(pair__in=lost.values("pair")).delete()
        _repeat(evaluation, lost)


def _people_decide(job: Job) -> bool:
    return job.evaluation.frozen_policy.decided_by == "humans"


@jobs.builds(PURPOSE, is_dispensable=_people_decide, repeatable=True, replies="the judge's rulings")
def judge_requests(call_ids: list[int]) -> dict[int, Request]:
    judgments = list(
        Judgment.objects.filter(call__in=call_ids)
        .select_related("evaluation__judge")
        .prefetch_related("evaluation__briefings")
    )
    pairs = Pair.objects.select_related("prompt").in_bulk({row.pair_id for row in judgments})
    blinded = blind_all(pairs.values(), {j.pair_id: j.evaluation.shown_metadata for j in judgments})
    criteria = {
        evaluation: masked_criteria(evaluation.briefings.all()[0].criteria, evaluation.pk)
        for evaluation in {j.evaluation for j in judgments}
    }
    requests = {}
    for judgment in judgments:
        evaluation, shown = judgment.evaluation, blinded[judgment.pair_id]
        (briefing,) = evaluation.briefings.all()
        assert evaluation.judge is not None
        requests[judgment.call_id] = judge_request(
            evaluation.judge,
            briefing.instructions,
            criteria[evaluation],
            pairs[judgment.pair_id].prompt,
            shown if evaluation.judge_sees_facts else replace(shown, facts=Facts(), workings=()),
            judgment.challenger_first,
        )
    return requests


def judge_request(
    judge: Arm,
    instructions: str,
    criteria: str,
    prompt: Prompt,
    shown: Blinded,
    challenger_first: bool,
) -> Request:
    order = 1 if challenger_first else -1
    first, second = shown.texts[::order]
    messages = judge_messages(
        instructions,
        criteria,
        transcript(prompt),
        (first, second),
        _images(prompt) if judge.vision else (),
        shown.facts,
        shown.workings[::order],
    )
    return ruling_request(Opinion, messages)


def masked_criteria(criteria: str, evaluation_id: int) -> str:
    """Masked, as for reviewers: guidelines may name an arm."""
    return criteria and mask_note(criteria, terms_of_evaluations([evaluation_id]))


def _images(prompt: Prompt) -> list[dict[str, Any]]:
    return [part for turn in prompt.messages for part in parts(turn) if part["type"] == "image_url"]


def read_replies(evaluation: Evaluation) -> None:
    replied = _asked(evaluation).exclude(call__outcome="")
    while rows := replies_to_read(replied):
        _read(evaluation, rows)


@transaction.atomic
def _read(evaluation: Evaluation, rows: list[UnreadReply]) -> None:
    _repeat(evaluation, store_readings(Judgment.objects.all(), rows, evaluation.shown_metadata))
    _score({pair for _, pair, *_ in rows})


def replies_to_read(replied: QuerySet[Any]) -> list[UnreadReply]:
    columns = ("call__outcome", "call__text", "pair__challenger__text", "pair__incumbent__text")
    return list(replied.values_list("pk", "pair", *columns)[:BATCH])


def store_readings(
    judgments: QuerySet[Any], rows: list[UnreadReply], shown_metadata: list[str]
) -> QuerySet[Any]:
    """Give these judgments their state and winner. Returns those that are worth asking again."""
    readings = defaultdict(list)
    beside = _shown_beside_answers(shown_metadata, {pair for _, pair, *_ in rows})
    for pk, pair, outcome, reply, *answers in rows:
        shown = [*answers, *beside.get(pair, ())]
        if outcome not in REPLIED:
            readings[State.FAILED, ""].append(pk)
        elif outcome == Outcome.OK and (opinion := read_opinion(reply, shown)):
            readings[State.READ, opinion.winner].append(pk)
        else:
            readings[State.UNREADABLE, ""].append(pk)
    for (state, winner), ids in readings.items():
        judgments.filter(pk__in=ids).update(state=state, winner=winner)
    # The engine has retried failed calls already, and a spent budget would only be spent again.
    unreadable = judgments.filter(pk__in=readings[State.UNREADABLE, ""])
    return unreadable.filter(attempt__lt=ATTEMPTS).exclude(call__outcome="budget")


def _shown_beside_answers(names: list[str], pair_ids: set[int]) -> dict[int, list[str]]:
    """By pair. A verdict can be planted in a source, just as in an answer."""
    pairs = list(Pair.objects.filter(Q() if names else HAS_FACTS, pk__in=pair_ids))
    blinded = blind_all(pairs, dict.fromkeys(pair_ids, names)) if pairs else {}
    return {
        pair: [*shown.facts.texts(), *(text for side in shown.workings for text in side.texts())]
        for pair, shown in blinded.items()
    }


def score_of(winner: str, challenger_first: bool) -> float:
    """The challenger's score in one reply. No verdict weighs as much as a tie."""
    if winner not in ("A", "B"):
        return 0.5
    return float((winner == "A") == challenger_first)


def _score(pair_ids: set[int]) -> None:
    """Score those of these pairs that await no further reply."""
    lock_pairs(pair_ids)
    replies = defaultdict(list)
    latest = Judgment.objects.filter(pair__in=pair_ids, latest=True)
    for reply in latest.values_list("pair", "state", "winner", "challenger_first", named=True):
        replies[reply.pair].append(reply)
    by_score = defaultdict(list)
    for pair, its in replies.items():
        if all(reply.state != State.ASKED for reply in its):
            score = fmean(score_of(reply.winner, reply.challenger_first) for reply in its)
            by_score[score if any(reply.winner for reply in its) else None].append(pair)
    for mean, ids in by_score.items():
        Pair.objects.filter(pk__in=ids).update(judged=True, judge_score=mean)
