"""The report for a pull request's comment. All text that is not this module's own goes in code."""

from urllib.parse import quote

from unseat.check_reports.result import HEADINGS, PAIR_PARTS, Result
from unseat.records import Json
from unseat.shared.markdown import block, link, span
from unseat.shared.money import dollars
from unseat.terminal import printable

MOST_BYTES = 60_000  # GitHub takes 65,536 characters
BLOCK_BYTES, SPAN_BYTES = 2000, 600
SIGNS = {"passed": "✅", "regression": "❌", "too_few_prompts": "⚠️", "error": "⚠️"}


def markdown(result: Result) -> str:
    """The first line is the same for every check of one workload, to find its comment by."""
    marker = quote(result.subject, safe="", errors="replace").replace("-", "%2D")
    facts = [f"- {name}: {_span(value)}" for name, value in result.facts.items()]
    if (usd := result.spent_usd) is not None:
        facts.append(f"- Spent: {dollars(usd)}")
    gates = [f"- **{g['name']}**: {g['status']}. {_span(g['detail'])}" for g in result.gates]
    parts = [
        f"<!-- unseat check: {marker} -->",
        f"## {SIGNS[result.outcome]} {HEADINGS[result.outcome]}: {_span(result.subject)}",
        _block(result.summary, 2 * BLOCK_BYTES),
        "\n".join(facts),
        link("See it in Unseat", result.check["url"]) if result.check else "",
        _folded("The gates", "\n".join(gates)) if gates else "",
        "### The worst pairs" if result.worst_pairs else "",
    ]
    text = "\n\n".join(filter(None, parts)) + "\n"
    for number, pair in enumerate(result.worst_pairs, 1):
        longer = f"{text}\n{_pair(number, pair)}\n"
        if len(longer.encode()) > MOST_BYTES:
            return f"{text}\nThere is no room here for the others.\n"
        text = longer
    return text


def _pair(number: int, pair: Json) -> str:
    category = f", in {_span(pair['category'])}" if pair["category"] else ""
    parts = [f"Its id is {_span(pair['prompt_id'])}{category}."]
    for key, label in PAIR_PARTS.items():
        if pair[key] or key == "challenger":
            parts += [f"**{label}**", _block(pair[key])]
    fault = "was not accepted" if pair["not_accepted"] else "lost"
    return _folded(f"{number}. The new answer {fault}", "\n\n".join(parts), is_open=number == 1)


def _folded(title: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{title}</summary>\n\n{body}\n\n</details>"


def _span(text: str) -> str:
    return span(_clipped(text, SPAN_BYTES))


def _block(text: str, most_bytes: int = BLOCK_BYTES) -> str:
    return block(_clipped(text, most_bytes))


def _clipped(text: str, most_bytes: int) -> str:
    encoded = printable(text.expandtabs(4)).encode(errors="replace")
    return encoded[:most_bytes].decode(errors="ignore") + " […]" * (len(encoded) > most_bytes)
