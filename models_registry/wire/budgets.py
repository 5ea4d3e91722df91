"""Reading, from a refusal, the largest completion budget that would be accepted."""

import re
from typing import NamedTuple

from models_registry.wire.types import Outcome

N = r"(\d{1,9})(?!\d)"
BUDGET = re.compile(r"max_?(new_|completion_|output_?)?tokens|maximum tokens")
TOO_HIGH = re.compile(r"too (large|high|big)|exceed|greater than (?!or equal)|less than|at most|<=")
CONTEXT = re.compile(
    rf"context length (?:is|of) (?:only )?{N}|context limit: \d+ \+ \d+ > {N}"
    rf"|tokens \+ .?max_new_tokens.? must be <= {N}"
)
PROMPT = re.compile(
    rf"{N} (?:in the messages|in your prompt|of text input|input tokens|.inputs. tokens"
    rf"|tokens from the input)|context limit: {N}"
)
BOUND = re.compile("at least|upper bound")  # vLLM stops counting once a prompt does not fit
PER_MINUTE = re.compile(rf"request too large.*limit {N}, requested {N}")
RANGE_END = re.compile(rf"to {N} \(exclusive\)")
LEAST_CAP = 64  # smaller numbers in a message are not budgets
HALVED_FLOOR = 1024


class Fit(NamedTuple):
    """A budget with which to send the call again."""

    tokens: int
    is_cap: bool = False  # the model's own, and not just what this prompt leaves
    otherwise: Outcome = Outcome.CONTEXT_OVERFLOW  # when no budget fits


def fitting(status: int, message: str, sent: int) -> Fit | None:
    """None unless a smaller budget than the one `sent` is called for."""
    lowered = re.sub(r"(?<=\d),(?=\d{3})", "", message.lower())
    if minute := PER_MINUTE.search(lowered):
        # No wait helps a request that is larger than a whole minute's allowance.
        excess = int(minute[2]) - int(minute[1])
        return Fit(sent - excess, otherwise=Outcome.ERROR) if excess > 0 else None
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
