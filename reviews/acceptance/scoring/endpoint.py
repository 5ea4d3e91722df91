"""Asking a team's own scoring endpoint over HTTP. One that is down neither passes nor fails."""

import asyncio
import time
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import pydantic
from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from common import errands, locks, outbound
from common.locks import Lock
from common.sealing import unseal
from models_registry import jobs
from models_registry.wire.text import storable
from replay_sets.checks import explain
from replay_sets.items import last_question
from reviews.acceptance.sample import awaiting
from reviews.models import AcceptanceRules, Answer, Evaluation, Grade, save_scores

AT_ONCE = 8
BATCH = 32
LIMITS = outbound.Limits(seconds=30, most_bytes=100_000)
LEASE = timedelta(seconds=LIMITS.seconds * (BATCH // AT_ONCE + 1))
SECONDS_AT_A_TIME = 10  # then the evaluation takes the scores in, and asks for those still wanted
LONGEST_UNWATCHED = timedelta(seconds=30)
LONGEST_WAIT = 600  # seconds


class Ruling(pydantic.BaseModel, strict=True, allow_inf_nan=False):
    passed: bool = pydantic.Field(validation_alias=pydantic.AliasChoices("pass", "passed"))
    score: float | None = pydantic.Field(None, ge=-1e12, le=1e12)
    reason: str | None = None


class GateDown(Exception):
    """The endpoint gave no ruling. The message says why."""


def request_scores(evaluation: Evaluation, rules: AcceptanceRules, run_ids: list[int]) -> None:
    if evaluation.job.status in jobs.SENDING and _due(evaluation, rules, run_ids).exists():
        score_at_endpoint.start(evaluation.pk, run_ids=run_ids)


def next_look(rules: AcceptanceRules) -> datetime:
    """When to ask for scores again: at the next retry, or in case an errand was lost."""
    now = timezone.now()
    retries = rules.grades.filter(awaiting=True, not_before__range=(now, now + LONGEST_UNWATCHED))
    return retries.aggregate(first=Min("not_before", default=now + LONGEST_UNWATCHED))["first"]


@errands.Errand
def score_at_endpoint(evaluation_id: int, run_ids: list[int]) -> None:
    sending = Evaluation.objects.filter(pk=evaluation_id, job__status__in=jobs.SENDING)
    if not (evaluation := sending.select_related("frozen_rules__rules").first()):
        return
    rules, deadline = evaluation.frozen_rules.rules, time.monotonic() + SECONDS_AT_A_TIME
    due = _due(evaluation, rules, run_ids)
    ids = iter(due.order_by("failed_tries", "answer").values_list("pk", flat=True))
    while time.monotonic() < deadline and (batch := list(islice(ids, BATCH))):
        grades = _score(rules, _claim(batch))
        if grades and all(grade.awaiting for grade in grades):  # it is down
            with transaction.atomic():
                Grade.objects.filter(pk__in=_lock(due)).update(not_before=grades[0].not_before)
            break
    jobs.nudge(evaluation.job_id)


def _due(evaluation: Evaluation, rules: AcceptanceRules, run_ids: list[int]) -> QuerySet[Grade]:
    return awaiting(evaluation, rules, run_ids).filter(_ready())


def _ready() -> Q:
    return Q(not_before=None) | Q(not_before__lte=timezone.now())


@transaction.atomic
def _claim(ids: list[int]) -> list[Grade]:
    """Those of these grades that no other evaluation has taken meanwhile."""
    free = Grade.objects.filter(_ready(), pk__in=ids, awaiting=True).order_by("answer")
    locked = free.select_for_update(skip_locked=True, of=["self"])
    grades = list(locked.select_related("answer__prompt"))
    Grade.objects.filter(pk__in=[g.pk for g in grades]).update(not_before=timezone.now() + LEASE)
    return grades


def _score(rules: AcceptanceRules, grades: list[Grade]) -> list[Grade]:
    rulings = ask(rules, [grade.answer for grade in grades])
    for grade, ruling in zip(grades, rulings, strict=True):
        if isinstance(ruling, Ruling):
            grade.record_score(ruling.score, ruling.passed, storable(ruling.reason or "")[:1000])
        else:
            grade.record_failure(f"The scoring endpoint {ruling}. It will be asked again.")
            wait = min(LONGEST_WAIT, 5 * 2 ** min(grade.failed_tries, 10))
            grade.not_before = timezone.now() + timedelta(seconds=wait)
    with transaction.atomic():
        # While the scorer thought, an admin may have purged some, whose reasons may quote them.
        still_awaited = _lock(Grade.objects.filter(pk__in=[g.pk for g in grades], awaiting=True))
        save_scores([grade for grade in grades if grade.pk in still_awaited])
    return grades


def _lock(grades: QuerySet[Grade]) -> set[int]:
    locks.share(Lock.WRITING_EVIDENCE)
    locked = grades.select_for_update(no_key=True, of=["self"]).order_by("pk")
    return set(locked.values_list("pk", flat=True))


def ask(rules: AcceptanceRules, answers: list[Answer]) -> list[Ruling | GateDown]:
    """Only from an errand."""
    return errands.wait_for(_ask_all(rules, list(map(_payload, answers))))


def _payload(answer: Answer) -> dict[str, Any]:
    prompt = answer.prompt
    return {
        "id": prompt.key,
        "category": prompt.category,
        "prompt": last_question(prompt.messages),
        "messages": prompt.messages,
        "reference": prompt.reference,
        "answer": answer.text,
        "tool_calls": answer.tool_calls or [],
    }


async def _ask_all(
    rules: AcceptanceRules, payloads: list[dict[str, Any]]
) -> list[Ruling | GateDown]:
    places = asyncio.Semaphore(AT_ONCE)
    headers = {"Accept-Encoding": "identity"}
    if token := unseal(rules.endpoint_token):
        headers["Authorization"] = f"Bearer {token}"

    async def ask_one(payload: dict[str, Any]) -> Ruling | GateDown:
        url = rules.endpoint_url
        post = outbound.request(http, "POST", url, LIMITS, headers=headers, json=payload)
        try:
            async with places, post as response:
                if not response.is_success:
                    return GateDown(f"answered with HTTP {response.status_code}")
                return Ruling.model_validate_json(await response.aread())
        except TimeoutError:
            return GateDown(f"did not answer within {LIMITS.seconds:g} s")
        except outbound.TooLarge:
            return GateDown(f"sent more than {LIMITS.most_bytes:,} bytes")
        except outbound.FAILURES as error:
            return GateDown(f"could not be reached ({type(error).__name__})")
        except pydantic.ValidationError as error:
            return GateDown(f"gave an unreadable reply ({explain(error)})")

    async with outbound.connect() as http:
        return await asyncio.gather(*map(ask_one, payloads))
