"""Storing a batch of attempts: each one's reply or retry, and the tokens that it used."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from typing import Any

import orjson
from django.db import connection

from models_registry import jobs
from models_registry.engine import failures, throttle, versions
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.models import Driver
from models_registry.prices import prompt_size
from models_registry.wire.types import REJECTED, Fault, Outcome, Reply

TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
OVER_ALL_ATTEMPTS = (*TOKENS, "estimated", "first_attempt_failed")
NO_CONTENT = {"text": "", "tool_calls": None}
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
    first_attempt_failed = coalesce(c.first_attempt_failed, r.first_attempt_failed),
    {", ".join(f"{name} = c.{name} + r.{name}" for name in TOKENS)},
    {", ".join(f"{name} = r.{name}" for name in REPLACED)}
FROM json_populate_recordset(NULL::models_registry_call, %(rows)s) r
WHERE c.id = ANY (%(ids)s) AND c.id = r.id AND c.outcome = ''
  AND (r.outcome <> '' OR c.driver_id = %(driver)s)
RETURNING c.id, {", ".join(f"c.{name}" for name in OVER_ALL_ATTEMPTS)}
"""

SUMMED = (*TOKENS, "calls", "failures")
BILL = f"""
INSERT INTO models_registry_spend AS s
    (job_id, arm_id, purpose, prompt_size, day, estimated, {", ".join(SUMMED)})
SELECT job_id, arm_id, purpose, prompt_size, %(day)s, bool_or(estimated),
    {", ".join(f"sum({name})" for name in SUMMED)}
FROM json_populate_recordset(NULL::models_registry_spend, %(rows)s)
GROUP BY job_id, arm_id, purpose, prompt_size
ON CONFLICT (job_id, arm_id, purpose, day, prompt_size) DO UPDATE SET
    estimated = s.estimated OR excluded.estimated,
    {", ".join(f"{name} = s.{name} + excluded.{name}" for name in SUMMED)}
"""


def store(driver: Driver, finished: list[FinishedAttempt], now: datetime) -> None:
    if not finished:
        return
    rows, bills = [], []
    to_deliver: dict[jobs.Delivery, dict[int, dict[str, Any]]] = defaultdict(dict)
    arm_is_down = cache(partial(failures.arm_is_down, now=now))
    for call, reply in finished:
        row = _next_state(call, reply, now, arm_is_down)
        used = vars(reply.usage)
        if row["outcome"] and (deliver := jobs.PURPOSES[call.purpose].deliver):
            to_deliver[deliver][call.call_id] = row
            row = row | NO_CONTENT
        rows.append({"id": call.call_id, **used, **_prompt_lengths(call, reply), **row})
        bills.append(
            {
                "job_id": call.job_id,
                "arm_id": call.arm_id,
                "purpose": call.purpose,
                "prompt_size": prompt_size(reply.usage.prompt_tokens),
                "calls": int(row["outcome"] != ""),
                "failures": int(row["outcome"] not in ("", "ok")),
                **used,
            }
        )
    with connection.cursor() as cursor:
        ids = [call.call_id for call, _ in finished]
        cursor.execute(
            STORE, {"rows": orjson.dumps(rows).decode(), "ids": ids, "driver": driver.pk}
        )
        totals = {
            pk: dict(zip(OVER_ALL_ATTEMPTS, rest, strict=True)) for pk, *rest in cursor.fetchall()
        }
        cursor.execute(BILL, {"rows": orjson.dumps(bills).decode(), "day": now.date()})
    for deliver, replies in to_deliver.items():
        deliver(
            [{"call_id": pk, **row, **totals[pk]} for pk, row in replies.items() if pk in totals]
        )
    failures.learn(finished, now)
    versions.note(finished, now)


def _prompt_lengths(call: LeasedCall, reply: Reply) -> dict[str, int]:
    tokens, shared = reply.usage.prompt_tokens, call.request.shared_prefix
    return {"prompt_tokens": tokens, "shared_tokens": round(tokens * shared.share) if shared else 0}


def _next_state(
    call: LeasedCall, reply: Reply, now: datetime, arm_is_down: Callable[[int, int, str], bool]
) -> dict[str, Any]:
    """The call's columns after this attempt. Without an outcome, it is queued again."""
    # Waiting for the provider or for an admin is no attempt of the model's.
    excused = reply.fault in (*throttle.PROVIDER_FAULTS, Fault.NEEDS_ADMIN)
    attempts = call.attempts + (not excused)
    row: dict[str, Any] = {
        "outcome": "",
        "text": "",
        "finish_reason": reply.finish_reason,
        "detail": reply.detail,
        "timed_out": reply.timed_out,
        "model_version": reply.model_version,
        "fingerprint": reply.fingerprint,
        "attempts": attempts,
        "first_attempt_failed": _arm_failed(reply),
    }
    allowed = jobs.PURPOSES[call.purpose].attempts
    if excused:
        return row
    if reply.fault is Fault.BUDGET_TOO_HIGH and attempts <= allowed:
        return row | {"budget": reply.budget}
    if reply.fault is Fault.TRANSIENT and attempts < allowed:
        return row | {"not_before": now + throttle.wait(attempts, reply.retry_after)}
    retried = reply.fault is Fault.TRANSIENT and allowed > 1
    if retried and arm_is_down(call.job_id, call.arm_id, call.purpose):
        wait = throttle.wait(attempts, reply.retry_after)
        return row | {"attempts": call.attempts, "not_before": now + wait}
    return row | {
        "outcome": reply.outcome.value,
        "text": reply.text,
        "tool_calls": reply.tool_calls or None,
        "provider_state": reply.provider_state,
        "ttft_ms": reply.ttft_ms,
        "total_ms": reply.total_ms,
        "budget": call.target.max_tokens,
        "finished_at": now,
    }


def _arm_failed(reply: Reply) -> bool | None:
    """Whether the attempt ended in an error, or None if it says nothing about the arm."""
    if reply.fault not in (None, Fault.TRANSIENT) or reply.rate_limited_midway:
        return None
    return reply.outcome is Outcome.ERROR and reply.finish_reason != REJECTED
