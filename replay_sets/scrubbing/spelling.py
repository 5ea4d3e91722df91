"""One spelling for what can be typed in many ways, and the way back to the text as it was."""

import html
import unicodedata
from array import array
from urllib.parse import quote, unquote

import regex

ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "/": "/"}
ODD = regex.compile(
    r"""
      (?<!Users)\\[nrt"/] | \\u(?![dD][89a-fA-F])[0-9a-fA-F]{4} | \\\\   # JSON
    | %[2-7][0-9A-Fa-f] | %0[AaDd] | %[CcDd][0-9A-Fa-f]%[89ABab][0-9A-Fa-f]   # URLs
    | %[Ee][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f]){2}
    | \+(?<=[?&][\w.\[\]-]{1,40}=[^\s&]{1,300}\+)
    | &(?:nbsp|commat|\#\d{2,5}|\#x[0-9a-fA-F]{2,4}|[A-Za-z](?:acute|grave|uml|tilde));   # HTML
    | (?![\x00-\x7f])[\p{Zs}\p{Pd}\p{Nd}\p{Cf}\u2212\uff01-\uff5e]
    | (?<=\d)[ー·•・](?=\d{3})
    """,
    regex.VERBOSE,
)
# In a URL or a cookie, and not in `100%25` or `"%20s"`.
BEFORE_PERCENT = regex.compile(r"(?<=[=/]\S{0,2000})|(?=%40)")


class Plain:
    """A text with escapes read, and with ASCII for every kind of space, hyphen and digit."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        pieces: list[str] = []
        self.starts = array("l")  # for each character of `text`, its place in `typed`
        done = 0
        for odd in ODD.finditer(typed):
            if (meant := _meant(odd)) != odd[0]:
                pieces += [typed[done : odd.start()], meant]
                self.starts.extend(range(done, odd.start() + len(meant)))
                done = odd.end()
        self.starts.extend(range(done, len(typed) + 1))
        self.text = "".join([*pieces, typed[done:]])

    def typed_like(self, made: str, start: int, end: int) -> str:
        """A stand-in for `text[start:end]`, spelled in the way that this was."""
        spellings: dict[str, str] = {}
        for place in range(start, end):
            meant = self.text[place]
            typed = self.typed[self.starts[place] : self.starts[place + 1]]
            if meant.isdigit() and typed.isdecimal() and typed != meant and len(typed) == 1:
                spellings |= {str(n): chr(ord(typed) - int(meant) + n) for n in range(10)}
            elif not meant.isalnum() and typed != meant:
                spellings[meant] = typed
        in_url = (
            "%" in self.typed[self.starts[start] : self.starts[end]] or "+" in spellings.values()
        )
        if in_url and "%" not in self.text[start:end]:
            return "".join(spellings.get(each) or quote(each, safe="@+,") for each in made)
        return "".join(spellings.get(each, each) for each in made)


def _meant(odd: regex.Match[str]) -> str:
    """At most one character."""
    typed = odd[0]
    if typed[0] == "\\":
        if typed[1] == "u":
            return _plain(chr(int(typed[2:], 16)))
        return ESCAPED.get(typed[1], typed) if '"' in odd.string else typed
    if typed[0] == "%":
        read = unquote(typed) if BEFORE_PERCENT.match(odd.string, odd.start()) else typed
        return _plain(read) if len(read) == 1 else typed
    if typed[0] == "&":
        read = html.unescape(typed)
        return _plain(read) if len(read) == 1 else typed
    return " " if typed == "+" else "-" if typed in "ー·•・" else _plain(typed)


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if character == "\u2212" or (category == "Pd" and character != "—"):
        return "-"
    if "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)
    return {"Zs": " ", "Cf": ""}.get(category, character)
