"""Text on its way from a model or a file to the database."""

import math

OPEN, CLOSE = "<think>", "</think>"
BYTES_PER_TOKEN = 4


def storable(text: str) -> str:
    """With U+FFFD for each NUL and lone surrogate, which PostgreSQL refuses."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def answer_start(text: str, *, opened_by_template: bool) -> int:
    """Where the answer begins, after any inline reasoning.

    A chat template may supply the opening tag, so that only the closing one is streamed.
    A closing tag in code, or after an opening one in mid-text, is part of the answer.
    """
    before, closed, after = text.partition(CLOSE)
    if before.lstrip().startswith(OPEN):
        return len(text) - len(after.lstrip())
    if closed and opened_by_template and OPEN not in before and not _ends_in_code(before):
        return len(text) - len(after.lstrip())
    return 0


def _ends_in_code(text: str) -> bool:
    return text.count("```") % 2 == 1 or text.rpartition("\n")[2].count("`") % 2 == 1
