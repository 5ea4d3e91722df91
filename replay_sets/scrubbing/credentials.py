"""Keys and tokens, and passwords in code: by their form, or by the label before them."""

import re
from collections.abc import Callable
from itertools import pairwise

from replay_sets.scrubbing.labels import TOLD

Match = re.Match[str]

SECRET_PREFIX = (
    r"sk-(?:ant-\w{3,6}-|proj-|svcacct-|or-v1-)?|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_"
    r"|glpat-|xox[abeprs]-|xapp-|AKIA|ASIA|AIza|ya29\.|hf_|npm_|pypi-|gsk_|xai-|shpat_|SG\.|eyJ"
)
SECRET_LABEL = (
    r"pass(?:word|wd|phrase|code)|_pass|pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|auth|licen[cs]e|client|signing|encryption)[ _-]?key"
)
# A placeholder, an attribute, an address or the name of an algorithm.
STANDS_FOR_ONE = (
    r"your|xxx|^[a-z_]+(\.[a-z_]\w*)+$|^https?:"
    r"|^(?:sha|md|aes|base|utf|argon|pbkdf|wpa|u?int)-?\d{1,3}(?:-?[a-z]{1,3})?$"
)
NO_CREDENTIAL = re.compile(rf"(?i)^[$<{{%*/+]|[(\[]|{STANDS_FOR_ONE}")


def _looks_random(match: Match) -> bool:
    """Letters of both cases and digits, changing too often to be words."""
    classes = [c.isupper() + 2 * c.isdigit() for c in match[0] if c.isalnum()]
    changes = sum(a != b for a, b in pairwise(classes))
    return classes.count(2) >= 2 and len(set(classes)) == 3 and changes > 0.45 * len(classes)


def _is_credential(match: Match) -> bool:
    """Not a variable, a placeholder or a word of the sentence."""
    value = match["it"]
    if NO_CREDENTIAL.search(value):
        return False
    if re.search(r"\d", value):
        return not value.isdigit() or "pass" in match["label"].lower() or len(value) > 11
    if "pass" not in match["label"].lower() or "passw" in value.lower():
        return False
    quoted = match.string[match.start("it") - 1] in "\"'"
    return quoted or bool(re.search(r"[!@#$%^&*]|\w-\w+-\w", value))


def _has_digit(match: Match) -> bool:
    return bool(re.search(r"\d", match["it"]))


def _is_told_key(match: Match) -> bool:
    return len(re.findall(r"\d", match["it"])) >= 3 and not NO_CREDENTIAL.search(match["it"])


# The detail is the group `it`, or else the whole match. `bool` takes any match.
RULES: list[tuple[str, Callable[[Match], object]]] = [
    (r"PRIVATE KEY(?: BLOCK)?-----\s+(?P<it>[\w+/=\s\\]{16,})", bool),
    (
        rf"(?<![\w-])(?:{SECRET_PREFIX})[\w-]{{12,}}(?:\.[\w-]{{6,}}){{0,2}}",
        lambda match: re.search(r"[A-Z\d]", match[0][4:]),
    ),
    (r"://[^\s:/@]{0,64}:(?!pass(?:word)?@)(?P<it>[^\s/@${<]{3,128})@", bool),
    (
        r"""\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,64}:(?P<it>\w[^\s"']{3,128})""",
        bool,
    ),
    (r"""\bmysql\w* [^\n]{0,200}?(?<= )-p["']?(?P<it>\w[^\s"']{3,128})""", bool),
    (r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<it>[\w/-]{20,200})", bool),
    (
        r"(?i)\b(?:creds|credentials|login)\W{1,3}(?:are )?[\w.@-]{1,64}[:/]"
        r"(?P<it>[\w!@#$%^&*]{5,})",
        _has_digit,
    ),
    (r"\b(?:Bearer|Basic) (?P<it>[\w.~+/-]{12,}=*)", _has_digit),
    (
        rf"""(?i)(?P<label>{SECRET_LABEL})(?:["']? ?(?:[:=]|=>|:=)| is:?| was| to) ?["'`]?"""
        r"""(?P<it>[^\s"'`,;&]{5,200}[^\s"'`,;&.)}\\])""",
        _is_credential,
    ),
    (rf"(?i)(?:{SECRET_LABEL}){TOLD}(?P<it>[\w+/-]{{12,200}}=*)(?![\w(\[])", _is_told_key),
    (r"(?i)\b(?:key|token|secret)(?: is|:)? (?P<it>[\da-f]{32,128})\b", bool),
    (r"(?<![\w/+.-])[\w-]{24,128}(?![\w/+-])", _looks_random),
]
