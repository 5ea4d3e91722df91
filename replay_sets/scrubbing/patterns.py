"""Details that have a form: found by pattern, then confirmed by checksum or by a nearby word."""

import ipaddress
import re
from collections.abc import Callable, Iterator

from stdnum.br import cpf
from stdnum.cn import ric
from stdnum.es import dni, nie
from stdnum.in_ import aadhaar
from stdnum.kr import rrn
from stdnum.th import pin

from replay_sets.scrubbing import credentials, passwords
from replay_sets.scrubbing.labels import END, LINK, START
from replay_sets.scrubbing.spans import Kind, Span

Match = re.Match[str]

VERSION_LABEL = re.compile(r"(?i)(?:version|\bver|release|build|section|chrome|==|>=|<=)\W{0,4}\Z")
URL_LOGIN = re.compile(r"://[^\s:/@]*:\Z")
FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "shape")
PUBLIC_RESOLVERS = ("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "169.254.169.254")


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def _after(label: re.Pattern[str], match: Match) -> bool:
    return bool(label.search(match.string, max(0, match.start() - 50), match.start()))


def _is_email(match: Match) -> bool:
    login = match[0].startswith("git@") or _after(URL_LOGIN, match)
    return not login and match[0].rpartition(".")[2] not in FILE_TYPES


def _is_host(match: Match) -> bool:
    """An address that may be someone's, not a mask, a version or one that every machine has."""
    try:
        address = ipaddress.ip_address(match[0])
    except ValueError:
        return False
    if address.version == 6 and len(re.findall(r"\w{3,4}", match[0])) >= 5:
        return True
    common = address.is_loopback or address.is_multicast or address.is_reserved
    if common or match[0].startswith("0.") or match[0] in PUBLIC_RESOLVERS:
        return False
    if address.version == 6:
        return len(re.findall(r"\w+", match[0])) >= 3
    return not _after(VERSION_LABEL, match)


def _has_digits(least: int) -> Callable[[Match], bool]:
    return lambda match: len(digits_of(match["it"])) >= least


# The detail is the group `it`, or else the whole match. `bool` takes any match.
RULES: list[tuple[Kind, str, Callable[[Match], object]]] = [
    *((Kind.SECRET, *rule) for rule in credentials.RULES + passwords.RULES),
    (
        Kind.EMAIL,
        r"(?<![\w.%+-])\w[\w.%+'-]{0,63}(?:@| ?[\[(]at[\])] ?)"
        r"(?:[\w-]{1,63}\.){1,6}[^\W\d_]{2,24}(?![^\W_]|\()",
        _is_email,
    ),
    (
        Kind.BANK,
        rf"(?i)(?<![a-z])(?:account|acct|a/c|routing|aba|sort[ _]?code|bsb|iban|konto\w*)\.?{LINK}"
        rf"(?P<it>(?:[A-Z]{{2}}\d\d[A-Z]{{0,4}})?\d{{2,24}}(?:[ -]\d{{2,10}}){{0,5}}){END}",
        _has_digits(6),
    ),
    (Kind.CARD, rf"(?i)\b(?:cvv2?|cvc|security code){LINK}(?P<it>\d{{3,4}})\b", bool),
    (Kind.NATIONAL_ID, rf"{START}\d{{3}}-\d\d-\d{{4}}{END}", bool),
    (Kind.NATIONAL_ID, r"\b[A-Z]{2}( ?)\d\d\1\d\d\1\d\d\1[A-D]\b", bool),
    (Kind.NATIONAL_ID, r"\b[A-Z]{3}[PCHFT][A-Z]\d{4}[A-Z]\b", bool),
    (Kind.NATIONAL_ID, r"\b[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]\b", bool),
    (
        Kind.NATIONAL_ID,
        rf"{START}(?:\d{{4}} \d{{4}} \d{{4}}|\d{{3}}\.\d{{3}}\.\d{{3}}-\d\d"
        rf"|[\dXYZ]\d{{7}}-?[A-Z]){END}",
        lambda match: any(form.is_valid(match[0]) for form in (aadhaar, cpf, dni, nie)),
    ),
    (
        Kind.NATIONAL_ID,
        r"(?<![A-Za-z])(?:SIN|TIN|EIN|ITIN|NHS|BSN|TFN|DNI|CPF|NRIC|NI|(?i:ssn|passport|aadhaa?r"
        r"|social[ _](?:security|insurance)|my social|medicare"
        r"|national[ _](?:id|identity|insurance)"
        r"|driv(?:er['’]?s?|ing)[ _]licen[cs]e|tax[ _](?:id|file|number)|steuer-?id|pesel"
        rf"|personnummer|(?:id|identity)[ _]card))(?i:{LINK})"
        r"(?P<it>[A-Z\d]{1,20}(?:[ .-][A-Z]?\d[A-Z\d]{0,9}){0,6})\b",
        _has_digits(4),
    ),
    (
        Kind.NATIONAL_ID,
        rf"{START}(?:\d{{17}}[\dXx]|\d{{6}}-\d{{7}}|\d-\d{{4}}-\d{{5}}-\d\d-\d){END}",
        lambda match: any(form.is_valid(match[0]) for form in (ric, rrn, pin)),
    ),
    (Kind.IP, r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", _is_host),
    (Kind.IP, r"(?<![\w:])[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){2,7}(?![\w]|:\w)", _is_host),
]
COMPILED = [(kind, re.compile(pattern), confirm) for kind, pattern, confirm in RULES]


def find_forms(text: str) -> Iterator[Span]:
    for kind, pattern, confirm in COMPILED:
        group = "it" if "it" in pattern.groupindex else 0
        for match in pattern.finditer(text):
            if confirm(match):
                yield Span(*match.span(group), kind)
