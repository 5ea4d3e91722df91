"""Easy questions, each with one explicit demand on the form of the answer."""

from collections.abc import Iterator
from random import Random
from typing import Any

from judging.probes.kinds import material
from judging.probes.kinds.probe import Probe, asking
from replay_sets.checks import Output, failed_checks
from replay_sets.items import Item

Demand = tuple[str, str, dict[str, Any]]  # a group, the words, and the check


def generate(rng: Random, length: int) -> Iterator[Item]:
    for thing in material.THINGS:
        for group, demand, check in _demands(rng):
            meta = {"demand": demand, "check": check}
            yield asking(f"Tell me about {thing}. {demand}", group, meta=meta)


def _demands(rng: Random) -> list[Demand]:
    count, most = rng.randint(3, 6), rng.choice((15, 20, 30))
    keys = rng.sample(("topic", "summary", "origin", "uses", "fact"), 2)
    shape = {"type": "object", "required": keys, "maxProperties": len(keys)}
    numbered = r"\s+".join(rf"\**{number}[.)]\** [^\n]++" for number in range(1, count + 1))
    row = r"[^\n|]*+\|[^\n]*+"
    table = rf"{row}\n[ :|]*+-[ :|-]*+(?:\n{row}){{{count}}}"
    return [
        (
            "Bullets",
            f"Use exactly {count} bullet points.",
            {"type": "bullets", "min": count, "max": count},
        ),
        (
            "JSON object",
            f'Reply with one JSON object that has only the keys "{keys[0]}" and "{keys[1]}", with'
            " no code fence and no other text.",
            {"type": "json_schema", "schema": shape},
        ),
        (
            "One sentence",
            "Reply with a single sentence.",
            {"type": "sentences", "min": 1, "max": 1},
        ),
        ("Word limit", f"Use at most {most} words.", {"type": "words", "min": 1, "max": most}),
        (
            "Numbered list",
            f"Reply with a numbered list of {count} one-line items, and nothing else.",
            _matching(rf"^{numbered}$"),
        ),
        (
            "Table",
            f"Reply with a Markdown table of {count} rows under its header, and nothing else.",
            _matching(rf"^(?:{table}|```(?:markdown|md)?\n{table}\n```)$"),
        ),
        ("Lower case", "Use no capital letters at all.", _matching(r"^\P{Lu}+$")),
        (
            "Tags",
            "Put your whole reply between <reply> and </reply>.",
            _matching(r"(?s)^<reply>.+</reply>$"),
        ),
    ]


def _matching(pattern: str) -> dict[str, Any]:
    return {"type": "regex", "pattern": pattern}


def fault(answer: str, meta: dict[str, Any]) -> str:
    ignored = failed_checks([meta["check"]], Output(answer.strip()))
    return f"Ignored: {meta['demand']}" if ignored else ""


PROBE = Probe(
    "format",
    "Format",
    "An explicit request, such as three bullets or one JSON object, ignored.",
    generate,
    fault,
)
