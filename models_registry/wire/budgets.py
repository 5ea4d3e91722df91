"""Reading from a refusal what is wrong with the completion budget, and which one would do.

The call is sent again with the limit that the error names, or else with half. OpenAI and Azure
count the whole budget against an account's tokens a minute. A request over that whole limit gets a
budget that fits, but never less than 4,096 tokens.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from models_registry.wire.types import Outcome, Target

N = r"(\d{1,9})(?!\d)"
BUDGET = re.compile(r"max_?(new_|completion_|output_?)?tokens|maximum tokens")
TOO_HIGH = re.compile(
    r"too (large|high|big)|exceed|(?<!must be )greater than (?!or equal)|less than|at most|<="
)
CONTEXT = re.compile(
    rf"context length (?:is|of) (?:only )?{N}|context limit: \d+ \+ \d+ > {N}"
    rf"|tokens \+ .?max_new_tokens.? must be <= {N}"
)
PROMPT = re.compile(
    rf"{N} (?:in the messages|in your prompt|of text input|input tokens|.inputs. tokens"
    rf"|tokens from the input)|context limit: {N}"
)
BOUND = re.compile("at least|upper bound")  # vLLM stops counting once a prompt does not fit
TOKEN_RATE = re.compile(r"tokens?[ _-](per|a)[ _-]min|\btpm\b|token rate limit")
LIMIT = re.compile(rf"limit(?: of|:)? {N}")
REQUESTED = re.compile(rf"requested:? {N}")
RANGE_END = re.compile(rf"to {N} \(exclusive\)")
LEAST_CAP = 64  # smaller numbers in a message are not budgets
HALVED_FLOOR = 1024
# To fit an account's limit, a budget is not cut below this: the model would be blamed for
# answers that it had no room to give.
ACCOUNT_FLOOR = 4096
FEW_CALLS_A_MINUTE = 20
LARGE_BUDGET = 8192
# These count a call's whole budget against the tokens a minute, as OpenAI and Azure do.
KINDS_THAT_COUNT_BUDGETS = ("openai", "openai-responses")


class Fit(NamedTuple):
    """A budget with which to send the call again."""

    tokens: int
    is_cap: bool = False  # the model's own, and not just what this prompt leaves
    otherwise: Outcome = Outcome.CONTEXT_OVERFLOW  # when no budget fits


def fitting(status: int, message: str, sent: int) -> Fit | None:
    """None unless a smaller budget than the one `sent` is called for."""
    lowered = _plain(message)
    limit, requested = LIMIT.search(lowered), REQUESTED.search(lowered)
    if "request too large" in lowered and limit and requested:
        # No wait helps a request that is larger than a whole minute's allowance.
        left = sent - (int(requested[1]) - int(limit[1]))
        if left < sent:
            return Fit(left if left >= ACCOUNT_FLOOR else 0, otherwise=Outcome.ERROR)
    if TOKEN_RATE.search(lowered):
        return None
    if status == 429 or status >= 500:
        return None
    if context := CONTEXT.search(lowered):
        return _room_left_by_prompt(lowered, _number(context), sent)
    if not BUDGET.search(lowered):
        return None
    if end := RANGE_END.search(lowered):
        return Fit(int(end[1]) - 1, is_cap=True) if 1 < int(end[1]) <= sent else None
    if not TOO_HIGH.search(lowered) and not re.search(r"range|maximum|between|limit", lowered):
        return None
    figures = map(int, re.findall(rf"(?<![\w.-]){N}(?![\w-])", lowered))
    if caps := [figure for figure in figures if LEAST_CAP <= figure < sent]:
        return Fit(max(caps), is_cap="context" not in lowered or len(set(caps)) == 1)
    return Fit(sent // 2, is_cap=True) if TOO_HIGH.search(lowered) and sent > HALVED_FLOOR else None


class TokenRate(NamedTuple):
    """An account's limit on tokens a minute, which the completion budget is using up."""

    limit: int | None
    advice: str


def token_rate(message: str, headers: Mapping[str, str], target: Target) -> TokenRate | None:
    """None unless the error is about tokens a minute, and the budget is much of the reason."""
    lowered, budget = _plain(message), target.max_tokens
    if not TOKEN_RATE.search(lowered):
        return None
    stated = LIMIT.search(lowered) or re.fullmatch(N, headers.get("x-ratelimit-limit-tokens", ""))
    limit = int(stated[1]) if stated else None
    requested = REQUESTED.search(lowered)
    counted = int(requested[1]) >= budget if requested else target.kind in KINDS_THAT_COUNT_BUDGETS
    if counted and crowds_out_calls(budget, limit):
        return TokenRate(limit, token_rate_advice(budget, limit))
    return None


def crowds_out_calls(budget: int, tokens_per_minute: int | None) -> bool:
    """Whether the budget leaves room for few calls a minute, or may where the limit is unknown."""
    if tokens_per_minute is None:
        return budget >= LARGE_BUDGET
    return budget * FEW_CALLS_A_MINUTE > tokens_per_minute


def token_rate_advice(budget: int, tokens_per_minute: int | None) -> str:
    limit = f"of {tokens_per_minute:,}" if tokens_per_minute else "on"
    return (
        f"Each call's whole completion budget, {budget:,} tokens, counts against the account's"
        f" limit {limit} tokens a minute, however short the answer. Lower the model's max_tokens to"
        " what its answers need, or have the limit raised."
    )


def _plain(message: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3})", "", message.lower())


def _room_left_by_prompt(lowered: str, context: int, sent: int) -> Fit | None:
    prompt = PROMPT.search(lowered)
    if prompt and not BOUND.search(lowered):
        room = context - _number(prompt)
        return Fit(room) if room < sent else None
    # The prompt's size is not told, so the budget is at fault only if it is named.
    named = prompt or BUDGET.search(lowered) or f"{sent} output tokens" in lowered
    return Fit(min(sent, context) // 2) if named and sent > HALVED_FLOOR else None


def _number(match: re.Match[str]) -> int:
    return int(next(group for group in match.groups() if group))
