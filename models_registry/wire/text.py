"""Text on its way from a model or a file to the database."""

import math

BYTES_PER_TOKEN = 4


def storable(text: str) -> str:
    """With U+FFFD for each NUL and lone surrogate, which PostgreSQL refuses."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)
