"""TeX as MathML, which browsers lay out themselves."""

import re
from collections import Counter
from functools import lru_cache
from html import unescape
from unicodedata import normalize
from xml.etree.ElementTree import Element, tostring

import nh3
from latex2mathml.converter import convert_to_element

ELEMENTS = """
    math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace
    msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
ATTRIBUTES = """
    accent columnalign display displaystyle fence form linethickness mathvariant movablelimits
    notation stretchy
"""
_cleaner = nh3.Cleaner(
    tags=set(ELEMENTS.split()), attributes={"*": set(ATTRIBUTES.split()), "mspace": {"width"}}
)

# The converter lays out rows only in the environments on the right.
ENVIRONMENTS = {
    r"(?:aligned|align|flalign|eqnarray)\*?": "align*",
    r"(?:gathered|gather|multline)\*?": "matrix",
    "dcases": "cases",
}
TEXT = r"\\(?:text(?:bf|it|rm|sf|tt|normal)?|mbox)\s*\{(?:[^{}\\]|\\[^{}])*\}"
# What models write and TeX would read otherwise, with the TeX that they mean.
MEANT = {
    "%": r"\\%",  # would start a comment
    r"(?<=[^\W\d_]{2}) +(?=\w)|(?<=[\w%]) +(?=[^\W\d_]{2})": r"\\ ",  # would join two words
    r"(?<= )~(?= )|(?<=\d)~(?=\d)|~(?=[A-Z]\w*\()": r"\\sim ",  # would be a space
    r"\\not ?=": r"\\neq ",
    # Only the first character would be raised or lowered.
    r"(?<=\^)(?<!_.\^)(?:-?\d\d+|-\w|\([^(){}]+\))|(?<=_)[A-Za-z]{3,}+(?![_^])": r"{\g<0>}",
}
# Text and commands stay as they are.
RESPELLED = re.compile(
    rf"(?P<text>{TEXT})|{'|'.join(f'({written})' for written in MEANT)}|\\(?:[A-Za-z]+ *|.)"
)
BRACE = re.compile(rf"{TEXT}|\\.|[{{}}]")
SET_OPERATOR = r"(?:=|\\(?:in|notin|cup|cap|su[bp]set(?:eq)?|setminus|neq?|times|to))"
BEFORE_SET = re.compile(rf"{SET_OPERATOR}\s*$")
BEFORE_ARGUMENT = re.compile(r"(?:[_^}\]]|\\[A-Za-z]+\*?)\s*$")
MEMBERS = re.compile(r"\w.*(?:(?<![\\{]),(?!\d{3}\b)|[|:]|\\mid).*\w")
ONLY_GROUPS = re.compile(r"\\(?:over|choose|atop|frac|bf|rm|it|cal|color|\w+style)\b")
# Commands, with those arguments that only set the layout.
UNSEEN = re.compile(
    r"\\begin\{array\}\s*\{[^}]*\}|\\(?:begin|end|(?:text)?color|[hm]space)\s*\{[^}]*\}|\\[A-Za-z]+|\\\\"
)
MEANINGFUL = re.compile(r"[^\W_]|[%$+=<>/!]")
INNER_FORMULA = re.compile(r"(?<!\\)\$([^$\s](?:[^$]*[^$\s\\])?)\$(?!\d)")
ROW_SPACING = re.compile(r"(?<=\\\\)\[[\d.]+ ?(?:pt|e[mx]|[cm]m)\]|\\label\{[^}]*\}")


@lru_cache(maxsize=4096)
def mathml(tex: str, displayed: bool) -> str | None:
    """None where the result would lack a letter, digit or sign of the source, or show a command."""
    tex = _respelled(tex)
    try:
        tree = convert_to_element(tex, display="block" if displayed else "inline")
    except Exception:  # the converter's errors share no base class
        return None
    for element in tree.iter():
        if element.tag == "mi" and (element.text or "").startswith("\\"):
            return None
        _fit(element)
    written = Counter(MEANINGFUL.findall(normalize("NFKC", UNSEEN.sub("", tex))))
    if written - Counter(normalize("NFKC", "".join(tree.itertext()))):
        return None
    return _cleaner.clean(tostring(tree, encoding="unicode"))


def _respelled(tex: str) -> str:
    def as_meant(found: re.Match[str]) -> str:
        if found["text"]:
            return _respelled_text(found[0])
        return found.expand([*MEANT.values()][found.lastindex - 2]) if found.lastindex else found[0]

    tex = RESPELLED.sub(as_meant, _with_set_braces(ROW_SPACING.sub("", tex)))
    if "\\begin" in tex:
        for written, known in ENVIRONMENTS.items():
            tex = re.sub(rf"(\\begin|\\end)\{{{written}\}}", rf"\1{{{known}}}", tex)
    elif "\\\\" in tex and "\\substack" not in tex:
        rows = "align*" if "&" in tex else "matrix"
        tex = rf"\begin{{{rows}}}{tex}\end{{{rows}}}"
    return tex


def _with_set_braces(tex: str) -> str:
    """TeX shows no bare braces, but those of `A = {1, 2}` are a set's."""
    opened: list[int] = []
    pairs: list[tuple[int, int]] = []
    for brace in BRACE.finditer(tex):
        if brace[0] == "{":
            opened.append(brace.start())
        elif brace[0] == "}" and opened:
            pairs.append((opened.pop(), brace.start()))
    shown: set[int] = set()
    end_of_set = 0
    for start, end in sorted(pairs):
        before, inside = tex[max(0, start - 30) : start], tex[start + 1 : min(end, start + 100)]
        operand = BEFORE_SET.search(before)
        if (BEFORE_ARGUMENT.search(before) and not operand) or ONLY_GROUPS.search(inside):
            continue
        member = end < end_of_set and before.rstrip().endswith(("{", ","))
        has_script = tex.startswith(("^", "_"), end + 1)
        if member or MEMBERS.search(inside) or (operand and not has_script):
            shown |= {start, end}
            end_of_set = max(end_of_set, end)
    return "".join(f"\\{each}" if at in shown else each for at, each in enumerate(tex))


def _respelled_text(tex: str) -> str:
    """The converter reads no formula inside text, and takes "5 min" for a length in inches."""
    command, _, text = tex[:-1].partition("{")
    text = INNER_FORMULA.sub(lambda inner: f"}}{inner[1]}{command}{{", text)
    return f"{command}{{{text}}}".replace("{%", "{\\%").replace(" ", "\xa0")


def _fit(element: Element) -> None:
    text = unescape(element.text or "")  # the converter writes symbols as entities
    if element.tag == "mtext":
        text = re.sub(r"\\([%$&#_])", r"\1", text)
        text = re.sub(r"\\[,;:\xa0]", "\xa0", text)
    elif element.tag == "mi" and len(text) > 1:
        text += "\N{THIN SPACE}"  # "sin x", not "sinx"
    elif element.tag == "mspace" and not re.fullmatch(r"[0-2](\.\d+)?em", element.get("width", "")):
        narrows = element.get("width", "").startswith(("-", "negative"))
        element.set("width", "0em" if narrows else "1em")
    element.text = text
