"""A search for themes: its cost, its start, and the job that proposes and then counts them."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from judging.findings.figures import SIDES, ThemeFigures
from judging.findings.themes import material, prompting
from judging.models import Theme, ThemeCall, ThemeSearch, Verdict
from judging.stats import traits
from judging.stats.paired import proportion
from judging.verdicts.scores import with_scores
from models_registry import jobs, prices, spend
from models_registry.controls import Controls
from models_registry.models import Arm, Call, Job
from models_registry.spend_caps import check_cap
from models_registry.wire.messages import estimate_input
from models_registry.wire.types import Outcome, Request, Usage
from replay_sets.purging import erase_calls

KIND = "themes"
PROPOSING, COUNTING = "proposing themes", "counting themes"
OUTPUT_TOKENS = 300  # expected of a call. A model that reasons writes more
EXAMPLES = 3


@dataclass(frozen=True)
class ThemePlan:
    pairs_to_propose: int
    pairs_to_count: int
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float | None
    """None if the arm has no price."""
    spend_cap_usd: float | None
    """The cap that it gets if none is given: twice the cost, and room for one longest reply."""


def plan(verdict: Verdict, arm: Arm) -> ThemePlan:
    if not arm.capabilities.can_judge:
        raise ValidationError({"arm": "It must be a model that follows instructions."})
    to_propose, to_count = material.split(verdict)
    shown = material.shown_pairs(to_propose, with_remarks=True)
    themes = ["x" * (prompting.LONGEST_THEME // 2)] * prompting.MOST_THEMES
    requests = [
        *(
            prompting.proposing_request([shown[pk] for pk in b])
            for b in material.batches(to_propose)
        ),
        *(prompting.counting_request(p, themes) for p in material.shown_pairs(to_count).values()),
    ]
    used = [Usage(estimate_input(r), 0, 0, OUTPUT_TOKENS, calls_without_cost=1) for r in requests]
    usd = cap = None
    if price := prices.current_prices([arm.pk]).get(arm.pk):
        usd = sum(prices.cost(each, price) for each in used)
        reserve = max(spend.worst_case(each, arm.max_tokens, price) for each in requests)
        cap = math.ceil((2 * usd + reserve) * 100) / 100
    tokens = sum(each.input_tokens for each in used), OUTPUT_TOKENS * len(used)
    return ThemePlan(len(to_propose), len(to_count), len(used), *tokens, usd, cap)


@locks.administering()
def start(
    verdict: Verdict, actor: User, arm: Arm, spend_cap_usd: float | None = None
) -> ThemeSearch:
    """Its themes replace the earlier ones when it has counted them."""
    if verdict.theme_searches.filter(job__status__in=jobs.UNFINISHED).exists():
        raise Conflict("A search for its themes is under way. Wait for that, or cancel it.")
    planned = plan(verdict, arm)
    cap = spend_cap_usd if spend_cap_usd is not None else planned.spend_cap_usd or 0
    check_cap(cap, [arm.pk])
    to_propose, to_count = material.split(verdict)
    job = jobs.start(KIND, spend_cap_usd=cap)
    search = verdict.theme_searches.create(
        arm=arm, job=job, to_propose=to_propose, to_count=to_count
    )
    _ask(search, PROPOSING, [(batch, True) for batch in material.batches(to_propose)])
    audit.record(actor, "themes.started", verdict, arm=str(arm), spend_cap_usd=cap)
    return search


class ThemeControls(Controls):
    audited_as = "themes"

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(subject=verdict)
        self.verdict = verdict

    def job(self) -> Job:
        if (search := latest_search(self.verdict)) is None:
            raise Conflict("No search for its themes has been started.")
        return search.job


def latest_search(verdict: Verdict) -> ThemeSearch | None:
    return verdict.theme_searches.select_related("job", "arm").order_by("pk").last()


def discard(searches: QuerySet[ThemeSearch]) -> None:
    """With the arm's replies, which may quote what it was shown."""
    jobs.retire(searches.values_list("job", flat=True))
    erase_calls(Call.objects.filter(theme_call__search__in=searches))
    searches.delete()


