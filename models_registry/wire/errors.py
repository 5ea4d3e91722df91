"""What a provider's error means for the call: by its body first, and its status second."""

import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

from models_registry.wire import budgets
from models_registry.wire.prompt_needs import LACK_OF, TOOLS
from models_registry.wire.secrets import without_secrets
from models_registry.wire.text import storable
from models_registry.wire.types import REJECTED, Fault, Outcome, Reply, Target

LONGEST_DETAIL = 400
LONGEST_READ = 8000
SHORTEST_WAIT = 0.05
DENIED = "Access was denied."
UNEXPLAINED = "The provider rejected this prompt, which has"

NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|usage_limit_exceeded"
    r"|billing_error|budget_exceeded|credit balance|credits are depleted|api usage limits"
    r"|can only afford"
    r"|all available credits|insufficient (balance|credits)|\"quotaid\": \"[^\"]*perday"
)
BAD_KEY = re.compile(
    r"invalid_api_key|api_key_invalid|authentication_error|api key not valid|incorrect api key"
    r"|no connected db"  # LiteLLM with a master key alone, on being given another
)
NO_MODEL = re.compile(
    r"model_not_found|model_decommissioned|deploymentnotfound|invalid[ _]model|unknown[ _]model"
    r"|not a valid model|model not exist|model\b.{0,200}(does not exist|not found)"
)
BAD_SETTING = re.compile(
    r"(unsupported|unrecognized|unknown|not support|deprecated|not permitted).{0,80}"
    r"(temperature|reasoning|thinking|effort|stream)"
    r"|(temperature|reasoning|thinking|effort|stream).{0,80}"
    r"(unsupported|not (supported|permitted|enabled)|deprecated|must be(?! passed)|may only be"
    r"|is mandatory|range:)|only works in thinking mode"
)
# `invalid_prompt` is a flagged prompt at OpenAI, and a malformed one as OpenRouter's `error_type`.
FILTERED = re.compile(
    r"content_filter|policy_violation|bio_policy|was flagged|request blocked:"
    r'|"error_type": "refusal"|(?<!"error_type": ")invalid_prompt'
)
# At llama.cpp, "context size has been exceeded" ends all the calls that share its memory.
OVERFLOW = re.compile(
    r"context_length_exceeded|maximum (context|prompt) length|prompt is too long"
    r"|input token count|request_too_large|input (is )?too long"
    r"|context[ _](size(?! has been exceeded)|window|limit)"
    r"|reduce the length|longer than the (maximum model|model's context) length"
    r"|larger context length|maximum input length"
)
TOOLS_OFF = re.compile(r"requires --(enable-auto-tool-choice|jinja)")  # vLLM, llama.cpp
RATE_LIMIT = re.compile(r"rate_limit|resource_exhausted|\"code\": \"?429")
# A 503 that means too many calls at once, as when Ollama's queue is full.
BUSY = re.compile(r"pending requests|too many (\w+ )?requests|queue is full|concurren(t|cy)")
NOT_FOR_THIS_PROMPT = re.compile(r"support (image|tool)|image_not_found")  # OpenRouter's 404s
# Where an error quotes the prompt or the answer, whose words say nothing of the provider.
QUOTING = ("input", "flagged_input", "failed_generation")


def failure(fault: Fault | None, detail: str, target: Target) -> Reply:
    detail = without_secrets(detail, target)
    detail = " ".join(storable(detail[:LONGEST_READ]).split())
    if len(detail) > LONGEST_DETAIL:
        detail = detail[: LONGEST_DETAIL - 1] + "…"
    return Reply(Outcome.ERROR, fault=fault, detail=detail)


def classify(
    status: int, headers: Mapping[str, str], body: Any, target: Target, needs: Sequence[str] = ()
) -> Reply:
    """`body` is parsed JSON or plain text. Status 200 stands for an error inside a stream.

    `needs` says whether the prompt has images or tools.
    """
    try:
        body = json.loads(json.dumps(body), object_hook=_without_quotations)
        body_text = json.dumps(body, ensure_ascii=False)[:LONGEST_READ].lower()
    except RecursionError:
        body = body_text = ""
    message = message_in(body)
    detail = f"{'Error in the stream' if status == 200 else f'HTTP {status}'}: {message}"
    detail = detail.removesuffix(": ")
    wait = retry_after(headers, body_text)
    if lacked := _named_lack(status, body_text, message, target, needs):
        return _rejection(f"The model does not take {lacked}. {detail}", target)
    if advice := _needs_admin(status, body_text, wait, target):
        refusal = failure(Fault.NEEDS_ADMIN, f"{advice} {detail}", target)
        return replace(refusal, access_denied=advice == DENIED)
    final = _with_token_rate(failure(None, detail, target), message, headers, target)
    if fit := budgets.fitting(status, message[:LONGEST_READ], target.max_tokens):
        unfit = replace(final, outcome=Outcome.ERROR if fit.is_cap else fit.otherwise)
        again = replace(
            unfit, fault=Fault.BUDGET_TOO_HIGH, budget=fit.tokens, budget_is_cap=fit.is_cap
        )
        return again if fit.tokens > 0 else unfit
    in_words = {200: RATE_LIMIT, 503: BUSY}.get(status)
    if status in (402, 429) or (in_words and in_words.search(body_text)):
        return replace(final, fault=Fault.RATE_LIMITED, retry_after=wait)
    if status == 503 and "loading model" in body_text:
        return replace(final, fault=Fault.UNREACHABLE)
    if status == 413 or OVERFLOW.search(body_text):
        return replace(final, outcome=Outcome.CONTEXT_OVERFLOW)
    if status < 500 and FILTERED.search(body_text):
        return replace(final, outcome=Outcome.REFUSED)
    usual = status in (200, 408, 409) or status >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), usual):
        return replace(final, fault=Fault.TRANSIENT, retry_after=wait)
    unconfirmed = " and ".join(ability for ability in needs if ability in target.unconfirmed)
    rejected = unconfirmed and not usual
    return _rejection(f"{UNEXPLAINED} {unconfirmed}. {detail}", target) if rejected else final


