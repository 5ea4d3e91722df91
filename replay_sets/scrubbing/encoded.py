"""Files and text in Base64 or hexadecimal, which hide their details from the scrubber."""

import base64
import re
from itertools import pairwise

from replay_sets.scrubbing.spans import Span

DATA_URL = re.compile(r"(?i)data:[^,\n]{0,300}; ?base64,(?:\r?\n *)?[a-z\d+/]{4}")
# In either alphabet, and perhaps wrapped over lines.
BASE64 = re.compile(r"(?a)(?:[\w+/-]{40,}\r?\n *)*(?:[\w+/-]{14,}|[\w+/-]{10,}(?==(?![\w\"'])))")
HEXADECIMAL = re.compile(r"(?i)(?:0x)?((?=\d*[a-f])(?:[\da-f]{2}){12,})")
SHORTEST_FILE = 60  # characters
FILE_STARTS = ("H4sI", "UEsDB", "JVBERi", "iVBORw", "/9j/4")  # gzip, Zip, PDF, PNG and JPEG
NAMED_HASH = re.compile(r"sha\d+-.{,88}")


def holds_encoded_data(text: str, secrets: list[Span]) -> bool:
    """A key that is replaced whole hides nothing, so it does not count."""
    if DATA_URL.search(text):
        return True
    replaced = bytearray(len(text))
    for start, end, _ in secrets:
        replaced[start:end] = b"\1" * (end - start)
    for match in BASE64.finditer(text):
        if match[0].startswith(FILE_STARTS):
            return True
        if all(replaced[place] or not text[place].isalnum() for place in range(*match.span())):
            continue
        run = "".join(match[0].split())
        parts = (part for part in re.split("[/_-]", run) if len(part) >= 14)  # of a path or a name
        if _is_file(run) or any(map(_is_text, {run, *parts})):
            return True
    return False


def _is_file(run: str) -> bool:
    """Capitals and small letters take turns more often than in a path or in names in code."""
    if NAMED_HASH.fullmatch(run):
        return False
    letters = [letter.isupper() for letter in run if letter.isalpha()]
    turns = sum(a != b for a, b in pairwise(letters))
    return len(run) >= SHORTEST_FILE and turns > min(0.35 * len(run), 500)


def _is_text(run: str) -> bool:
    if hexadecimal := HEXADECIMAL.fullmatch(run):
        data = bytes.fromhex(hexadecimal[1])
    else:
        data = base64.urlsafe_b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
    text = "".join(data.decode(errors="replace").replace("\0", "").split())  # UTF-16 has zeros
    unreadable = sum(each == "\ufffd" or not each.isprintable() for each in text)
    return len(set(text)) > 4 and unreadable <= len(text) // 20
