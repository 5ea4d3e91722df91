"""Names that stand in no sentence: signatures, and fields such as "Author: Claude"."""

import re
from collections.abc import Iterator

from reviews.masking.names import Kind, Mention
from reviews.masking.phrases import AI, phrases, simplified

REACH = 60  # characters on each side of a name
CLOSING = re.compile(
    r"""
    (?: ^(?:\w+\ ){0,2}(?:\w+,|[Rr]egards|Grüßen?)\s*\n | \n\s*(?:[—–~]|--) | [.!]\s*\n\n-
      | ^(?:Cheers|Best|Sincerely|Yours|\w*\ ?[Rr]egards),
    )[ *_]*\Z
    """,
    re.MULTILINE | re.VERBOSE,
)
# Nothing follows a signature but a maker, an emoji or a postscript.
AFTER_SIGNATURE = re.compile(r"(?:(?:, | \(|\n(?=AI\b))[A-Z][\w ',]{1,30})?\W*(?:\Z|\nP\.? ?S\b)")
# Comments, Markdown, JSON, YAML and XML differ only in the punctuation around a label.
LABEL = re.compile(r"(?:^|[\n,{(]|\. )[\W_]*+([^\W_][\w -]*+)[^\w\n,.]*\Z")
END_OF_FIELD = re.compile(r"""[*_]*(?:\.?$|[\]"'<,;]| ?[^\w\s]| (?:on|for) |\s*$)""", re.MULTILINE)
BESIDE = re.compile(r"(?: \(|, |\]\([^\s)]*)\Z")
# "Claude: Sure, …", but not the first of several such lines.
SPEAKER = re.compile(r"[]*]*:\** [A-Z](?!.*\n\W*\w+\**:)", re.DOTALL)
ASKS_FOR_SOURCE = re.compile(r"\b(?:cite|citation|bibtex|bibliograph)", re.IGNORECASE)
ASKS_FOR_MODEL = re.compile(r"(?<!your )\b(?:models?|llms?)\b", re.IGNORECASE)


def is_signature(text: str, name: Mention) -> bool:
    if name.kind in (Kind.COMMON, Kind.WORD) or not AFTER_SIGNATURE.match(text, name.end):
        return False
    return bool(CLOSING.search(text, max(0, name.start - REACH), name.start))


def credited(text: str, names: list[Mention], asked: str) -> Iterator[Mention]:
    """Those of the names that the answer gives as its writer.

    "Model: …" is not that in a comparison, in a program's settings, or where the user asked for a
    model. "Name: …" needs a sign that it is no person's.
    """
    models = [name for name in names if name.distinct or name.kind is Kind.AMBIGUOUS]
    labels = {name: _label(text, name) for name in models}
    if "author" in labels.values() and not ASKS_FOR_SOURCE.search(asked):
        yield from (name for name in models if labels[name] == "author")
    headed = [name for name in models if labels[name] in ("model", "name") and name.capitalised]
    if len({name.term for name in headed}) == 1 and not ASKS_FOR_MODEL.search(asked):
        name = headed[0]
        around = simplified(text, max(0, name.start - REACH), name.end + REACH, [])
        if labels[name] == "model" or AI in around or any(each.distinct for each in models):
            yield name
    opens = len(models) == 1 and not text[: models[0].start].strip("[*")
    if opens and SPEAKER.match(text, models[0].end):
        yield models[0]


def makers(text: str, names: list[Mention], own: set[Mention]) -> Iterator[Mention]:
    """What goes with a model's own name: "Gemini (Google)", "Maker: Google", a link's address."""
    ends = {name.end for name in own}
    for name in names:
        link = BESIDE.search(text, max(0, name.start - REACH), name.start)
        if (link and link.start() in ends) or _label(text, name) == "maker":
            yield name


def _label(text: str, name: Mention) -> str | None:
    """The kind of label whose whole value the name is, as `languages.toml` calls it."""
    if not END_OF_FIELD.match(text, name.end):
        return None
    found = LABEL.search(text, max(0, name.start - REACH), name.start)
    if not found:
        return None
    words = re.sub("[-_]", " ", found[1])
    kind = phrases().label.match(simplified(words, 0, len(words), []).strip())
    return kind.lastgroup if kind else None
