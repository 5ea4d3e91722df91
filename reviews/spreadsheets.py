"""The one CSV writer: text stays text when a spreadsheet opens the file."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

FORMULA_STARTS = tuple("=+-@＝＋－＠")


def inert(cell: object) -> object:
    """Put an apostrophe before text that would be run as a formula. Numbers stay numbers."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The file's rows, after the byte-order mark by which Excel knows UTF-8."""
    yield "\ufeff"
    for row in chain([header], rows):
        line = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell mid-text.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(inert, row))
        yield line.getvalue()


def csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Iterable[object]]
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        csv_lines(header, rows),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )
