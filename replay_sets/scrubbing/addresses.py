"""Street addresses. The model or a pattern finds a part of one, which then grows to the whole."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex

from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.reading import FAINT, LIKELY, POSSIBLE, SURE, Reader, Reading
from replay_sets.scrubbing.spans import Kind, Span

ADDRESS = "private_address"
STREETS_AFTER = (
    "street|avenue|road|boulevard|lane|terrace|crescent|parkway|highway|gardens|st|ave|rd|blvd|ln"
    "|drive|court|place|way|square|close|trail|plaza|mews|grove|alley|quay|parade|broadway"
)
STREETS_BEFORE = (
    r"rue|avenue|boulevard|allée|chemin|impasse|quai|calle|carrer|avenida|avda\.|paseo|plaza|rua"
    r"|viale|piazza|corso|ul\.|jl\.|jalan|ул\.|улица|вул\.|пр\.|проспект|пер\."
)
STREET_ENDS = r"stra(?:ß|ss)e|str\.|weg|platz|allee|gasse|straat|gracht|laan|gatan|vägen|gade|katu"
UNITS = "apt|apartment|suite|ste|unit|flat|floor|box|piso|nr|кв|д|стр"
NAME = r"\p{Lu}[\w'’-]{1,24}"
HOUSE = r"\d{1,5}[A-Za-z]?\b"
PARTICLES = r"(?:(?:de|du|des|la|le|del|della|di|da|do|dos|das|los) |[ld]['’]){0,2}"
FORMS = regex.compile(
    "|".join(
        (
            rf"(?<![\w.]){HOUSE},? (?:(?:{NAME}|[NSEW]\.?|St\.|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}"
            rf"(?=[A-Z])(?i:{STREETS_AFTER})\b",
            rf"\b{HOUSE},? (?i:{STREETS_BEFORE}) {PARTICLES}{NAME}",
            rf"\b(?i:{STREETS_BEFORE}) {PARTICLES}(?:{NAME},? ){{1,3}}(?:д\. )?{HOUSE}",
            rf"\b{NAME} ?(?i:{STREET_ENDS}) {HOUSE}",
            r"\b(?i:P\.? ?O\.? Box \d{1,6}|(?:PSC|Unit) \d{4},? Box \d{4})\b",
            r"\b(?i:(?:US[NSC]\w{0,2} \w{2,20}\W{1,2})?[ADF]PO A[AEP] \d{5})\b",
            r"\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b",
            rf"\b{NAME} {HOUSE}, (?:\d{{3}} ?\d\d|\d\d-\d{{3}}) {NAME}",
            r"〒 ?\d{3}-\d{4}",
            r"(?:東京都|北海道|大阪府|京都府|\p{Han}{2}[県省市区區])[\p{Han}\p{Katakana}]{2,20}"
            r"\d{1,4}(?:丁目|番|号|號|-\d)",
            r"(?:\p{Hangul}{1,7}[시도군구] ){1,3}[\p{Hangul}\d]{1,10}(?:로|길|가|거리) \d{1,4}",
        )
    )
)
LABELLED_POSTCODE = regex.compile(
    r"(?i)(?P<label>(?<![a-z.])(?:(?:zip|postal)(?:[ _-]?code)?|post[ _-]?code|plz|postleitzahl|cep"
    r"|código postal|postnummer|почтовый индекс)|[邮郵](?:政?[编編][码碼]?|遞區號|便番号)"
    r"|우편 ?번호|الرمز البريدي)(?:\W{1,4}(?:is )?|[是为為は는] ?)?"
    r"(?P<code>\d{3,5}-\d{3,4}|\d{3} \d\d|\d{4,7}|[a-z]{1,2}\d[a-z\d]? ?\d[a-z][a-z\d])(?![\da-z])"
)
# Chinese and Japanese have no spaces, so there each character is a piece.
PIECE = regex.compile(
    r"[\p{Han}\p{Hiragana}]|[\p{LC}\p{M}\d]+|[[\p{Lo}\p{Lm}\p{M}]--[\p{Han}\p{Hiragana}]]+",
    regex.V1,
)
GAP = regex.compile(r"(?!,\p{L})\.?[ ,/#'’()-]{0,4}(?P<line>\r?\n\n?[ ,>?*]{0,5})?")
# A full stop ends an address, unless it follows one of these.
ABBREVIATION = regex.compile(rf"(?i)\p{{L}}[\p{{L}}\p{{M}}]{{0,2}}|{UNITS}|blvd|avda|\w*str")
# These stand inside an address, but not at its ends.
LITTLE_WORD = regex.compile(
    rf"(?i){UNITS}|de[ls]?|l[ae]s?|d[aiou]s?|sur|am|upon|nad?|nan|\p{{LC}}{{1,2}}|utca|буд|de[nr]"
)
# These end an address, so they are blanked out.
PROSE = regex.compile(
    r"\b(?:the|of|to|at|in|on|by|for|after|before|from|is|was|and|or|but|with|please|em|an|à|au|por"
    r"|und|et|адресу|(?i:tel|phone|mobile|fax))\b(?!-)"
    r"|(?<=\. )(?:The[ny]?|Th[ai]\w+|It?|We|You|He|She|My|Our|Please|Can|Could|If|When|What|Also)\b"
    r"|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\b[\da-f]{12,}|\b\d+(?:\.\d+){2,}"
    r"|[地住]址|住所|配送先|[改换換][成为為到]|[寄送搬发發][到至往]|住在|[是请請在了的をにへはでが]|[谢謝]{2}"
    r"|\b\p{Hangul}{1,9}(?:[은는을를]|세요|니다|어요)\b"
    r"|(?<=[\d)])(?:으?로|에서?|입니다)\b(?! ?\d| 지하)"
    r"|(?<!\p{Thai})\p{Thai}{0,30}(?:ที่|ใน|ครับ|ค่ะ)\p{Thai}*"
)
STREET = regex.compile(
    rf"(?i){STREETS_BEFORE}|ul|ulica|al|pl|aleja|ул|вул|пр|пер|алл|наб|бул|[гкспшд]|ст|клх"
)
AMOUNT = regex.compile(r"[\d ,.]+[A-Z]{3}")
UNIT = regex.compile(rf"(?i)(?:{UNITS})\b")
ADDRESS_WORD = regex.compile(f"{STREETS_AFTER}|{STREETS_BEFORE}|{UNITS}|via")
POSTCODE = regex.compile(r"\d{4,6}")
HAS_NUMBER, HAS_WORD = regex.compile(r"\d"), regex.compile(r"\p{L}[\p{L}\p{M}]{2}")
MOST_PIECES = 40


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    odds: float
    starts_line: bool
    is_person: bool  # rather than a part of an address, going by the model
    our_odds: float  # going by our head alone

    @property
    def shaped(self) -> bool:
        """Like a part of an address: it is no word in lower case."""
        return not self.text[0].islower()


def find_addresses(readings: list[Reading], lexicon: Lexicon, read: Reader) -> list[list[Span]]:
    """Where the model hesitates over what looks like an address, it is shown that alone."""
    chains = [list(_chains(reading)) for reading in readings]
    doubtful = [
        (chain, block, reading.text[block[0].start : block[-1].end])
        for reading, each in zip(readings, chains, strict=True)
        for chain in each
        for block in _doubtful_blocks(chain)
    ]
    for (chain, block, _), alone in zip(
        doubtful, read([text for *_, text in doubtful]), strict=True
    ):
        for index, piece in enumerate(block, chain.index(block[0])):
            odds = alone.odds_of(ADDRESS, piece.start - block[0].start, piece.end - block[0].start)
            chain[index] = piece._replace(odds=max(odds, piece.odds))
    return [
        [
            *(span for chain in each for span in _addresses_in(chain, reading.text, lexicon)),
            *_in_our_opinion(reading),
        ]
        for reading, each in zip(readings, chains, strict=True)
    ]


def _in_our_opinion(reading: Reading) -> Iterator[Span]:
    """Addresses, and postcodes by themselves, of which our head is sure."""
    for start, end in reading.stretches("address"):
        pieces = [
            piece
            for piece in PIECE.finditer(reading.text, max(0, start - 20), end + 20)
            if piece.start() < end and piece.end() > start
        ]
        while pieces and reading.mean_odds("address", *pieces[0].span()) < SURE:
            del pieces[0]
        if not pieces or reading.is_in_code(start, end):
            continue
        start, end = pieces[0].start(), pieces[-1].end()
        written = reading.text[start:end]
        is_whole = len(written) > 3 and HAS_NUMBER.search(written) and "\0" not in written
        if is_whole and reading.mean_odds("address", start, end) >= 0.8:
            yield Span(start, end, Kind.ADDRESS)


def _chains(reading: Reading) -> Iterator[list[Piece]]:
    """Words and numbers in a row, with nothing between them that an address can't have."""
    text = PROSE.sub(lambda word: "\0" * len(word[0]), reading.text)
    opinion = reading.odds_for("address")
    odds = np.maximum(reading.odds_for(ADDRESS), opinion * (opinion >= SURE)).clip(max=0.999)
    for form in FORMS.finditer(text):
        odds[form.start() : form.end()] = 1
    for postcode in LABELLED_POSTCODE.finditer(reading.text):
        odds[slice(*postcode.span("code"))] = 1
        if not postcode["label"].isascii():  # or the address would grow over it
            start, end = postcode.span("label")
            text = text[:start] + "\0" * (end - start) + text[end:]
    phone, person = reading.odds_for("private_phone"), reading.odds_for("private_person")
    name = reading.odds_for("name")
    chain: list[Piece] = []
    for match in PIECE.finditer(text):
        start, end = match.span()
        gap = _gap(text, chain[-1], start) if chain else None
        is_phone = phone[end - 1] >= LIKELY and odds[end - 1] < POSSIBLE
        is_other = is_phone or (name[start] >= SURE and odds[start] < 1)
        if chain and (is_other or not gap):
            yield chain
            chain = []
        if not is_other:
            highest = max(odds[start], odds[end - 1])
            is_person = person[end - 1] >= max(POSSIBLE, highest)
            starts_line, ours = bool(gap and gap["line"]), opinion[start:end].max()
            chain.append(Piece(start, end, match[0], highest, starts_line, is_person, ours))
    if chain:
        yield chain


