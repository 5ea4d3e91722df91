"""Unseat's manual, cut into sections and passages."""

import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*.md"))}
EDITION = sha256(repr(PAGES).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Passage:
    """A paragraph, an item of a list or a row of a table."""

    section: str
    text: str


def passages() -> list[Passage]:
    found = []
    for name, page in PAGES.items():
        prose = re.sub(r"```.*?```", "", page, flags=re.DOTALL)
        prose = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", prose)
        for section in re.split(r"^#+ ", prose, flags=re.MULTILINE)[1:]:
            heading, _, body = section.partition("\n")
            for text in re.split(r"\n\n|\n(?=\||- |\d+\. )", body):
                if words(text):
                    found.append(Passage(f"{name}: {heading}", " ".join(text.split())))
    return found


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())
