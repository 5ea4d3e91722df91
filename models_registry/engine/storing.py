"""Storing a batch of attempts: each one's reply or retry, and the tokens that it used."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import orjson
from django.db import connection

from models_registry import jobs
from models_registry.engine import caps, doubts, lanes, throttle, timeouts, versions
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.models import Arm, Call, Driver, Lane
from models_registry.prices import prompt_size
from models_registry.wire.types import REJECTED, Fault, Outcome, Reply, Usage

BILLED = (
    "input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "cost_usd",
    "calls_with_cost", "calls_without_cost",
)  # fmt: skip
OVER_ALL_ATTEMPTS = (*BILLED, "estimated", "first_attempt_failed")
NO_TOKENS = vars(Usage())
NO_CONTENT = {"text": "", "tool_calls": None, "sources": None, "steps": None}
REPLACED = (
    "outcome", "text", "tool_calls", "provider_state", "finish_reason", "detail", "ttft_ms",
    "total_ms", "timed_out", "model_version", "fingerprint", "finished_at", "not_before",
    "attempts",
)  # fmt: skip

# The first outcome is kept, even from a driver whose lease has lapsed, since it is paid for.
STORE = f"""
UPDATE models_registry_call c SET driver_id = NULL, reserved_usd = 0,
    estimated = c.estimated OR r.estimated, budget = coalesce(r.budget, c.budget),
    prompt_tokens = greatest(c.prompt_tokens, r.prompt_tokens),
    shared_tokens = greatest(c.shared_tokens, r.shared_tokens),
    doubted_at = CASE WHEN r.outcome = '' THEN coalesce(r.doubted_at, c.doubted_at) END,
    doubted_outcome = coalesce(r.doubted_outcome, ''),
    first_attempt_failed = coalesce(c.first_attempt_failed, r.first_attempt_failed),
    first_error = CASE WHEN c.first_attempt_failed IS NULL AND r.first_attempt_failed
        THEN r.detail ELSE c.first_error END,
    rate_limits = coalesce(r.rate_limits, c.rate_limits), cut_at = coalesce(r.cut_at, c.cut_at),
    {", ".join(f"{name} = c.{name} + r.{name}" for name in BILLED)},
    {", ".join(f"{name} = r.{name}" for name in REPLACED)}
FROM json_populate_recordset(NULL::models_registry_call, %(rows)s) r
WHERE c.id = ANY (%(ids)s) AND c.id = r.id AND c.outcome = ''
  AND (r.outcome <> '' OR c.driver_id = %(driver)s)
RETURNING c.id, {", ".join(f"c.{name}" for name in OVER_ALL_ATTEMPTS)}
"""

SUMMED = (*BILLED, "calls", "failures")
BILL = f"""
INSERT INTO models_registry_spend AS s
    (job_id, arm_id, purpose, prompt_size, day, estimated, dearest_call_usd, {", ".join(SUMMED)})
SELECT job_id, arm_id, purpose, prompt_size, %(day)s, bool_or(estimated), max(cost_usd),
    {", ".join(f"sum({name})" for name in SUMMED)}
FROM json_populate_recordset(NULL::models_registry_spend, %(rows)s)
GROUP BY job_id, arm_id, purpose, prompt_size
ON CONFLICT (job_id, arm_id, purpose, day, prompt_size) DO UPDATE SET
    estimated = s.estimated OR excluded.estimated,
    dearest_call_usd = greatest(s.dearest_call_usd, excluded.dearest_call_usd),
    {", ".join(f"{name} = s.{name} + excluded.{name}" for name in SUMMED)}
