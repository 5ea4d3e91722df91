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
# Text, which stays as it is, then what models mean literally though TeX would not: a percent sign
# starts a comment, and the space between two words is dropped.
LITERAL = re.compile(
    rf"(?P<text>{TEXT})|\\(?:[A-Za-z]+|.)|(?P<sign>%)|(?P<word>[^\W\d_]{{2,}}+) +(?=[^\W\d_]{{2}})"
)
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
    def literally(found: re.Match[str]) -> str:
        if found["text"]:
            return _respelled_text(found[0])
        return "\\%" if found["sign"] else f"{found['word']}\\ " if found["word"] else found[0]

    tex = LITERAL.sub(literally, ROW_SPACING.sub("", tex))
    if "\\begin" in tex:
        for written, known in ENVIRONMENTS.items():
            tex = re.sub(rf"(\\begin|\\end)\{{{written}\}}", rf"\1{{{known}}}", tex)
    elif "\\\\" in tex and "\\substack" not in tex:
        rows = "align*" if "&" in tex else "matrix"
        tex = rf"\begin{{{rows}}}{tex}\end{{{rows}}}"
    return tex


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
