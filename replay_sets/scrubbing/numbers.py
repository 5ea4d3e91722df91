"""Cards, IBANs, phone numbers and other long numbers: by checksum, numbering plan or the model."""

import re
from collections.abc import Iterator
from contextlib import suppress

import phonenumbers
from stdnum import luhn, numdb
from stdnum.iso7064 import mod_97_10

from replay_sets.scrubbing.reading import FAINT, LIKELY, POSSIBLE, Reading
from replay_sets.scrubbing.spans import Kind, Span

DIGITS = re.compile(r"\d+")
# Groups of digits with what people put between them.
GROUPS = re.compile(
    r"(?:\+ ?)?\(?\+?\d(?:\d|(?:[ ./_-]| - |  |\)[ ./]?-?|[ -]?\()(?=\d)){5,}"
    r"(?: ?(?:x|ext\.? ?)\d{1,6})?"
)
IBAN = re.compile(r"(?i)(?<![a-z\d])(?=([a-z]{2} ?\d\d(?:[ .-]?[a-z\d]){11,30}))")
PRINTED_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?:[ -][A-Z]{4})?(?:[ -]\d{4}){3,7}(?:[ -]\d{1,3})?\b")
CARD_GROUPS = re.compile(r"\d{12,19}|\d{4}(\D+)\d{4,6}\1\d{4,5}(?:\1\d{1,4}){0,2}")
WRAPPED_CARD = re.compile(r"(?<!\d)\d{4}(?:[\s,-]{1,3}\d{4}){3}(?!\d)")  # over lines or cells
ISSUED_CARD = re.compile(
    r"(?:4\d|5[0-8]|2[2-7]|6\d|35|8[126]|9\d)\d{14}(?:\d{3})?"
    r"|(?:3[47]|18|21)\d{13}|3[0689]\d{12}|4\d{12}"
)
CARD_LABEL = re.compile(
    r"(?i)(?:card|visa|amex|credit|debit|\bcc|carte|karte|tarjeta|карт|卡|カード|카드|บัตร|بطاقة)"
    r"[^\d\n]{0,30}\Z"
)
PHONE_LABEL = re.compile(
    r"(?i)(?:(?<![a-z])(?:(?:tele)?phone|tel|tel[eé][fp]h?on\w*|mobile?|cell|celular|fax"
    r"|call(?:ed)?|ring|whatsapp|sms|text (?:me|her|him|us)|reach|contact|dial"
    r"|(?:my|her|his)(?: new)? number)(?![a-z])"
    r"|тел|[电電][话話]|手[机機]|携帯|전화|연락처|โทร|هاتف)[^\d]{0,30}\Z"
)
AMERICAN_PHONE = re.compile(
    r"(?<!\d)(?<!\d[.-])(?:1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]?|\d{3}([.-])\d{3}\1)\d{4}(?![.-]?\d)"
)
# A date, a decimal, a time in seconds or milliseconds since 1970, small numbers, a round number,
# a span of years or a netmask.
NOBODYS = re.compile(
    r"(?:19|20)\d\d([./-])\d\d?\1\d\d?(?:\D.*)?|\d\d?([./-])\d\d?\2(?:19|20)\d\d(?:\D.*)?"
    r"|\d+\.\d+|1[4-9]\d{8}(?:\d{3})?|(?:\d\d?[ .]+){3,}\d|[1-9]\d{0,2}(?:[ .]000)+"
    r"|(?:19|20)\d\d-(?:19|20)\d\d|[12]?\d?\d(?:\.[12]?\d?\d){3}(?:/\d+)?"
)
# Columns of figures, or several long numbers in a row.
FIGURES = re.compile(r"\d  \d|\d{11}\D|\D\d{12}")
# A word that is about the next number, which is then no cell of a table.
OWN_WORD = re.compile(r"[^\x00-\x7f][: ]{0,2}\Z|[A-Za-z]{2}[:\"] ?\Z")
THOUSANDS = re.compile(r"[1-9]\d?(?:[ .]\d{3})+")
ROUND_NUMBERS = re.compile(r"(?:[1-9]0+ ){2,}[1-9]0+")
# The limits of integer types, and the usual moduli.
CONSTANTS = {str(2**power - less) for power in range(17, 65) for less in (0, 1)}
CONSTANTS |= {"1000000007", "1000000009", "998244353"}
DECIMAL = re.compile(r"\b\d\.\d{5}")
NATIONAL_PHONE = re.compile(r"\(?0[1-9][\d)]*(?:[ -]\d{2,8}){1,4}|\d{3} \d{3} \d{4}")
LETTERED_ID = re.compile(
    r"(?a)(?<![\w-])(?=[A-Z\d-]{0,33}[A-Z])[A-Z\d][A-Z\d-]{5,32}[A-Z\d](?![\w-])"
)
THINGS_LABEL = re.compile(
    r"(?i)(?:order|invoice|ticket|version|build|seed|isbn|error|commit|secs?|size|bytes|\bcount"
    r"|total|tracking)\W{0,4}(?:(?:id|no|number)\W{0,4})?(?:is )?\Z"
)
UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# The coordinates of a drawing, and a program's test input: a count, and then lines of numbers.
PROGRAM_DATA = re.compile(
    r"""\b(?:d=["'][Mm]|points=["']|viewBox=["'])[\d\s,.MLHVCSQTAZmlhvcsqtaze-]+"""
    r"|\b(?i:input|stdin)(?: \d)?:? *\r?\n\d{1,3}(?: \d{1,3})?(?: *\r?\n-?\d{1,9}\b(?: -?\d+)*)+"
)
# Where the model is unsure, a number counts if it is in the numbering plan of one of these.
REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "BR", "RU", "IN", "CN", "JP", "KR", "AU")


