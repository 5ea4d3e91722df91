"""Prompt files. Every prompt has a number, by which a contest plants its truth."""

from typing import Any

Row = dict[str, Any]

PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGA"
    "hKmMIQAAAABJRU5ErkJggg=="
)


def questions(size: int, start: int = 0, **fields: Any) -> list[Row]:
    return [{"prompt": f"Question {number}", **fields} for number in range(start, start + size)]


def in_categories(**sizes: int) -> list[Row]:
    """Numbered in the order given, so the first category has the lowest numbers."""
    rows: list[Row] = []
    for category, size in sizes.items():
        rows += questions(size, start=len(rows), category=category)
    return rows


def with_images(count: int) -> list[Row]:
    image = {"type": "image_url", "image_url": {"url": PIXEL}}
    contents = [[{"type": "text", "text": row["prompt"]}, image] for row in questions(count)]
    return [{"messages": [{"role": "user", "content": content}]} for content in contents]


def conversations(count: int, turns: int) -> list[Row]:
    """A log with a row for each turn. All the turns of a conversation have its number."""
    rows = []
    for number in range(count):
        history: list[Row] = []
        for turn in range(turns):
            history.append({"role": "user", "content": f"Question {number}, part {turn}"})
            rows.append({"messages": list(history)})
            history.append({"role": "assistant", "content": f"Noted part {turn} of {number}."})
    return rows
