"""CSV, TSV and Parquet, one record at a time.

A table may have a title above its header, blank rows, and commas, semicolons, tabs or bars between
cells. If the rows above the header could be part of the table, the file is refused. Cells are text,
but one that holds a list of turns, as JSON or as Python prints it, is a conversation.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import IO, Any

from common.spreadsheets import restored
from replay_sets import limits
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.values import column_name

Records = Iterator[tuple[str, Any]]

DELIMITERS = ",;\t|"
NO_DELIMITER = "\ud800"  # never in decoded text
QUOTED_CELL = re.compile(r' *"(?:[^"]|"")*+"')
HEAD_LINES = 60
MOST_TITLES = 3  # rows as full as the header, above a blank row
MOST_COLUMNS = 2000
SURE_HEADERS = frozenset({"prompt", "messages", "conversations", "instruction", "__expected"})
LIKELY_HEADERS = ("question", "input", "query", "text", "message", "user_message", "user_input")
TOO_MANY_ROWS = f"The file has more than {limits.ROWS:,} rows. Export a shorter period."

csv.field_size_limit(limits.ROW_CHARACTERS)


@dataclass(frozen=True)
class Expected:
    """What a reader knows of the columns of its kind of table."""

    headers: frozenset[str]  # any of these marks the header
    numbers: frozenset[str] = frozenset()  # read whole, however a workbook shows them
    exported: tuple[Set[str], ...] = ()  # each of these sets marks Unseat's own export
    chosen: Set[str] = frozenset()  # of the headers, those that someone asked for by name

    def is_export(self, header: Iterable[str]) -> bool:
        names = set(map(column_name, header))
        return any(marks <= names for marks in self.exported)


def csv_records(
    text: Callable[[], IO[str]], expected: Expected, unread: set[str], *, tsv: bool
) -> Records:
    """`text` opens the file at its start, with line ends as they are."""
    head = list(islice(_lines(text()), HEAD_LINES))
    delimiter, above, header = _layout(head, expected.headers)
    # Typed as `id, prompt`, the space after each delimiter is no part of a cell.
    spaced = any(
        line.count(f"{delimiter} ") == line.count(delimiter) > 0 for line in head[above:][:1]
    )
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": spaced}
    is_tabbed = delimiter == "\t" or (tsv and delimiter == NO_DELIMITER)
    if is_tabbed and _quotes_are_text(islice(_lines(text()), above, None), len(header)):
        dialect["quoting"] = csv.QUOTE_NONE
    lines = _lines(text())
    if not expected.is_export(header):  # whose cells hold just the line ends that their text has
        lines = (line.rstrip("\r\n") + "\n" for line in lines)
    yield from records(_rows(lines, above, dialect), above, expected, unread)


def _quotes_are_text(lines: Iterator[str], width: int) -> bool:
    """Whether a TSV file quotes no cell, as its standard says. Excel quotes them as in CSV.

    It quotes none if some quotation mark can't be a cell's, and no cell runs over a line's end.
    """
    if '"' in next(lines, ""):
        return False
    stray = False
    for line in lines:
        if '"' in line:
            cells = line.rstrip("\r\n").split("\t")
            if not all('"' not in cell or QUOTED_CELL.fullmatch(cell) for cell in cells):
                is_partial = len(cells) < width or (width == 1 and line.startswith('"'))
                if len(cells) > width or (is_partial and line.count('"') % 2):
                    return False
                stray = True
    return stray


def _lines(stream: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(limits.ROW_CHARACTERS), ""), 1):
        if len(line) == limits.ROW_CHARACTERS:
            raise Unreadable(f"Line {number} is longer than {limits.ROW_CHARACTERS:,} characters.")
        yield line


def _layout(head: list[str], headers: frozenset[str]) -> tuple[str, int, list[str]]:
    """The delimiter, how many rows stand above the header, and the header."""
    try:
        tables = {mark: list(csv.reader(head, delimiter=mark)) for mark in DELIMITERS}
    except csv.Error:
        raise Unreadable(f"A cell is longer than {limits.ROW_CHARACTERS:,} characters.") from None
    headed = {mark: header_row(rows, headers) for mark, rows in tables.items()}

    def fit(mark: str) -> tuple[bool, bool, int, int]:
        rows = tables[mark][headed[mark] :] or [[]]
        width = len(rows[0])
        named = names_one(rows[0], headers) or names_one(rows[0], LIKELY_HEADERS)
        return named, width > 1, sum(len(row) == width for row in rows), width

    mark = max(DELIMITERS, key=fit)
    # Under a lone header, a comma is part of the prompt.
    header = next(iter(tables[mark][headed[mark] :]), [])
    return mark if len(header) > 1 else NO_DELIMITER, headed[mark], header


def header_row(rows: Sequence[Sequence[str]], headers: frozenset[str]) -> int:
    """The first row that names a prompt column, or else the first as full as most are."""
    filled = list(map(_filled, rows))
    usual = next((cells for cells, _ in Counter(filled).most_common() if cells), 0)
    first = next((number for number, cells in enumerate(filled) if cells >= usual), 0)
    for number, row in enumerate(rows):
        # Below a few rows as full as itself, `prompt` is a value and no header.
        if filled[number] > 1 and filled[:number].count(filled[number]) > 3:
            break
        near_top = number <= first or (filled[number] == 1 and number < 8)
        if names_one(row, headers) or (near_top and names_one(row, LIKELY_HEADERS)):
            return number
    return first


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def names_one(row: Sequence[str], headers: Iterable[str]) -> bool:
    return not set(map(column_name, row)).isdisjoint(headers)


def _rows(
    lines: Iterator[str], above: int, dialect: dict[str, Any]
) -> Iterator[tuple[str, list[str]]]:
    titles = csv.reader(lines, **dialect)
    yield from ((f"Row {row}", cells) for row, cells in enumerate(islice(titles, above), 1))
    reader = csv.reader(lines, **dialect, strict=True)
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


def records(
    rows: Iterator[tuple[str, list[str]]], above: int, expected: Expected, unread: set[str]
) -> Records:
    """The rows below the header, keyed by it. `unread` gets those that are passed over."""
    titles = [_filled(cells) for _, cells in islice(rows, above)]
    place, header = next(rows, ("", []))
    _check_titles(titles, place, header)
    unread.update(f"row {row}, above the header" for row, cells in enumerate(titles, 1) if cells)
    header = [name.strip() for name in header]
    while header and not header[-1]:
        header.pop()
    if len(header) > MOST_COLUMNS:
        raise Unreadable(f"{place} has more than {MOST_COLUMNS:,} columns.")
    if twice := [n for n, times in Counter(map(column_name, header)).items() if n and times > 1]:
        raise Unreadable(f"{place}: two columns have one name.", f"Rename `{twice[0]}`.")
    if expected.is_export(header):
        rows = ((place, list(map(restored, cells))) for place, cells in rows)
    for number, (place, cells) in enumerate(rows, 1):
        if number > limits.ROWS:
            raise Unreadable(TOO_MANY_ROWS)
        if any(cell.strip() for cell in cells[len(header) :]):
            raise Unreadable(
                f"{place} has more cells than the header. Name every column, and put"
                " quotes around a cell that holds the delimiter."
            )
        if not any(cell.strip() for cell in cells):
            continue
        if cells == header:
            unread.add("rows that repeat the header")
        else:
            yield place, dict(zip(header, chain(cells, iter(str, None)), strict=False))


def _check_titles(titles: list[int], place: str, header: list[str]) -> None:
    """`titles` has the number of filled cells in each row above the header."""
    alike = sum(cells >= _filled(header) for cells in titles if cells)
    is_set_apart = titles[-1:] == [0]
    if alike > (MOST_TITLES if is_set_apart else 1):
        raise Unreadable(
            f"{place} could be the header, but the {alike} rows above it could be part of the"
            " table. If they are, put a header in the first row. If not, delete them."
        )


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
