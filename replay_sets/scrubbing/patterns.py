"""Details that have a form: found by pattern, then confirmed by checksum or by a nearby word."""

import ipaddress
import re
from collections.abc import Callable, Iterator

import phonenumbers
from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.es import dni, nie
from stdnum.in_ import aadhaar

from replay_sets.scrubbing import credentials, passwords
from replay_sets.scrubbing.labels import END, LINK, START
from replay_sets.scrubbing.spans import Kind, Span

Match = re.Match[str]

PHONE_LABEL = re.compile(
    r"(?i)(?<![a-z])(?:(?:tele)?phone|tel|telefon\w*|tel[eé]fono|téléphone|mobile?|cell|celular|fax"
    r"|call"
    r"|called|ring|whatsapp|sms|text (?:me|her|him|us)|reach|contact|dial|(?:my|her|his) number)"
    r"(?![a-z])[^\d\n]{0,30}\Z"
)
CARD_LABEL = re.compile(r"(?i)(?:card|visa|amex|credit|debit|\bcc)[^\d\n]{0,30}\Z")
ISSUED_CARD = re.compile(r"(4\d|5[0-8]|2[2-7]|6\d|35)\d{14}(\d{3})?|3[47]\d{13}|3[068]\d{12}")
VERSION_LABEL = re.compile(r"(?i)(?:version|\bver|release|build|section|chrome|==|>=|<=)\W{0,4}\Z")
URL_LOGIN = re.compile(r"://[^\s:/@]*:\Z")
FILE_TYPES = ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "shape")
PUBLIC_RESOLVERS = ("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "169.254.169.254")

SURE_STREETS = "street|avenue|road|boulevard|lane|terrace|crescent|parkway|highway|gardens"
STREETS = (
    f"{SURE_STREETS}|st|ave|rd|blvd|ln|drive|dr|court|ct|place|pl|way|circle|cir|square|sq|close"
    "|trail|pkwy|hwy|plaza|row|mews|grove|loop|walk|alley|quay|parade|broadway|hill|ridge|pike"
)
STREETS_FIRST = "rue|avenue|boulevard|allée|chemin|impasse|quai|place"
STREETS_BEFORE = "Calle|Carrer|Avenida|Paseo|Plaza|Rua|Via|Viale|Piazza|Corso"
STREET_ENDS = "stra(?:ß|ss)e|str\\.|weg|platz|allee|gasse|straat|gracht|laan|gatan|vägen|gade|vej"
UNITS = "apt|apartment|suite|ste|unit|flat|floor|level"
WORD = r"[A-ZÀ-Þ][\w'’-]{1,24}"
HOUSE = r"\d{1,5}[A-Za-z]?"
UK_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}"
STATE_AND_CODE = r"[A-Z]{2,3},? (?:\d{4,5}(?:-\d{4})?|[A-Z]\d[A-Z] ?\d[A-Z]\d)"
POSTCODE = rf"(?:{STATE_AND_CODE}|{UK_POSTCODE}|\d{{5}})"
TOWN = rf"{WORD}(?: {WORD}){{0,2}}"
UNIT = rf"(?:,? (?:(?i:{UNITS})\.? ?#?|#)\d{{0,5}}[A-Z]?\b(?<! ))?"
TAIL = (
    rf"(?:\.?{UNIT}(?:(?:, ?|,? ?\n ?| )(?:{TOWN}(?:, {TOWN})?,?\s{POSTCODE}"
    rf"|\d{{4,5}}(?: [A-Z]{{2}})? {TOWN})\b|, {TOWN}(?:, [A-Z]{{2}}\b)?(?=[.,;)\"\n]|$))?(?<!\.))?"
)
PARTICLES = r"(?:(?:de|du|des|la|le|del|della|di|da|do|dos|das|los) |[ld]['’]){0,2}"


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def _after(label: re.Pattern[str], match: Match) -> bool:
    return bool(label.search(match.string, max(0, match.start() - 50), match.start()))


def _is_email(match: Match) -> bool:
    login = match[0].startswith("git@") or _after(URL_LOGIN, match)
    return not login and match[0].rpartition(".")[2] not in FILE_TYPES


def _is_card(match: Match) -> bool:
    digits = digits_of(match[0])
    issued = ISSUED_CARD.fullmatch(digits)
    labelled = len(digits) >= 13 and _after(CARD_LABEL, match)
    grouped = re.fullmatch(r"[45]\d{3}([ -]\d{4}){3}", match[0])  # perhaps with a typing slip
    return labelled or bool(grouped) or bool(issued and luhn.is_valid(digits))


