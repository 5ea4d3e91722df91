"""Generated files. Their text is dull sentences, and now and then an invented person."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from random import Random

import orjson
from faker import Faker

CATEGORIES = {"routine": 60, "coding": 20, "long-context analysis": 12, "hard reasoning": 8}
SUBJECTS = (
    "Why was I charged twice on invoice {}?",
    "Parcel {} has not arrived, and its tracking is stuck.",
    "The app crashes with error {} when I sign in.",
    "Can I move booking {} to another day?",
    "Write a polite reply to complaint {}.",
    "How do I export report {} as a spreadsheet?",
)


@cache
def _sentences() -> list[str]:
    fake = Faker()
    fake.seed_instance(0)
    people = [f"Write to {fake.name()} at {fake.email()}." for _ in range(200)]
    return [*people, *(fake.sentence(12) for _ in range(5000))]


def prose(random: Random, most_sentences: int = 18) -> str:
    return " ".join(random.choices(_sentences(), k=random.randint(1, most_sentences)))


def write(path: Path, records: Iterable[object]) -> Path:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(record) + b"\n" for record in records)
    return path


def log(path: Path, rows: int) -> Path:
    """Chat requests of about 900 bytes, in four categories. Each file's name is its seed."""
    random = Random(path.name)

    def request(row: int) -> dict[str, object]:
        turns = {"system": "Be brief.", "user": f"{row}. {prose(random)}", "assistant": "Done."}
        return {
            "id": f"request-{row}",
            "messages": [{"role": role, "content": text} for role, text in turns.items()],
            "category": random.choices(list(CATEGORIES), list(CATEGORIES.values()))[0],
        }

    return write(path, map(request, range(rows)))


def tickets(path: Path, rows: int) -> Path:
    """Prompts on a few subjects that no column names, with a category and two other columns."""
    random = Random(path.name)

    def ticket(row: int) -> dict[str, object]:
        return {
            "id": f"ticket-{row}",
            "prompt": f"{random.choice(SUBJECTS).format(row)} {prose(random, 12)}",
            "category": random.choices(list(CATEGORIES), list(CATEGORIES.values()))[0],
            "plan": random.choice(["free", "team", "enterprise"]),
            "region": f"region {random.randrange(12)}",
        }

    return write(path, map(ticket, range(rows)))


def answers(path: Path, prompts: int) -> Path:
    """Three to each request of a log."""
    random = Random(path.name)
    rows = (
        {"id": f"request-{row}", "text": prose(random), "total_ms": random.uniform(500, 900)}
        for row in range(prompts)
        for _ in range(3)
    )
    return write(path, rows)


def exam(path: Path, items: int) -> Path:
    """In MMLU-Pro's format."""
    random = Random(path.name)
    rows = (
        {
            "question_id": number,
            "question": prose(random, 6),
            "options": [prose(random, 1) for _ in range(10)],
            "answer": random.choice("ABCDEFGHIJ"),
            "category": f"subject {number % 14}",
        }
        for number in range(items)
    )
    return write(path, rows)