"""


# Waiting for the provider, an admin or Unseat itself is no attempt of the model's.
EXCUSED = (Fault.RATE_LIMITED, Fault.UNREACHABLE, Fault.NEEDS_ADMIN, Fault.STALLED)


def store(driver: Driver, finished: list[FinishedAttempt], now: datetime) -> None:
    if not finished:
        return
    by_lane = lanes.group((call, doubts.with_denial_in_doubt(reply)) for call, reply in finished)
    for lane, attempts in by_lane.items():
        _settle_doubts(lane, attempts, now)
    _store_attempts(driver, by_lane, now)
    _note_limits(finished, now)
    failures = {lane: lanes.learn(lane, attempts, now) for lane, attempts in by_lane.items()}
    for lane, failure in failures.items():
        if failure:
            lanes.stop_if_hopeless(lane, failure, now)
    for lane, attempts in by_lane.items():
        if _needs_no_health_check(lane, attempts):
            _count_failures(lane, now, now)
    versions.note(finished, now)


def _settle_doubts(lane: Lane, finished: list[FinishedAttempt], now: datetime) -> None:
    """Forgive or count the lane's earlier failures, by what these replies show."""
    if cut := [c.call_id for c, reply in finished if timeouts.was_cut_while_thinking(c, reply)]:
        Call.objects.filter(pk__in=cut).update(doubted_at=now)  # even if it was counted already
        jobs.forgive(Call.objects.filter(pk__in=cut))
    answer_sent_at = lanes.note_answers(lane, finished)
    if answer_sent_at and lane.has_doubts:
        _count_failures(lane, answer_sent_at, now)


def _needs_no_health_check(lane: Lane, finished: list[FinishedAttempt]) -> bool:
    """Whether an application has only failed calls left, and too few in a row for an outage.

    A model would be sent a health check now. An application is spared that call's side effects.
    """
    if not finished[0][0].target.is_application or lane.one_at_a_time:
        return False
    has_failures = lane.has_doubts or any(doubts.is_doubtful(reply) for _, reply in finished)
    is_working = lane.has_answered and has_failures
    return is_working and not lane.open_calls().filter(doubted_outcome="").exists()


def _count_failures(lane: Lane, until: datetime, now: datetime) -> None:
    """Count as the arm's own those that are in doubt, up to that moment."""
    to_deliver, bills = defaultdict(list), []
    for reply in doubts.confirm(lane.open_calls(), until, now):
        purpose = reply.pop("purpose")
        bills.append(_bill(lane, purpose, reply["outcome"], Usage()))
        if deliver := jobs.PURPOSES[purpose].deliver:
            to_deliver[deliver].append(reply)
    _add_to_spend(bills, now)
    for deliver, replies in to_deliver.items():
        deliver(replies)


def _store_attempts(
    driver: Driver, by_lane: dict[Lane, list[FinishedAttempt]], now: datetime
) -> None:
    rows, bills = [], []
    to_deliver: dict[jobs.Delivery, dict[int, dict[str, Any]]] = defaultdict(dict)
    for lane, finished in by_lane.items():
        for call, reply in finished:
            row = _next_state(lane, call, reply, now)
            bills.append(_bill(lane, call.purpose, row["outcome"], reply.usage))
            if row["outcome"] and (deliver := jobs.PURPOSES[call.purpose].deliver):
                to_deliver[deliver][call.call_id] = row
                row = row | NO_CONTENT
            rows.append({"id": call.call_id, **_prompt_lengths(call, reply), **row})
    with connection.cursor() as cursor:
        ids = [row["id"] for row in rows]
        cursor.execute(
            STORE, {"rows": orjson.dumps(rows).decode(), "ids": ids, "driver": driver.pk}
        )
        totals = {
            pk: dict(zip(OVER_ALL_ATTEMPTS, rest, strict=True)) for pk, *rest in cursor.fetchall()
        }
    _add_to_spend(bills, now)
    for deliver, replies in to_deliver.items():
        deliver(
            [{"call_id": pk, **row, **totals[pk]} for pk, row in replies.items() if pk in totals]
        )


def _prompt_lengths(call: LeasedCall, reply: Reply) -> dict[str, int]:
    tokens, shared = reply.usage.prompt_tokens, call.request.shared_prefix
    return {"prompt_tokens": tokens, "shared_tokens": round(tokens * shared.share) if shared else 0}


def _bill(lane: Lane, purpose: str, outcome: str, used: Usage) -> dict[str, Any]:
    return {
        "job_id": lane.job_id,
        "arm_id": lane.arm_id,
        "purpose": purpose,
        "calls": int(outcome != ""),
        "failures": int(outcome not in ("", "ok")),
        "prompt_size": prompt_size(used.prompt_tokens),
        **vars(used.as_billed()),
    }