def _is_phone(match: Match) -> bool:
    text, digits = match[0], digits_of(match[0])
    if not 7 <= len(digits) <= 15 or re.match(r"\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4}$", text):
        return False
    if text.startswith("+"):
        return phonenumbers.is_possible_number_string(text, phonenumbers.UNKNOWN_REGION)
    if re.fullmatch(r"(1[ .-]?)?(\(\d{3}\) ?\d{3}[ .-]?|\d{3}([.-])\d{3}\3)\d{4}", text):
        return True
    if re.fullmatch(r"\d{3} \d{3} \d{4}", text) and _is_dialable(text, "US"):
        return True
    if _after(PHONE_LABEL, match):
        return not re.fullmatch(r"\d+\.\d+", text)
    return bool(re.fullmatch(r"\(?0[1-9]\d{0,3}\)?( \d{2,8}){1,4}", text)) and any(
        _is_dialable(text, region) for region in ("GB", "FR", "DE", "AU", "IN") if len(digits) >= 10
    )


def _is_dialable(text: str, region: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(text, region))
    except phonenumbers.NumberParseException:
        return False


def _is_host(match: Match) -> bool:
    """An address that may be someone's, not a mask, a version or one that every machine has."""
    try:
        address = ipaddress.ip_address(match[0])
    except ValueError:
        return False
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
        r"(?<![\w.%+-])\w[\w.%+'-]{0,63}(?:@|%40| ?\[at\] ?)"
        r"(?:[\w-]{1,63}\.){1,6}[A-Za-z]{2,24}\b(?!\()",
        _is_email,
    ),
    (
        Kind.BANK,
        r"\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){2,7}(?: ?\d{1,3}|[A-Z\d]{1,3})?\b",
        lambda match: iban.is_valid(match[0]) or re.search(r"( \d{4}){3}", match[0]),
    ),
    (
        Kind.BANK,
        rf"(?i)(?<![a-z])(?:account|acct|a/c|routing|aba|sort[ _]?code|bsb|iban|konto\w*)\.?{LINK}"
        rf"(?P<it>(?:[A-Z]{{2}}\d\d[A-Z]{{0,4}})?\d{{2,24}}(?:[ -]\d{{2,10}}){{0,5}}){END}",
        _has_digits(6),
    ),
    (Kind.CARD, rf"{START}\d{{4}}([ -]?)\d{{4,6}}\1\d{{4,5}}(?:\1\d{{3,4}})?{END}", _is_card),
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
    (Kind.IP, r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", _is_host),
    (Kind.IP, r"(?<![\w:])[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){2,7}(?![\w:])", _is_host),
    (
        Kind.PHONE,
        rf"{START}(?:\+\d{{1,3}}[ .-]?|1[ .-]?)?(?:\(\d{{1,5}}\)[ .-]?)?"
        rf"\d{{1,12}}(?:[ .-]\d{{2,8}}){{0,5}}{END}",
        _is_phone,
    ),
    (Kind.PHONE, rf"{START}(?:\(\d{{3}}\) ?|\d{{3}}-)\d{{3}}-\d{{4}}(?!\d|-\d)", bool),
    (
        Kind.ADDRESS,
        rf"(?:\b(?i:{UNITS}) \w{{1,4}}, )?{START}{HOUSE},? "
        rf"(?:(?:{WORD}|[NSEW]\.?|St\.|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}"
        rf"(?=[A-Z])(?i:{STREETS})\b(?: [NS][EW]\b)?{TAIL}",
        bool,
    ),
    (
        Kind.ADDRESS,
        rf"{START}{HOUSE} (?:(?!(?:the|and|per|miles?|lanes?) )[a-z]{{3,20}} ){{1,2}}"
        rf"(?:{SURE_STREETS}|ave|rd|blvd|st)\b{TAIL}",
        bool,
    ),
    (Kind.ADDRESS, rf"{START}{HOUSE},? (?i:{STREETS_FIRST}) {PARTICLES}{TOWN}{TAIL}", bool),
    (Kind.ADDRESS, rf"\b(?:{STREETS_BEFORE}) {PARTICLES}{TOWN},? {HOUSE}\b{TAIL}", bool),
    (
        Kind.ADDRESS,
        rf"\b(?:{WORD}(?:{STREET_ENDS})|{WORD} (?:Stra(?:ß|ss)e|Weg|Platz|Allee)) {HOUSE}\b{TAIL}",
        bool,
    ),
    (Kind.ADDRESS, rf"\b(?i:P\.? ?O\.? Box) \d{{1,6}}\b{TAIL}", bool),
    (Kind.ADDRESS, rf"\b{UK_POSTCODE}\b", bool),
]
COMPILED = [(kind, re.compile(pattern), confirm) for kind, pattern, confirm in RULES]


def find_forms(text: str) -> Iterator[Span]:
    for kind, pattern, confirm in COMPILED:
        group = "it" if "it" in pattern.groupindex else 0
        for match in pattern.finditer(text):
            if confirm(match):
                yield Span(*match.span(group), kind)