def _gap(text: str, before: Piece, start: int) -> regex.Match[str] | None:
    """What is between a piece and the next, if an address may have that."""
    gap = GAP.match(text, before.end)
    if not gap or gap.end() != start:
        return None
    numbered = before.text.isdigit() and UNIT.match(text, start)  # as in Hungary: `út 13. Apt 2`
    ends_sentence = gap[0].startswith(". ") and not (
        numbered or ABBREVIATION.fullmatch(before.text)
    )
    return None if ends_sentence else gap


def _doubtful_blocks(chain: list[Piece]) -> Iterator[list[Piece]]:
    for fits, pieces in groupby(
        chain, lambda p: p.shaped or bool(LITTLE_WORD.fullmatch(p.text)) or p.odds >= FAINT
    ):
        block = list(pieces)
        if not fits or not 2 <= len(block) <= MOST_PIECES or min(p.odds for p in block) >= POSSIBLE:
            continue
        numbers = [piece.text for piece in block if piece.text.isdigit()]
        with_postcode = len(numbers) in (2, 3, 4) and any(map(POSTCODE.fullmatch, numbers))
        named = any(piece.shaped and piece.text.isalpha() for piece in block)
        if numbers and named and (with_postcode or max(p.odds for p in block) >= FAINT):
            yield block


