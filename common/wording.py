"""Errors in the words of whoever reads them: no library's phrases, and on a page no field names."""

import re
from collections.abc import Mapping
from typing import Any

# By the type of a pydantic error. The braces take its limits.
PLAIN = {
    "missing": "it is missing",
    "extra_forbidden": "no such field",
    "unexpected_keyword_argument": "no such field",
    "greater_than": "it must be more than {gt}",
    "greater_than_equal": "it must be {ge} or more",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be {le} or less",
    "string_too_short": "its length must be at least {min_length}",
    "string_too_long": "it must have at most {max_length} characters",
    "too_short": "it must have at least {min_length} of them",
    "too_long": "it must have at most {max_length} of them",
    "finite_number": "it must be a number",
}
# By how the type of an error begins, where the value is of the wrong kind.
KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string_type": "text",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}
# What people call the things that the code and REST name otherwise.
GLOSSARY = {"arm": "model", "incumbent": "default", "replay set": "prompt set"}
CODES_WORD = re.compile(rf"\b({'|'.join(GLOSSARY)})(?=s?\b)")
NAME = re.compile(r"`([^`\n]+)`|(?<![\w./-])([a-z]+(?:_[a-z]+)+)(?![\w/-])")


def plainly(problem: Mapping[str, Any]) -> str:
    """One of a pydantic error's `errors()`, as a clause."""
    limits = {name: _shown(limit) for name, limit in problem.get("ctx", {}).items()}
    if clause := PLAIN.get(problem["type"]):
        return clause.format(**limits)
    if kind := next((v for k, v in KINDS.items() if problem["type"].startswith(k)), None):
        return f"it must be {kind}"
    return re.sub(r"^\w+ should ", "it must ", problem["msg"]).removeprefix("Value error, ")


def _shown(limit: object) -> object:
    return f"{limit:,.10g}" if isinstance(limit, int | float) else limit


def with_labels(text: str, labels: Mapping[str, str]) -> str:
    """With each field that the text names, in backticks or by its underscores, as its label.

    Whatever else stands in backticks, such as a column of a file, is put in quotation marks.
    """

    def shown(match: re.Match[str]) -> str:
        quoted, bare = match.groups()
        label = labels.get(quoted or bare, quoted)
        return f"“{label}”" if label else bare

    return NAME.sub(shown, text)


def name_in_words(name: str) -> str:
    """A name from the code, such as `replay_set.created`, as "prompt set created"."""
    return CODES_WORD.sub(lambda word: GLOSSARY[word[1]], re.sub("[._]", " ", name))


def as_sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].removesuffix('.')}."