def digits_of(text: str) -> str:
    return "".join(DIGITS.findall(text))


def find_numbers(reading: Reading) -> Iterator[Span]:
    text = UUID.sub(lambda uuid: "u" * len(uuid[0]), reading.text)
    without_data = PROGRAM_DATA.sub(lambda data: "u" * len(data[0]), text)
    yield from _ibans(text)
    yield from (Span(*match.span(), Kind.PHONE) for match in AMERICAN_PHONE.finditer(text))
    for match in WRAPPED_CARD.finditer(text):
        if _is_card(digits_of(match[0])):
            yield Span(*match.span(), Kind.CARD)
    for match in GROUPS.finditer(text):
        yield from _cards(match)
        if without_data[match.start()] != "u" and (kind := _kind_of(match, reading)):
            start = match.start() + (match[0][0] == "(" and ")" not in match[0])
            yield Span(start, match.end(), kind)
    yield from _lettered_ids(reading)


def _after(label: re.Pattern[str], match: re.Match[str]) -> bool:
    return bool(label.search(match.string, max(0, match.start() - 50), match.start()))


def _ibans(text: str) -> Iterator[Span]:
    yield from (Span(*match.span(), Kind.BANK) for match in PRINTED_IBAN.finditer(text))
    for match in IBAN.finditer(text):
        places = [place for place in range(*match.span(1)) if text[place].isalnum()]
        bare = "".join(text[place] for place in places).upper()
        size = _iban_length(bare[:2])
        if 0 < size <= len(bare) and mod_97_10.is_valid(bare[4:size] + bare[:4]):
            yield Span(match.start(), places[size - 1] + 1, Kind.BANK)


def _iban_length(country: str) -> int:
    """From the IBAN registry, or zero."""
    layout = numdb.get("iban").info(country)[0][1].get("bban", "")
    return 4 + sum(map(int, DIGITS.findall(layout))) if layout else 0


def _is_card(digits: str) -> bool:
    return bool(ISSUED_CARD.fullmatch(digits)) and luhn.is_valid(digits)


def _cards(match: re.Match[str]) -> Iterator[Span]:
    """Any groups in a row may be a card, with an expiry date or a code beside them."""
    text, done = match.string, 0
    groups = list(DIGITS.finditer(text, *match.span()))
    if re.fullmatch(r"\d+\.\d+", match[0]):
        return
    if (
        _is_card(digits_of(match[0]))
        and "card" in text[max(0, match.start() - 40) : match.end() + 40].lower()
    ):
        yield Span(*match.span(), Kind.CARD)  # however it is grouped
    for index, first in enumerate(groups):
        for last in reversed(groups[index : index + 5]):
            written = text[first.start() : last.end()]
            if first.start() < done or not CARD_GROUPS.fullmatch(written):
                continue
            digits = digits_of(written)
            issued, labelled = ISSUED_CARD.fullmatch(digits), _after(CARD_LABEL, match)
            mistyped = issued and written == match[0] and (labelled or len(groups) == 4)
            if mistyped or ((issued or labelled) and len(digits) < 20 and luhn.is_valid(digits)):
                yield Span(first.start(), done := last.end(), Kind.CARD)