def _add_to_spend(bills: list[dict[str, Any]], now: datetime) -> None:
    if bills:
        with connection.cursor() as cursor:
            cursor.execute(BILL, {"rows": orjson.dumps(bills).decode(), "day": now.date()})


def _note_limits(finished: list[FinishedAttempt], now: datetime) -> None:
    """Slow the providers that asked for it, and keep what errors have told of an arm's limits."""
    by_provider = defaultdict(list)
    limits: dict[int, dict[str, int | None]] = defaultdict(dict)
    for call, reply in finished:
        limited = reply.fault is Fault.RATE_LIMITED
        if throttle.speaks_for_provider(call) if limited else call.provider_is_slowed:
            by_provider[call.provider_id].append(reply)
        if reply.budget_is_cap:
            limits[call.arm_id]["budget_cap"] = reply.budget
        if reply.tokens_per_minute:
            limits[call.arm_id]["tokens_per_minute"] = reply.tokens_per_minute
    for provider in throttle.with_throttles(by_provider):
        throttle.learn(provider, provider.throttle, by_provider[provider.pk], now)
    for arm_id, found in limits.items():
        Arm.objects.filter(pk=arm_id).update(**found)


def _next_state(lane: Lane, call: LeasedCall, reply: Reply, now: datetime) -> dict[str, Any]:
    """The call's columns after this attempt. Without an outcome, it stays in the queue."""
    row: dict[str, Any] = {
        "outcome": "",
        "text": "",
        "finish_reason": reply.finish_reason,
        "detail": reply.detail,
        "timed_out": False,
        "model_version": reply.model_version,
        "fingerprint": reply.fingerprint,
        "attempts": call.attempts,
    }
    if caps.was_cut_short(call, reply) and call.purpose != jobs.HEALTH_CHECK:
        return row | NO_TOKENS | {"cut_at": call.target.max_tokens}  # the job pays, not the answer
    doubtful = doubts.is_doubtful(reply) and call.purpose != jobs.HEALTH_CHECK
    if reply.fault is Fault.RATE_LIMITED:
        row["rate_limits"] = call.rate_limits + 1
        row["not_before"] = throttle.step_aside(call, reply, now)
    if reply.fault in EXCUSED or (doubtful and lanes.was_down_for(lane, call)):
        return row | NO_TOKENS
    attempts, allowed = call.attempts + 1, jobs.PURPOSES[call.purpose].attempts
    row |= vars(reply.usage)
    row |= {
        "attempts": attempts,
        "first_attempt_failed": _arm_failed(reply),
        "timed_out": reply.timed_out,
        "total_ms": reply.total_ms,
        "doubted_at": now if doubtful else None,
    }
    if reply.fault is Fault.BUDGET_TOO_HIGH and (attempts <= allowed or call.arm_is_down):
        return row | {"budget": reply.budget}
    if reply.fault is Fault.TRANSIENT and attempts < min(allowed, reply.most_attempts or allowed):
        return row | {"not_before": now + throttle.wait(attempts, reply.retry_after)}
    if doubtful and doubts.is_free_refusal(reply) and attempts < doubts.REFUSALS_TO_COUNT:
        if row["first_attempt_failed"]:  # it is an error only if it is refused every time
            row["first_attempt_failed"] = None
        return row | {"not_before": now + throttle.wait(attempts, None)}
    row["budget"] = call.full_budget or call.target.max_tokens
    if doubtful:
        return row | {"doubted_outcome": reply.outcome.value}
    return row | {
        "outcome": reply.outcome.value,
        "text": reply.text,
        "tool_calls": reply.tool_calls or None,
        "sources": reply.sources,
        "steps": reply.steps,
        "provider_state": reply.provider_state,
        "ttft_ms": reply.ttft_ms,
        "finished_at": now,
    }


def _arm_failed(reply: Reply) -> bool | None:
    """Whether the attempt ended in an error, or None if it says nothing about the arm."""
    if reply.fault not in (None, Fault.TRANSIENT) or reply.rate_limited_midway:
        return None
    return reply.outcome is Outcome.ERROR and reply.finish_reason != REJECTED