def _addresses_in(chain: list[Piece], text: str, lexicon: Lexicon) -> Iterator[Span]:
    done, uncased = 0, text[max(0, chain[0].start - 200) : chain[-1].end + 200].islower()
    for seed, piece in enumerate(chain):
        if seed >= done and piece.odds >= POSSIBLE and (piece.shaped or uncased):
            first, done = _grown_back(chain, seed), _grown_on(chain, seed, uncased) + 1
            pieces = _without_lead_in(chain[first:done], text)
            start, end = pieces[0].start, pieces[-1].end
            if _is_address(pieces, text[start:end]) and not _is_plain_talk(pieces, lexicon):
                yield Span(start, end, Kind.ADDRESS)


def _without_lead_in(pieces: list[Piece], text: str) -> list[Piece]:
    """Less the addressee, and less the start of a sentence such as `Jag bor på` ("I live at")."""
    number = next((index for index, each in enumerate(pieces) if each.text[0].isdigit()), 0)
    opening = pieces[0]
    if len(pieces[number].text) > 4:  # with no house number, nothing shows where the street is
        return pieces
    if STREET.fullmatch(opening.text) or ADDRESS_WORD.fullmatch(opening.text.lower()):
        return pieces
    begins_later = opening.our_odds < POSSIBLE and pieces[number].our_odds >= SURE
    is_prose = opening.odds < LIKELY or opening.is_person or begins_later
    for index in reversed(range(1, number)):
        before, piece = pieces[index - 1], pieces[index]
        after_addressee = before.is_person and text[before.end] == ","
        in_street = STREET.fullmatch(before.text) or regex.fullmatch(PARTICLES, f"{before.text} ")
        after_prose = is_prose and not before.shaped and not in_street
        if after_addressee or (after_prose and piece.text[0].isupper()):
            return pieces[index:]
    return pieces