def _kind_of(match: re.Match[str], reading: Reading) -> Kind | None:
    written, digits = match[0], digits_of(match[0])
    phone = reading.odds_of("private_phone", *match.span())
    if (opinion := reading.mean_odds("phone", *match.span())) >= LIKELY:
        phone = max(phone, opinion)
    other = reading.odds_of("account_number", *match.span())
    labelled = _after(PHONE_LABEL, match)
    if len(digits) < 6 or _after(THINGS_LABEL, match) or DECIMAL.search(written):
        return None
    if written.lstrip("(").startswith("+") and _is_dialable(written):
        return Kind.PHONE
    plausible = phone + other >= FAINT or NATIONAL_PHONE.fullmatch(written)
    dialable = bool(plausible) and len(digits) >= 9 and _is_dialable(written)
    if NOBODYS.fullmatch(written) and not (labelled and written.isdigit()):
        return None
    if not labelled and _is_just_a_number(match, likely=phone >= LIKELY, dialable=dialable):
        return None
    told = labelled and (len(digits) > 6 or phone >= FAINT)
    if len(digits) <= 20 and (told or phone >= POSSIBLE):
        return Kind.PHONE
    if other >= LIKELY or (len(digits) > 11 and _after(CARD_LABEL, match)):
        return Kind.CARD if len(digits) > 11 and luhn.is_valid(digits) else Kind.NUMBER
    return Kind.PHONE if dialable else None


def _is_just_a_number(match: re.Match[str], *, likely: bool, dialable: bool) -> bool:
    """An amount, a constant, a part of an identifier or a cell of a table."""
    if ROUND_NUMBERS.fullmatch(match[0]) or match[0] in CONSTANTS:
        return True
    if THOUSANDS.fullmatch(match[0]) and len(digits_of(match[0])) < (8 if likely else 10):
        return True
    if dialable and re.fullmatch(r"[a-z]+-\d{10,}", match.string):  # an id such as `user-…`
        return False
    grouped_as_phone = dialable and re.search(r"\d \d{2,4}\b", match[0])
    return _is_in_identifier(match) or (_is_among_figures(match) and not grouped_as_phone)


def _is_among_figures(match: re.Match[str]) -> bool:
    """In a table of measurements, where the model sees phone numbers."""
    text = match.string
    around = text[max(0, match.start() - 60) : match.start()] + text[match.end() : match.end() + 60]
    wordless = len(digits_of(around)) > sum(map(str.isalpha, around)) + 10
    wordless = wordless and not _after(OWN_WORD, match)
    punctuated = re.search(r"\d-\d|[+(]", match[0])
    return bool(FIGURES.search(match[0]) or (wordless and not punctuated))


def _is_in_identifier(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 2) : match.start()]
    after = match.string[match.end() : match.end() + 2]
    return bool(re.search(r"[A-Za-z]-?\Z", before) or re.match(r"-?[A-Za-z]", after))


def _is_dialable(written: str) -> bool:
    check = phonenumbers.is_possible_number if "+" in written else phonenumbers.is_valid_number
    for region in REGIONS:
        with suppress(phonenumbers.NumberParseException):
            if check(phonenumbers.parse(written, region)):
                return True
    return False


def _lettered_ids(reading: Reading) -> Iterator[Span]:
    """Such as the number of a passport or a policy."""
    for match in LETTERED_ID.finditer(reading.text):
        likely = reading.odds_of("account_number", *match.span()) >= LIKELY
        other = _after(THINGS_LABEL, match) or _is_among_figures(match)
        if likely and len(digits_of(match[0])) >= 5 and not other:
            yield Span(*match.span(), Kind.NUMBER)
