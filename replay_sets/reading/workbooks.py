"""XLSX, with each cell as Excel shows it.

That is in US English, as in `15%` or `$4.50`. Excel's default date format differs by region, so
such a date becomes `2027-03-01`. A merged cell's value goes to each row that it spans.
"""

import re
import zipfile
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import islice
from typing import IO, Any

import numpy as np
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse
from xlfmt import format_value

from replay_sets import limits
from replay_sets.reading import tables
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import column_name

# Excel shows these dates in the order of the computer's region, which the file does not hold.
REGIONAL_DATES = (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22])
# openpyxl has two of Excel's built-in formats wrong.
MISSPELT = {
    BUILTIN_FORMATS[44]: BUILTIN_FORMATS[44].replace(")_(", ");_("),
    BUILTIN_FORMATS[47]: "mm:ss.0",
}
# A merged range's first column, first row and last row.
MERGED = re.compile(
    rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']"""
)
MOST_MERGED = 5 * limits.ROWS


class Reader(ExcelReader):
    def read_strings(self) -> None:
        """Still escaped, as a sheet's inline texts are. openpyxl would half unescape these."""
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(node).content)
                    node.clear()


def xlsx_records(
    file: IO[bytes], expected: tables.Expected, unread: set[str], other_columns: list[str]
) -> tables.Records:
    """The first sheet with the chosen column, or else with a prompt column, or else the first.

    `unread` gets the other sheets' names, and `other_columns` their headers.
    """
    try:
        _check_size(file)
        reader = Reader(file, read_only=True, data_only=True)
        reader.read()
        heads = [(s, list(islice(_rows(s), tables.HEAD_LINES))) for s in reader.wb.worksheets]
        named = (
            (each, rows)
            for headers in (expected.chosen, expected.headers)
            for each, rows in heads
            if any(tables.names_one(row, headers) for row in rows)
        )
        sheet, head = next(named, heads[0])
        for other, top in heads:
            if other is not sheet and any(top):
                unread.add(other.title)
                other_columns += filter(None, top[tables.header_row(top, expected.headers)])
        above = tables.header_row(head, expected.headers)
        header = map(column_name, head[above] if head else ())
        numbers = [place for place, name in enumerate(header) if name in expected.numbers]
        filled = _unmerged(_rows(sheet, numbers), _merged_ranges(sheet, above + 1))
        rows = ((f"Row {n}", cells) for n, cells in enumerate(filled, 1))
        yield from tables.records(rows, above, expected, unread)
    except Unreadable:
        raise
    except Exception:  # the errors of zipfile and openpyxl share no base class
        raise Unreadable("The file is a ZIP archive, but not a sound XLSX workbook.") from None


def _check_size(file: IO[bytes]) -> None:
    sizes = {part.filename: part.file_size for part in zipfile.ZipFile(file).infolist()}
    text = sum(size for name, size in sizes.items() if "worksheets/" not in name)
    if text > limits.WORKBOOK_TEXT_BYTES or sum(sizes.values()) > limits.DECOMPRESSED_BYTES:
        raise Unreadable("The workbook is too large once decompressed. Save it as CSV.")


def _rows(sheet: Any, numbers: Collection[int] = ()) -> Iterator[list[str]]:
    """In the columns `numbers`, a number is given whole, however it is shown."""
    sheet.reset_dimensions()  # some programs write wrong ones
    for row in sheet.iter_rows():
        cells = list(row[: tables.MOST_COLUMNS + 1])
        while cells and cells[-1].value is None:  # a row reaches as far as its formatting does
            cells.pop()
        yield [_shown(cell, formatted=place not in numbers) for place, cell in enumerate(cells)]


def _merged_ranges(sheet: Any, header_row: int) -> Iterator[list[int]]:
    """First row, last row and column of each range that spans rows below the header, from the top.

    A sheet lists them after its cells, and openpyxl reads them only with all of it in memory.
    """
    found, rest = array("i"), b""
    with sheet._get_source() as source:
        while chunk := source.read(1 << 20):
            whole, bracket, last_tag = (rest + chunk).rpartition(b"<")
            rest = bracket + last_tag[:100]  # it may go on in the next chunk
            for column, first, last in MERGED.findall(whole):
                if header_row < int(first) < int(last):
                    found.extend((int(first), int(last), column_index_from_string(column.decode())))
            if len(found) > 3 * MOST_MERGED:
                raise Unreadable(f"The sheet has over {MOST_MERGED:,} merged cells. Unmerge them.")
    ranges = np.asarray(found).reshape(-1, 3)
    return (each.tolist() for each in ranges[ranges[:, 0].argsort()])


def _unmerged(rows: Iterable[list[str]], ranges: Iterator[list[int]]) -> Iterator[list[str]]:
    """With a merged cell's text in each row that it spans. A row that adds nothing stays blank."""
    spanning: dict[int, tuple[int, str]] = {}  # by column, the last row and the text
    upcoming = next(ranges, None)
    for row, cells in enumerate(rows, 1):
        spanning = {column: span for column, span in spanning.items() if span[0] >= row}
        if spanning and any(cell.strip() for cell in cells):
            cells += [""] * (max(spanning) - len(cells))
            for column, (_, text) in spanning.items():
                cells[column - 1] = text
        while upcoming and upcoming[0] == row:
            _, last, column = upcoming
            if column <= len(cells):
                spanning[column] = last, cells[column - 1]
            upcoming = next(ranges, None)
        yield cells


def _shown(cell: Any, *, formatted: bool) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "").replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if formatted and cell.number_format not in ("General", "@", *REGIONAL_DATES):
        number = value / timedelta(days=1) if isinstance(value, timedelta) else value
        with suppress(ArithmeticError):  # a number of too many digits
            return format_value(
                number, MISSPELT.get(cell.number_format, cell.number_format)
            ).strip()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return f"{value:.15g}" if isinstance(value, float) else str(value)  # Excel's precision
