"""Passwords, PINs and one-time codes as people tell them in prose."""

import re
from collections.abc import Callable, Iterator

import regex

from replay_sets.scrubbing.credentials import STANDS_FOR_ONE, Match
from replay_sets.scrubbing.labels import ABOUT, END, LINK, START, TOLD
from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.reading import LIKELY, SURE, Reading
from replay_sets.scrubbing.spans import Kind, Span

PASSWORD = r"pass(?:word|wd|phrase|code|wort)|pwd?|contraseña|mot de passe|senha|wachtwoord|пароль"
CODE = (
    r"pin|otp|(?:verification|one[ -]time|recovery|backup|access|door|gate|alarm|2fa|mfa"
    r"|log-?in|sign-in|sms|unlock|authenticat(?:ion|or)|entry|reset|keypad|\w{1,3}-digit)[ _]code"
    r"|(?:texted|sent|e-?mailed) (?:me|us) (?:the|a|this) code"
)
CLAUSE_END = re.compile(r"[.,;!)]| *(?:\n|$)| (?:and|but|if|so|or|please|which)\b")
# Talk of getting in somewhere, but not a name in code such as `user.password` or `login(`.
SIGNING_IN = re.compile(
    rf"(?i)(?<![\w.$/-])(?:(?:{PASSWORD})s?|p/w|pass(?= ?[:=]| is| was)|creds|credentials"
    r"|(?:log|logg(?:ed|ing)|sign(?:ed|ing)?)[ -]?(?:in|on)(?:to)?|unlock(?:s|ed)?|wi-?fi"
    r"|(?:wpa2?|network|recovery) key)(?![\w(=/-]|\.\w)"
)
SENTENCE_END = re.compile(r"\n|[.?] ")
SIGNS = re.compile(r".[!#$%&*@^+~].|[\d!#$%&*][!#$%&*]$")  # not those of `@name` or `Stop!`
LITTLE_WORDS = re.compile(
    r"(?i)\b(?:an?|the|and|or|but|not|no|to|too|of|in|on|at|for|with|by|as|is|it|than|that|so|very)\b"
)
# What people say of a password, as in "my password is wrong".
STATES = re.compile(
    r"(?i)\w+(?:ed|ing|ly|ble|ive|less)|(?:in|un)?(?:correct|valid|secure|safe|known)|wrong|right"
    r"|weak|strong|long|short|empty|blank|null|none|true|false|fine|okay|good|gone|lost|same|there"
    r"|here|below|above|forgotten|hidden|stolen|broken|reset|sent|shown|given|kept|optional|secret"
    r"|mandatory|private|public|different|simple|complex|easy|unique|random|temporary|text|password"
)
NO_PASSWORD = re.compile(
    rf"^\$[A-Z_]+$|(?i:{STANDS_FOR_ONE}|^[^\w!@#$]|^[\w.$]+[(\[{{<]|^\d+(?:\+|-\w+)$)"
)

