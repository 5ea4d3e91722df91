"""Keys, tokens, passwords and one-time codes: by their form, or by the words before them."""

import re
from collections.abc import Callable
from itertools import pairwise

from reviews.replay_sets.scrubbing.labels import ABOUT, END, LINK

Match = re.Match[str]

SECRET_PREFIX = (
    r"sk-(?:ant-\w{3,6}-|proj-|svcacct-|or-v1-)?|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_"
    r"|glpat-|xox[abeprs]-|xapp-|AKIA|ASIA|AIza|ya29\.|hf_|npm_|pypi-|gsk_|xai-|shpat_|SG\.|eyJ"
)
SECRET_LABEL = (
    r"pass(?:word|wd|phrase|code)|_pass|pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|auth|licen[cs]e|client|signing|encryption)[ _-]?key"
)
PASSWORD = r"pass(?:word|wd|phrase|code|wort)|pwd?|contraseña|mot de passe|senha|wachtwoord|пароль"
CODE = (
    r"pin|otp|(?:verification|one[ -]time|recovery|backup|access|door|gate|alarm|2fa|mfa"
    r"|log-?in|sms|unlock|authentication)[ _]code"
    r"|(?:texted|sent|e-?mailed) (?:me|us) (?:the|a|this) code"
)
# Between a label and its value in prose: ` is `, ` was changed to `, or just a space.
TOLD = (
    rf"\b{ABOUT}(?:(?P<verb> ?:|['’]s| -|(?: (?:is|was|ist|es|est|é|should be|has been|now|still"
    r"""|just|set|reset|changed|to)){1,4}:?)? |:)(?P<quote>["'`“‘])?"""
)
CLAUSE_END = re.compile(r"[.,;!)]| *(?:\n|$)| (?:and|but|if|so|or|please|which)\b")
NEAR_PASSWORD = re.compile(
    rf"(?i)(?<![\w.$-])(?:{PASSWORD}|pass is|creds|credentials|(?:wpa2?|wi-?fi) key)(?![\w(=])"
)
SENTENCE_END = re.compile(r"\n|[.?] ")
# What people say of a password, as in "my password is wrong".
STATES = re.compile(
    r"(?i)\w+(?:ed|ing|ly|ble|ive|less)|(?:in|un)?(?:correct|valid|secure|safe|known)|wrong|right"
    r"|weak|strong|long|short|empty|blank|null|none|true|false|fine|okay|good|gone|lost|same|there"
    r"|here|below|above|forgotten|hidden|stolen|broken|reset|sent|shown|given|kept|optional|secret"
    r"|mandatory|private|public|different|simple|complex|easy|unique|random|temporary|text|password"
)
# A placeholder, an attribute, an address or the name of an algorithm.
STANDS_FOR_ONE = (
    r"your|xxx|^[a-z_]+(\.[a-z_]\w*)+$|^https?:"
    r"|^(?:sha|md|aes|base|utf|argon|pbkdf|wpa|u?int)-?\d{1,3}(?:-?[a-z]{1,3})?$"
)
NO_CREDENTIAL = re.compile(rf"(?i)^[$<{{%*/+]|[(\[]|{STANDS_FOR_ONE}")
NO_PASSWORD = re.compile(
    rf"^\$[A-Z_]+$|(?i:{STANDS_FOR_ONE}|^[^\w!@#$]|^[\w.$]+[(\[{{<]|^\d+(?:\+|-\w+)$)"
)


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


def _is_told_password(match: Match) -> bool:
    """In prose. A plain word counts only where it is all that is said of someone's password."""
    value, text = match["it"], match.string
    if NO_PASSWORD.search(value):
        return False
    if re.search(r"\d", value):
        return True
    if not match["verb"]:
        return False
    if match["quote"] or re.search(r"\w[!@#$%^&*]+\w", value):
        return True
    meant = match["own"] or match[0].startswith("Password:")
    plain = value.isalpha() and not STATES.fullmatch(value)
    return bool(meant and plain and CLAUSE_END.match(text, match.end()))


def _is_password_nearby(match: Match) -> bool:
    """A word of letters and digits, in a sentence that speaks of a password."""
    value, start = match[0], match.start()
    if not (re.search(r"\d", value) and re.search("[A-Za-z]{2}", value)):
        return False
    if re.fullmatch(r"[a-z\d]+(_[a-z\d]+)+|[A-Z]{2,5}-\d+", value):  # a variable, or a standard
        return False
    before = SENTENCE_END.split(match.string[max(0, start - 50) : start])[-1]
    after = SENTENCE_END.split(match.string[match.end() : match.end() + 30])[0]
    return bool(NEAR_PASSWORD.search(f"{before} {after}")) and not NO_PASSWORD.search(value)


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
    (r"://[^\s:/@]{0,64}:(?P<it>[^\s/@${<]{3,128})@", bool),
    (
        r"""\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,64}:(?P<it>\w[^\s"']{3,128})""",
        bool,
    ),
    (r"""\bmysql\w* [^\n]{0,200}?(?<= )-p["']?(?P<it>\w[^\s"']{3,128})""", bool),
    (r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<it>[\w/-]{20,200})", bool),
    (r"\b(?:Bearer|Basic) (?P<it>[\w.~+/-]{12,}=*)", _has_digit),
    (
        rf"""(?i)(?P<label>{SECRET_LABEL})(?:["']? ?(?:[:=]|=>|:=)| is:?| was| to) ?["'`]?"""
        r"""(?P<it>[^\s"'`,;&]{5,200}[^\s"'`,;&.)}\\])""",
        _is_credential,
    ),
    (rf"(?i)(?:{SECRET_LABEL}){TOLD}(?P<it>[\w+/-]{{12,200}}=*)(?![\w(\[])", _is_told_key),
    (
        r"(?i)\b(?P<own>(?:my|our|his|her|their|wi-?fi|admin|temporary) (?:[\w-]{1,20} )?)?"
        rf"""(?:{PASSWORD}){TOLD}(?P<it>[^\s"'`]{{3,127}}[^\s"'`”’.,;:?!)}}\\])""",
        _is_told_password,
    ),
    (
        r"(?<!\S)\w[\w!#$%&*@-]{7,40}(?![^\s.,;?)]|\.\w)|(?<= \()\w{8,40}(?=\))",
        _is_password_nearby,
    ),
    (
        rf"(?i)\b(?:{CODE})(?: (?:I|we|you|they) \w{{2,9}})?{LINK}"
        rf"(?P<it>\d{{3,4}}[ -]\d{{3,4}}|\d{{4,10}}){END}",
        bool,
    ),
    (r"(?<![\w/+.-])[\w-]{24,128}(?![\w/+-])", _looks_random),
]
