import gzip
import json
from pathlib import Path


def rows(path: Path) -> list[dict]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def answers(folder: Path, model: str) -> dict[str, str]:
    """By the prompt's id."""
    found = rows(folder / f"v0.1/model_answer/{model}.jsonl.gz")
    return {row["uid"]: row["messages"][1]["content"]["answer"] for row in found}
