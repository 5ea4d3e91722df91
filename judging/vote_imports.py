"""Reading votes from Unseat's export, Chatbot Arena's or `left,right,winner`. No database."""

import json
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from replay_sets.reading.errors import Unreadable
from replay_sets.reading.files import Source, suffix_of
from replay_sets.reading.tables import Expected
from replay_sets.reading.values import column_name, label

MAX_ARMS = 500
ARM_COLUMNS = (
    ("model_a", "model_b"), ("left", "right"),
    ("challenger_name", "incumbent_name"), ("challenger", "incumbent"),
)  # fmt: skip
PROMPT_COLUMNS = ("question_id", "prompt_id", "prompt")
# Arena's spreadsheet release marks the winner with a 1 in one of three columns.
FLAG_COLUMNS = {"winner_model_a": 1.0, "winner_model_b": 0.0, "winner_tie": 0.5}
WINNERS = {
    **dict.fromkeys(("model_a", "left"), 1.0),
    **dict.fromkeys(("model_b", "right"), 0.0),
    **dict.fromkeys(("tie", "draw", "both_bad", "tie_(bothbad)", "tie_(inconsistent)"), 0.5),
}
# In Unseat's export, a verdict rests on the votes that have the first word of each.
STANDING = {"kind": ("first", "second", "check"), "status": ("standing", "withdrawn", "excluded")}
COLUMNS = Expected(
    headers=frozenset({"winner", "challenger", *FLAG_COLUMNS}),
    numbers=frozenset({"score", "simulated", *FLAG_COLUMNS}),
    exported=({"challenger_name", "incumbent_name", "score"},),
)


@dataclass
class Votes:
    """One entry per vote. A score is the left arm's: 1, 0.5 for a tie or "both bad", or 0."""

    left: list[str] = field(default_factory=list)
    right: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    prompts: list[int] = field(default_factory=list)
    """Prompts by number. A vote that names none has a number of its own."""
    named_prompts: int = 0
    against_itself: int = 0
    """Votes between an arm and itself, which rank nothing and are left out."""
    uncounted: int = 0
    """Votes in Unseat's export that no verdict rests on, which are left out."""
    simulated: int = 0


def read_votes(path: Path) -> Votes:
    """Raises `Unreadable`, naming the line, or `OSError`."""
    votes = Votes()
    numbers: dict[str, int] = {}
    arms: set[str] = set()
    with path.open("rb") as file:
        if not file.seekable():
            raise Unreadable("A pipe can't be read. Save the votes to a file first.")
        for place, record in Source(file, suffix_of(path.name), COLUMNS):
            try:
                row = _row(record)
                if "challenger" in row and not _counts(row):
                    votes.uncounted += 1
                    continue
                left, right, score, prompt = _vote(row)
            except Unreadable as error:
                raise error.at(place) from None
            if left == right:
                votes.against_itself += 1
                continue
            arms.update((left, right))
            if len(arms) > MAX_ARMS:
                raise Unreadable(f"{place}: the file names more than {MAX_ARMS} models.")
            votes.left.append(left)
            votes.right.append(right)
            votes.scores.append(score)
            votes.simulated += _is_marked(row.get("simulated"))
            own = -len(votes.scores)
            votes.prompts.append(numbers.setdefault(prompt, len(numbers)) if prompt else own)
    if not votes.scores:
        raise Unreadable("The file holds no votes between two different models.")
    votes.named_prompts = len(numbers)
    return votes


def _row(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise Unreadable("each vote must be a JSON object.")
    return {column_name(name): value for name, value in record.items()}


def _counts(row: dict[str, Any]) -> bool:
    counts = True
    for column, words in STANDING.items():
        if (word := label(row.get(column, words[0]), column).lower()) not in words:
            raise Unreadable(f"`{column}` must be one of {', '.join(words)}.")
        counts &= word == words[0]
    return counts


def _is_marked(cell: Any) -> bool:
    return str(cell).strip().lower() in ("1", "1.0", "true")


def _vote(row: dict[str, Any]) -> tuple[str, str, float, str]:
    columns = next((pair for pair in ARM_COLUMNS if pair[0] in row or pair[1] in row), None)
    if columns is None:
        raise Unreadable(
            "a vote needs `model_a`, `model_b` and `winner`; `left`, `right` and `winner`;"
            " or `challenger`, `incumbent` and `score`."
        )
    left, right = (_arm(row, column) for column in columns)
    prompt = next((row[name] for name in PROMPT_COLUMNS if row.get(name) not in (None, "")), "")
    key = _tidy(prompt, "NFKC") if isinstance(prompt, str) else json.dumps(prompt)
    return left, right, _score(row, left, right), key


def _tidy(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """One spelling for texts that look the same, so that they don't split an arm in two."""
    return " ".join(unicodedata.normalize(form, text).split())


def _arm(row: dict[str, Any], column: str) -> str:
    if isinstance(row.get(column), list) or not (name := label(row.get(column), column)):
        raise Unreadable(f"`{column}` must name a model.")
    return _tidy(name)


def _score(row: dict[str, Any], left: str, right: str) -> float:
    if "winner" not in row and "challenger" in row:
        with suppress(ValueError):  # a spreadsheet may have saved it with a decimal comma
            if (own := float(label(row.get("score"), "score").replace(",", "."))) in (0, 0.5, 1):
                return own
        raise Unreadable("`score` must be the challenger's: 1, 0.5 or 0.")
    if "winner" not in row and FLAG_COLUMNS.keys() & row.keys():
        marked = [score for name, score in FLAG_COLUMNS.items() if _is_marked(row.get(name))]
        if len(marked) != 1:
            raise Unreadable(f"exactly one of {', '.join(FLAG_COLUMNS)} must be 1.")
        return marked[0]
    winner = _tidy(label(row.get("winner"), "winner"))
    score = WINNERS.get(column_name(winner), {left: 1.0, right: 0.0}.get(winner))
    if score is None:
        raise Unreadable(
            f"`winner` is {json.dumps(winner, ensure_ascii=False)}. Write model_a or left,"
            " model_b or right, tie, both_bad, or the winning model's name."
        )
    return score
