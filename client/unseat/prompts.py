"""From a list or a DataFrame to a file. The server reads it, as it reads any other."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import UUID

from unseat.errors import BadInput
from unseat.files import Upload

Prompts = str | os.PathLike[str] | Iterable[Any]
"""A file's path, a DataFrame, or texts, lists of turns or rows."""


def as_upload(prompts: Prompts) -> Upload:
    if isinstance(prompts, str | os.PathLike):
        return Upload.of(Path(prompts).expanduser())
    lines = [_line(number, row) for number, row in enumerate(_rows(prompts), 1)]
    if not lines:
        raise BadInput("There are no prompts.")
    content = "\n".join(lines).encode()
    return Upload(f"prompts-{sha256(content).hexdigest()[:6]}.jsonl", content)


def _rows(prompts: Any) -> Iterator[Any]:
    """No DataFrame library is imported: each is known by its methods."""
    if hasattr(prompts, "to_dicts"):  # Polars
        return iter(prompts.to_dicts())
    if hasattr(prompts, "to_pylist"):  # Arrow
        return iter(prompts.to_pylist())
    if hasattr(prompts, "itertuples"):  # pandas
        return _pandas_rows(prompts)
    if isinstance(prompts, Mapping | bytes) or not isinstance(prompts, Iterable):
        kind = type(prompts).__name__
        raise BadInput(f"Give the prompts as a list, a DataFrame or a file's path, not as {kind}.")
    return iter(prompts)


def _pandas_rows(frame: Any) -> Iterator[Any]:
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    if twice := list(frame.columns[frame.columns.duplicated()]):
        raise BadInput(f"The DataFrame has two columns named “{twice[0]}”.")
    # One missing value makes a column of whole numbers floats, and customer 7 would be 7.0.
    cells = frame.convert_dtypes(convert_string=False).astype(object)
    return iter(cells.where(cells.notna(), None).to_dict("records"))


def _line(number: int, row: Any) -> str:
    if isinstance(row, str):
        row = {"prompt": row}
    elif isinstance(row, list):
        row = {"messages": row}
    if not isinstance(row, Mapping):
        raise BadInput(f"Prompt {number} is {row!r:.60}, not text, a list of turns or a dict.")
    try:
        text = json.dumps(dict(row), default=plain)
    except (TypeError, ValueError) as error:
        raise BadInput(f"Prompt {number} can't be sent: {error}.") from None
    return json.dumps(json.loads(text, parse_constant=lambda _: None))  # NaN is an empty cell


def plain(value: Any) -> Any:
    """For a value that JSON has no form for."""
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | Path):
        return str(value)
    raise TypeError(f"it holds {type(value).__name__}, which JSON has no form for")