# As a password manager makes them, which can look like code.
GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])(?!.*[a-z]{5})[\w!@#$%^&*()+-]{8,}")
# A variable, a standard, a measure, a product with its number, a format or an escape.
NAMES_A_THING = re.compile(
    r"\w+(?:_\w+)+|[A-Z]{2,5}-?\d+|\d+(?:-?[a-z]{1,9}|[A-Z][A-Za-z]{1,2})|[A-Za-z]+-?\d|v\d\w*"
    r"|[A-Za-z]+(?:\d[A-Z][a-z]+)+|[A-Za-z]+&[A-Za-z]+|\S*(?:%[sd]|&\w+=|\+\+)\S*"
)


def _is_told_password(match: Match) -> bool:
    """In prose. A plain word counts only where it is all that is said of someone's password."""
    value, text = match["it"], match.string
    if NO_PASSWORD.search(value):
        return bool(GENERATED.fullmatch(value))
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
    """A jumble near talk of signing in. The less it is like a name, the further off that may be."""
    value, text = match[0], match.string
    digits, signs = re.search(r"\d", value), SIGNS.search(value)
    if not ((digits or signs) and re.search("[A-Za-z]{2}|[A-Za-z].+[A-Za-z]", value)):
        return False
    if NAMES_A_THING.fullmatch(value) or NO_PASSWORD.search(value):
        return False
    before, after = (
        text[max(0, match.start() - 120) : match.start()],
        text[match.end() : match.end() + 80],
    )
    if not (digits and (signs or not value.islower())):
        before, after = SENTENCE_END.split(before)[-1], SENTENCE_END.split(after)[0]
    return bool(SIGNING_IN.search(f"{before} {after}"))


def _is_whole_phrase(match: Match) -> bool:
    """Some words that are all that is said of a password, and are not about it."""
    words = match["it"].split()
    states = sum(bool(STATES.fullmatch(word)) for word in words)
    return states < len(words) / 2 and not LITTLE_WORDS.search(match["it"])


# The detail is the group `it`, or else the whole match. `bool` takes any match.
RULES: list[tuple[str, Callable[[Match], object]]] = [
    (
        r"(?i)\b(?P<own>(?:my|our|his|her|their|wi-?fi|admin|temporary) (?:[\w-]{1,20} )?)?"
        rf"""(?:{PASSWORD}){TOLD}(?P<it>[^\s"'`]{{3,127}}[^\s"'`”’.,;:?!)}}\\])""",
        _is_told_password,
    ),
    (
        r"""(?:(?<!\S)|(?<=\s[("'`“‘]))[\w!#$@][\w!#$%&*@^+~-]{5,40}"""
        r"""(?![^\s.,;?)"'`”’]|\.\w|['’]s)""",
        _is_password_nearby,
    ),
    (
        rf"""(?i)\b(?:{PASSWORD})(?: [\w'’]{{1,12}}){{0,6}}? (?:is|was|to|as|from|be),? ["'“‘]"""
        r"""(?P<it>[^\n"'”’]{4,80})["'”’]""",
        lambda match: not NO_PASSWORD.search(match["it"]),
    ),
    (
        rf"(?i)\b(?:pass ?phrase|(?:seed|recovery) phrase|(?:my|our) password){ABOUT}"
        r"(?: is| was|:):? (?P<it>[a-z]{2,12}(?: [a-z]{2,12}){2,23})(?=[.,;!]| *(?:\n|$))",
        _is_whole_phrase,
    ),
    (
        r"(?:\b(?:PIN|OTP|[Pp]asscode|[Mm]y pin|combination|keypad|lockbox)\b[^\d\n.?]{1,40}?"
        rf"|(?=\d{{4,8}} (?:is|was|as) (?:my|the|our|her|his) (?:\w+ )?(?i:{CODE}|passcode)\b))"
        rf"{START}(?P<it>\d{{4,8}}){END}",
        bool,
    ),
    (
        rf"(?i)\b(?:{CODE})(?: (?:I|we|you|they) \w{{2,9}})?{LINK}"
        rf"(?P<it>\d{{3,4}}[ -]\d{{3,4}}|\d{{4,10}}){END}",
        bool,
    ),
]


TOLD_IN_OTHER_SCRIPTS = re.compile(
    r"(?:密[码碼钥鑰]|口令|[验驗][证證][码碼]|パスワード|暗証番号|キー"
    r"|비밀번호|인증번호|รหัส|كلمة (?:المرور|السر))"
    r"[^!-9;-~\n]{0,8}([!#-&*+\-./\w@^]{4,128})",
    re.ASCII,
)
VALUE = re.compile(r"(?:[\w!@#$%^*+/~.-]|&(?!\w{1,30}=))+", re.ASCII)
KEY = re.compile(r"[A-Za-z_.-]{1,24}=[\"']?\w{4}")  # the name of a cookie or a parameter
SHORT_HASH = re.compile(r"[\da-f]{7}")
# The password and the port of a URL, which have a rule of their own.
LOGIN = regex.compile(r"(?<=://[^\s/?]{0,200}:)")
# A hash, an id or a name in code, which the model often takes for a secret.
NO_SECRET = re.compile(
    r"(?i)[\da-f-]{32,64}|0x[\da-f]+|[a-z]+(?:[_.][a-z]+)+\d?|[\d.-]+|.*(?:\d\.\d|\.\.|##).*"
)


def find_secrets(reading: Reading, lexicon: Lexicon) -> Iterator[Span]:
    """Those after a label in a script that patterns skip, and those that the model finds."""
    for told in TOLD_IN_OTHER_SCRIPTS.finditer(reading.text):
        if re.search(r"[\d!@#$%^&*]", told[1]):
            yield Span(*told.span(1), Kind.SECRET)
    if not any(reading.stretches("secret", "password")):
        return
    for match in VALUE.finditer(reading.text):
        start, end = match.start(), match.start() + len(match[0].rstrip("."))
        if end - start < 4 or KEY.match(reading.text, start) or LOGIN.match(reading.text, start):
            continue
        if _is_found_key(reading, start, end, lexicon) or _is_found_password(reading, start, end):
            yield Span(start, end, Kind.SECRET)


def _is_found_key(reading: Reading, start: int, end: int, lexicon: Lexicon) -> bool:
    value, odds = reading.text[start:end], reading.odds_for("secret")[start:end]
    if odds.mean() < LIKELY:
        return False
    pin = value.isdigit() and len(value) <= 8 and odds.min() >= LIKELY
    ordinary = NO_SECRET.fullmatch(value) or NO_PASSWORD.search(value) or lexicon.is_token(value)
    jumble = re.search(r"[\d!@#$%^&*]", value) or (
        len(value) < 20 and not reading.is_in_code(start, end)
    )
    return bool(pin or GENERATED.fullmatch(value) or (jumble and not ordinary))


def _is_found_password(reading: Reading, start: int, end: int) -> bool:
    """By our head, which takes plain words too where the sentence shows them to be a password."""
    value = reading.text[start:end]
    if reading.mean_odds("password", start, end) < (SURE if value.isalpha() else 0.6):
        return False
    in_code = (NO_SECRET.fullmatch(value) or SHORT_HASH.fullmatch(value)) and not value.isdigit()
    return not (in_code or NO_PASSWORD.search(value) or STATES.fullmatch(value))