@jobs.builds(PROPOSING, repeatable=True, replies="proposed themes")
def proposing_requests(call_ids: list[int]) -> dict[int, Request]:
    asked = dict(ThemeCall.objects.filter(call__in=call_ids).values_list("call", "pairs"))
    shown = material.shown_pairs([pk for ids in asked.values() for pk in ids], with_remarks=True)
    return {c: prompting.proposing_request([shown[pk] for pk in ids]) for c, ids in asked.items()}


@jobs.builds(COUNTING, repeatable=True, replies="the count of themes")
def counting_requests(call_ids: list[int]) -> dict[int, Request]:
    asked = ThemeCall.objects.filter(call__in=call_ids).select_related("search")
    shown = material.shown_pairs([each.pairs[0] for each in asked])
    requests = {}
    for each in asked:
        pair = shown[each.pairs[0]]
        pair = pair if each.challenger_first else replace(pair, answers=pair.answers[::-1])
        requests[each.call_id] = prompting.counting_request(pair, each.search.proposed or [])
    return requests


@jobs.advances(KIND)
@transaction.atomic
def advance(job: Job) -> None:
    search = job.theme_search
    if job.status != Job.Status.RUNNING or search.calls.filter(call__outcome="").exists():
        return
    if search.proposed is None:
        replies = search.calls.filter(call__outcome=Outcome.OK).order_by("pk")
        search.proposed = prompting.read_themes(list(replies.values_list("call__text", flat=True)))
        if search.proposed:
            # A coin for each pair, so that an arm that leans to one position favours neither side.
            # Exactly half each way, so that a model's leaning to the first answer makes no theme.
            first = Random(str(search.to_count)).sample(search.to_count, len(search.to_count) // 2)
            _ask(search, COUNTING, [([pk], pk in first) for pk in search.to_count])
    else:
        _count(search, search.proposed)
    search.save()
    if not search.proposed or search.counted is not None:
        jobs.finish(job)


def _ask(search: ThemeSearch, purpose: str, asked: list[tuple[list[int], bool]]) -> None:
    calls = jobs.enqueue(search.job, search.arm, purpose, range(len(asked)))
    ThemeCall.objects.bulk_create(
        ThemeCall(search=search, call_id=call, pairs=pairs, challenger_first=challenger_first)
        for call, (pairs, challenger_first) in zip(calls, asked, strict=True)
    )


def _count(search: ThemeSearch, proposed: list[str]) -> None:
    """Keep the themes that one side clearly shows more often."""
    shown = material.shown_pairs(search.to_count)
    answered = search.calls.filter(call__purpose=COUNTING, call__outcome=Outcome.OK).order_by("pk")
    sides = {}
    for [pk], same_order, reply in answered.values_list("pairs", "challenger_first", "call__text"):
        if read := prompting.read_count(reply, len(proposed), shown[pk].answers):
            sides[pk] = np.array(read) * (1 if same_order else -1)
    search.counted = len(sides)
    if not sides:
        return
    Theme.objects.filter(search__verdict=search.verdict_id).delete()
    pairs = with_scores().filter(pk__in=sides).order_by("position")
    rows: list[Any] = list(pairs.only("position"))
    held = 0
    for name, column in zip(proposed, np.array([sides[r.pk] for r in rows]).T, strict=True):
        if side := traits.leaning(column, len(proposed)):
            showing = [row for row, its in zip(rows, column, strict=True) if its == side]
            won = [r.score if side > 0 else 1 - r.score for r in showing if r.score is not None]
            figures = ThemeFigures(
                side=SIDES[side],
                share=proportion(len(showing), len(rows)),
                other_share=(column == -side).mean(),
                win_rate=proportion(sum(won), len(won)) if won else None,
                examples=[row.position for row in showing[:EXAMPLES]],
            )
            held += 1
            theme = search.themes.create(
                name=name, public_name=f"Theme {held}", figures=figures.model_dump(mode="json")
            )
            theme.pairs.add(*(row.pk for row in showing))
