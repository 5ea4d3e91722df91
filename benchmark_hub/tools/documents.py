"""The text of a web page or an attached file."""

import io
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from replay_sets.reading.errors import Unreadable

MOST_PDF_PAGES = 200
MOST_UNPACKED_BYTES = 100 * 2**20


def text_of(data: bytes, name: str, charset: str | None = None) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    try:
        if suffix == ".html":
            return _html(data, charset)
        return READERS[suffix](data) if suffix in READERS else data.decode(charset or "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unreadable("It is not text, HTML, PDF or an Office file.") from error
    except Exception as error:  # each format's library fails in ways of its own
        raise Unreadable(f"It is damaged or too complex ({type(error).__name__}).") from error


def _html(data: bytes, charset: str | None) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(data, "html.parser", from_encoding=charset)
    for part in page(["nav", "noscript", "script", "style", "svg", "template"]):
        part.decompose()
    converter = MarkdownConverter(strip=["img"], escape_asterisks=False, escape_underscores=False)
    return converter.convert_soup(page).strip()


def _pdf(data: bytes) -> str:
    from pypdf import PdfReader

    pages = PdfReader(io.BytesIO(data)).pages[:MOST_PDF_PAGES]
    return "\n\n".join(page.extract_text() for page in pages)


def _package(data: bytes) -> ZipFile:
    package = ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in package.infolist()) > MOST_UNPACKED_BYTES:
        raise MemoryError
    return package


def _sheets(data: bytes) -> str:
    """Cell by cell, with fill colours, on which some of GAIA's questions turn."""
    from openpyxl import load_workbook

    _package(data).close()
    lines = []
    for sheet in load_workbook(io.BytesIO(data), data_only=True):
        lines.append(f"Sheet {sheet.title}")
        for cell in sheet._cells.values():  # iter_rows would also make every blank cell between
            colour = cell.fill.fgColor.value if cell.fill.fill_type else ""
            value = "" if cell.value is None else cell.value
            if colour or value != "":
                lines.append(f"{cell.coordinate}: {value}{f' (fill {colour})' if colour else ''}")
    return "\n".join(lines)


def _paragraphs(data: bytes) -> str:
    """A Word or PowerPoint file keeps its text in `t` elements, within `p` elements."""
    with _package(data) as package:
        starts = ("word/document.xml", "ppt/slides/slide")
        parts = [name for name in package.namelist() if name.startswith(starts)]
        return "\n\n".join(
            "\n".join(
                "".join(run.text or "" for run in paragraph.iterfind(".//{*}t"))
                for paragraph in ElementTree.fromstring(package.read(part)).iterfind(".//{*}p")
            )
            for part in sorted(parts, key=lambda name: (len(name), name))
        )


READERS: dict[str, Callable[[bytes], str]] = {
    ".pdf": _pdf,
    ".xlsx": _sheets,
    ".docx": _paragraphs,
    ".pptx": _paragraphs,
}
