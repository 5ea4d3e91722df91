"""Details that point to nobody, and that a question about code often turns on."""

import re

from replay_sets.scrubbing.spans import Kind, Span

EMAIL = re.compile(
    r"(?i)(?:user|test|foo|name|e?mail|you|your\w*|me|someone|admin|info|example)\d?"
    r"@(?:example|domain)\.(?:com|org|net)"
)
# A private network as a whole, or the address that most home routers have.
NETWORK = re.compile(
    r"(?:10\.\d+|172\.\d+|192\.168)\.0\.0/\d|(?:192\.168\.[01]\.[01]|10\.0\.0\.1|1\.2\.3\.4)\b"
)
TEXTBOOK_PEOPLE = {"alice", "bob", "carol", "charlie", "dave", "eve", "mallory"}


def without_placeholders(text: str, spans: list[Span]) -> list[Span]:
    """Alice and Bob stay only if they come together, and with no other detail."""
    spans = [span for span in spans if not _is_placeholder(text, span)]
    found = {text[start:end].lower() for start, end, _ in spans}
    textbook = found <= TEXTBOOK_PEOPLE and "Alice" in text and "Bob" in text
    return [] if textbook else spans


def _is_placeholder(text: str, span: Span) -> bool:
    if span.kind is Kind.EMAIL:
        return bool(EMAIL.fullmatch(text, span.start, span.end))
    return span.kind is Kind.IP and bool(NETWORK.match(text, span.start))
