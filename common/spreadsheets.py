"""The one CSV writer: text stays text when a spreadsheet opens the file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

# Text that already has apostrophes before a formula gets one more, so that `restored` is exact.
FORMULA = re.compile(r"'*+\s*+[-=+@＝＋－＠]")
ROWS_AT_ONCE = 200


def inert(cell: object) -> object:
    """Put an apostrophe before text that would be run as a formula. Numbers stay numbers."""
    if isinstance(cell, str) and FORMULA.match(cell):
        return f"'{cell}"
    return cell


def restored(cell: str) -> str:
    """The text that `inert` was given."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The file's rows, after the byte-order mark by which Excel knows UTF-8."""
    yield "\ufeff"
    cells = (map(inert, row) for row in chain([header], rows))
    while batch := list(islice(cells, ROWS_AT_ONCE)):
        lines = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell mid-text.
        csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC).writerows(batch)
        yield lines.getvalue()


def csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Iterable[object]]
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        csv_lines(header, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )
