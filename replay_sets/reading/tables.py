"""CSV, TSV, XLSX and Parquet, one record at a time."""

import csv
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import chain, count, islice
from typing import IO, Any

from replay_sets import limits
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import column_name

Records = Iterator[tuple[str, Any]]

DELIMITERS = ",;\t|"
NO_DELIMITER = "\ud800"  # never in decoded text
HEAD_LINES = 60
MOST_COLUMNS = 2000
SURE_HEADERS = frozenset({"prompt", "messages", "conversations", "instruction", "__expected"})
LIKELY_HEADERS = ("question", "input", "query", "text", "message", "user_message", "user_input")
TOO_MANY_ROWS = f"The file has more than {limits.ROWS:,} rows. Export a shorter period."

csv.field_size_limit(limits.ROW_CHARACTERS)


def csv_records(stream: IO[str], headers: frozenset[str]) -> Records:
    lines = _lines(stream)
    head = list(islice(lines, HEAD_LINES))
    delimiter, above = _layout(head, headers)
    # Typed as `id, prompt`, the space after each delimiter is no part of a cell.
    spaced = any(
        line.count(f"{delimiter} ") == line.count(delimiter) > 0 for line in head[above:][:1]
    )
    yield from _records(_rows(chain(head, lines), delimiter, above, spaced))


def _lines(stream: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(limits.ROW_CHARACTERS), ""), 1):
        if len(line) == limits.ROW_CHARACTERS:
            raise Unreadable(f"Line {number} is longer than {limits.ROW_CHARACTERS:,} characters.")
        yield line


def _layout(head: list[str], headers: frozenset[str]) -> tuple[str, int]:
    """The delimiter, and how many rows stand above the header."""
    try:
        tables = {mark: list(csv.reader(head, delimiter=mark)) for mark in DELIMITERS}
    except csv.Error:
        raise Unreadable(f"A cell is longer than {limits.ROW_CHARACTERS:,} characters.") from None
    headed = {mark: _header_row(rows, headers) for mark, rows in tables.items()}

    def fit(mark: str) -> tuple[bool, bool, int, int]:
        rows = tables[mark][headed[mark] :] or [[]]
        width = len(rows[0])
        named = _names_one(rows[0], headers) or _names_one(rows[0], LIKELY_HEADERS)
        return named, width > 1, sum(len(row) == width for row in rows), width

    mark = max(DELIMITERS, key=fit)
    # Under a lone header, a comma is part of the prompt.
    return mark if fit(mark)[1] else NO_DELIMITER, headed[mark]


def _header_row(rows: Sequence[Sequence[str]], headers: frozenset[str]) -> int:
    """The first row that names a prompt column, or else the first as full as most are."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    usual = next((cells for cells, _ in Counter(filled).most_common() if cells), 0)
    first = next((number for number, cells in enumerate(filled) if cells >= usual), 0)
    for number, row in enumerate(rows):
        # Below a few rows as full as itself, `prompt` is a value and no header.
        if filled[number] > 1 and filled[:number].count(filled[number]) > 3:
            break
        near_top = number <= first or (filled[number] == 1 and number < 8)
        if _names_one(row, headers) or (near_top and _names_one(row, LIKELY_HEADERS)):
            return number
    return first


def _names_one(row: Sequence[str], headers: Iterable[str]) -> bool:
    return not set(map(column_name, row)).isdisjoint(headers)


def _rows(
    lines: Iterable[str], delimiter: str, above: int, spaced: bool
) -> Iterator[tuple[str, list[str]]]:
    lines = iter(lines)
    titles = csv.reader(lines, delimiter=delimiter)
    list(islice(titles, above))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    for row in count(above + 1):
        line = titles.line_num + reader.line_num + 1
        # A spreadsheet shows rows and an editor lines, and a cell may span several lines.
        place = f"Line {line}" if line == row else f"Row {row} (line {line})"
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise Unreadable(
                f"{place}: the CSV is broken ({error}). Put a cell that holds quotes in"
                ' quotes, and double those inside: "She said ""hi""".'.replace(NO_DELIMITER, ",")
            ) from None


def _records(rows: Iterator[tuple[str, list[str]]]) -> Records:
    """The rows after the first, keyed by the first."""
    place, header = next(rows, ("", []))
    header = [name.strip() for name in header]
    while header and not header[-1]:
        header.pop()
    if len(header) > MOST_COLUMNS:
        raise Unreadable(f"{place} has more than {MOST_COLUMNS:,} columns.")
    if twice := [n for n, times in Counter(map(column_name, header)).items() if n and times > 1]:
        raise Unreadable(f"{place}: two columns have one name.", f"Rename `{twice[0]}`.")
    for number, (place, cells) in enumerate(rows, 1):
        if number > limits.ROWS:
            raise Unreadable(TOO_MANY_ROWS)
        if any(cell.strip() for cell in cells[len(header) :]):
            raise Unreadable(
                f"{place} has more cells than the header. Name every column, and put"
                " quotes around a cell that holds the delimiter."
            )
        if any(cell.strip() for cell in cells) and cells != header:
            yield place, dict(zip(header, chain(cells, iter(str, None)), strict=False))


def xlsx_records(file: IO[bytes], headers: frozenset[str]) -> Records:
    """The first sheet that names a prompt column, or else the first."""
    import openpyxl

    try:
        _check_workbook(file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        heads = [(sheet, list(islice(_cells(sheet), HEAD_LINES))) for sheet in book.worksheets]
        named = (each for each in heads if any(_names_one(row, headers) for row in each[1]))
        sheet, head = next(named, heads[0])
        rows = ((f"Row {number}", cells) for number, cells in enumerate(_cells(sheet), 1))
        yield from _records(islice(rows, _header_row(head, headers), None))
    except Unreadable:
        raise
    except Exception:  # the errors of zipfile and openpyxl share no base class
        raise Unreadable("The file is a ZIP archive, but not a sound XLSX workbook.") from None


def _check_workbook(file: IO[bytes]) -> None:
    sizes = {part.filename: part.file_size for part in zipfile.ZipFile(file).infolist()}
    text = sum(size for name, size in sizes.items() if "worksheets/" not in name)
    if text > limits.WORKBOOK_TEXT_BYTES or sum(sizes.values()) > limits.DECOMPRESSED_BYTES:
        raise Unreadable("The workbook is too large once decompressed. Save it as CSV.")


def _cells(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write wrong ones
    for row in sheet.iter_rows(values_only=True):
        cells = list(row[: MOST_COLUMNS + 1])
        while cells and cells[-1] is None:  # a row reaches as far as its formatting does
            cells.pop()
        yield [unescape(_shown(cell)).replace("\r\n", "\n") for cell in cells]


def _shown(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def parquet_records(file: IO[bytes]) -> Records:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        if table.metadata.num_rows > limits.ROWS:
            raise Unreadable(TOO_MANY_ROWS)
        if sum(group.total_byte_size for group in groups) > limits.DECOMPRESSED_BYTES:
            raise too_large()
        number = size = 0
        for batch in table.iter_batches(batch_size=64, use_threads=False):
            if (size := size + batch.nbytes) > limits.DECOMPRESSED_BYTES:
                raise too_large()
            for row in batch.to_pylist(maps_as_pydicts="lossy"):
                number += 1
                yield f"Row {number}", {name: _plain(cell) for name, cell in row.items()}
    except UnicodeDecodeError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise Unreadable("The Parquet file is damaged. Export it again.") from None


def _plain(cell: Any) -> Any:
    """As JSON would hold it. Parquet gives each object the fields of all, null where unused."""
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, dict):
        return {str(name): _plain(each) for name, each in cell.items() if each is not None}
    return [_plain(each) for each in cell] if isinstance(cell, list) else str(cell)


def too_large() -> Unreadable:
    most = limits.DECOMPRESSED_BYTES // limits.MB
    return Unreadable(f"The file is over {most:,} MB once decompressed. Export a shorter period.")