def _is_address(pieces: list[Piece], written: str) -> bool:
    """A town alone points to nobody."""
    odds = max(piece.odds for piece in pieces)
    if HAS_NUMBER.search(written):
        if AMOUNT.fullmatch(written):
            return False
        return odds == 1 or (
            bool(HAS_WORD.search(written)) and odds >= (POSSIBLE if len(pieces) > 3 else LIKELY)
        )
    return odds >= LIKELY and len(pieces) > 1 and all(piece.text[0].isupper() for piece in pieces)


def _is_plain_talk(pieces: list[Piece], lexicon: Lexicon) -> bool:
    """Everyday words and one number, such as `Card ending 4417`."""
    words = [piece.text.lower() for piece in pieces if not piece.text.isdigit()]
    everyday = (
        word.isascii() and lexicon.is_everyday(word) and not ADDRESS_WORD.fullmatch(word)
        for word in words
    )
    return bool(words) and len(pieces) - len(words) < 2 and all(everyday)


def _grown_back(chain: list[Piece], edge: int) -> int:
    """To the start of the street's name, and to the numbers before that."""
    for index in reversed(range(max(0, edge - 6), edge)):
        piece, first, following = chain[index], chain[edge], chain[edge + 1 : edge + 2]
        if chain[index + 1].starts_line and not piece.text.isdigit():
            break
        # In `Visit 12 Elm Street`, the street's name is after the number.
        name_follows = (
            first.text.isdigit()
            and len(first.text) < 5
            and any(each.text.isalpha() and each.start == first.end + 1 for each in following)
        )
        named = piece.text[0].isupper() and not name_follows
        if (
            named
            or piece.text.isdigit()
            or STREET.fullmatch(piece.text)
            or (piece.shaped and piece.odds >= FAINT)
        ):
            edge = index
        elif not LITTLE_WORD.fullmatch(piece.text):
            break
    return edge


def _grown_on(chain: list[Piece], edge: int, uncased: bool) -> int:
    """Over what the model suspects, the names and numbers on the same line, and to a postcode."""
    new_line = False
    for index in range(edge + 1, min(len(chain), edge + MOST_PIECES)):
        piece = chain[index]
        new_line = new_line or piece.starts_line
        if piece.text[0].isupper() or piece.text[0].isdigit():
            belongs = piece.odds >= FAINT or not new_line or bool(POSTCODE.fullmatch(piece.text))
        else:
            belongs = piece.odds >= POSSIBLE and (piece.shaped or uncased)
        lone = (
            chain[index - 1].shaped and piece.odds >= FAINT and not chain[index - 1].text.isdigit()
        )
        passable = (
            piece.shaped or lone or (new_line and uncased) or LITTLE_WORD.fullmatch(piece.text)
        )
        if belongs:
            edge, new_line = index, False
        elif index - edge > 4 or not passable:
            break
    return edge