def _with_token_rate(
    reply: Reply, message: str, headers: Mapping[str, str], target: Target
) -> Reply:
    """With the cause and the remedy, if the budget is using up the account's tokens a minute."""
    rate = budgets.token_rate(message[:LONGEST_READ], headers, target)
    if rate is None:
        return reply
    return replace(reply, detail=f"{rate.advice} {reply.detail}", tokens_per_minute=rate.limit)


def _named_lack(
    status: int, body_text: str, message: str, target: Target, needs: Sequence[str]
) -> str:
    """Which of the prompt's needs the provider says that it can't meet, if any."""
    if status in (401, 402, 429) or NO_CREDIT.search(body_text):
        return ""
    if TOOLS in needs and TOOLS_OFF.search(body_text):
        return TOOLS if TOOLS in target.unconfirmed else ""  # else an admin is asked to mend it
    words = message[:LONGEST_READ].lower()
    return next((ability for ability in needs if LACK_OF[ability].search(words)), "")


def _rejection(detail: str, target: Target) -> Reply:
    return replace(failure(None, detail, target), finish_reason=REJECTED)


def _needs_admin(status: int, body_text: str, wait: float | None, target: Target) -> str:
    """What is wrong, if every call is going to fail until someone puts it right."""
    monthly_cap = status == 429 and target.kind == "anthropic" and "month" in body_text
    if NO_CREDIT.search(body_text) or (wait is None and (status == 402 or monthly_cap)):
        return "The account is out of credit or over its quota."
    if TOOLS_OFF.search(body_text):
        return "The server was started without tool calling."
    if status >= 500 or status == 429:
        return ""
    if status == 401 or BAD_KEY.search(body_text):
        return "The API key was not accepted." if target.api_key else "It needs an API key."
    if NO_MODEL.search(body_text):
        return "The model is not known there."
    if status in (403, 407, 412) and not FILTERED.search(body_text):  # 412: suspended at Fireworks
        return DENIED
    if 300 <= status < 400:
        return "The address redirects elsewhere. Check the base URL."
    if status in (404, 405) and not NOT_FOR_THIS_PROMPT.search(body_text):
        return "Nothing was found there. Check the model's name and the base URL."
    if status in (400, 422) and BAD_SETTING.search(body_text):
        return "The model does not take one of its settings."
    return ""


def _without_quotations(fields: dict[str, Any]) -> dict[str, Any]:
    """Without quotations, and with the error that OpenRouter passes on as `raw` text opened."""
    with suppress(KeyError, TypeError, ValueError):
        fields["raw"] = json.loads(fields["raw"], object_hook=_without_quotations)
    return {name: value for name, value in fields.items() if name not in QUOTING}


def message_in(body: Any) -> str:
    while True:
        match body:
            case str():
                return "a web page" if body.lstrip().startswith("<") else body
            case None:
                return ""
            case [inner, *_] | {"error": dict() as inner} | {"metadata": {"raw": inner}}:
                body = inner
            case {"loc": [*path], "msg": problem}:
                return f"{'.'.join(map(str, path))}: {problem}"
            case {"message": inner} | {"error": inner} | {"detail": inner} | {"msg": inner}:
                body = inner
            case _:
                return json.dumps(body)


def retry_after(headers: Mapping[str, str], body_text: str = "") -> float | None:
    asked = headers.get("retry-after", "")
    in_body = re.search(r'"retrydelay": "([\d.]+)s"', body_text)
    readings = (
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(asked),
        lambda: parsedate_to_datetime(asked).timestamp() - time.time(),
        lambda: float(in_body[1] if in_body else ""),
    )
    for read in readings:
        with suppress(ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, SHORTEST_WAIT)
    return None
