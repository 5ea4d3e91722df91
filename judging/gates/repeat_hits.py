"""Cache hits that an answer got only because Unseat sent its prompt more than once."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from django.db.models import QuerySet

from models_registry.wire.types import Usage
from reviews.models import Answer

TOKENS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")
SLACK = 0.02  # of a prompt. Caches count in blocks, and the shared prefix is only estimated


class Repeat(NamedTuple):
    answer_id: int
    used: Usage
    billed_attempts: float
    shared_tokens: int


def usage_without_repeat_hits(answers: QuerySet[Answer]) -> dict[int, Usage]:
    """By answer id, for those that had such hits: what it would have used, were it the first.

    An answer keeps as many hits as the coldest answer to its prompt had. If that one missed
    altogether, it keeps those of the prefix that other prompts share.
    """
    corrected = {}
    for repeats in _by_prompt(answers):
        coldest = min(repeats, key=lambda each: each.used.cached_tokens / each.billed_attempts)
        fewest_hits = coldest.used.cached_tokens / coldest.billed_attempts
        misses_are_written = coldest.used.cache_write_tokens > coldest.used.input_tokens
        for answer_id, used, billed_attempts, shared_tokens in repeats:
            kept = round((fewest_hits or shared_tokens) * billed_attempts)
            if (surplus := used.cached_tokens - kept) > SLACK * used.prompt_tokens:
                written = surplus if misses_are_written else 0
                corrected[answer_id] = replace(
                    used,
                    input_tokens=used.input_tokens + surplus - written,
                    cached_tokens=kept,
                    cache_write_tokens=used.cache_write_tokens + written,
                )
    return corrected


def _by_prompt(answers: QuerySet[Answer]) -> list[list[Repeat]]:
    """Each arm's answers to each prompt, where Unseat made the call and the provider counted."""
    found = defaultdict(list)
    of_models = answers.filter(call__isnull=False, calls_with_cost=0, calls_without_cost=0)
    rows = of_models.filter(estimated=False).values_list(
        "pk", "run", "prompt", "call__prompt_tokens", "call__shared_tokens", *TOKENS
    )
    for pk, run, prompt, length, shared, *tokens in rows:
        if (used := Usage(*tokens)).prompt_tokens:
            billed_attempts = used.prompt_tokens / length if length else 1
            found[run, prompt].append(Repeat(pk, used, billed_attempts, shared))
    return list(found.values())
