"""Realistic stand-ins. Under one salt, the same detail always gets the same one.

That holds within a language, unless two people in one prompt would then share a name. A stand-in
keeps its detail's script and form. It is not inflected, so a Russian or Polish one may be in the
wrong case.
"""

import hmac
import re
import string
from collections.abc import Set
from functools import cache
from itertools import count
from random import Random

import regex
from faker import Faker
from stdnum import luhn
from stdnum.iso7064 import mod_97_10

from replay_sets.scrubbing import addresses, credentials, lexicon
from replay_sets.scrubbing.locales import Language, script_of
from replay_sets.scrubbing.numbers import digits_of
from replay_sets.scrubbing.spans import Kind

US = "en_US"
FEMALE, MALE, FAMILY = ("first_names_female",), ("first_names_male",), lexicon.LAST_NAMES
PRIVATE_NETWORK = re.compile(r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.")
HOST = re.compile(r"\d+(?:\.\d+){3}|.*:.*:.*")
COMPANY_WORDS = ("Systems", "Partners", "Group", "Works", "Labs", "Holdings")
# What Faker adds to a place, such as `ул. ` or a region in brackets, and quotation marks.
PLACE_EXTRAS = regex.compile(r"^(?:\p{Ll}{1,3}\.? )(?=\p{Lu})| ?[()].*|[\"']")
# A unit such as `Apt`, a number, a code such as `NW1` or `CA`, or the words between these.
ADDRESS_PART = regex.compile(
    rf"(?P<unit>\b(?i:{addresses.UNITS})\b|(?<=\d)(?:丁目|\p{{Lo}}(?!\p{{Lo}})|st|nd|rd|th|[a-h]\b)"
    r"|\b\p{Ll}{1,3}(?=\.))"
    r"|(?P<code>\b[A-Z\d]{1,4}\b|\d+|(?<=\d)\p{LC}{1,2}\b|\b\p{LC}{1,2}\b(?! \p{L}))"
    rf"|[\p{{L}}\p{{M}}]+(?:[ '’-](?!(?i:{addresses.UNITS})\b|[A-Z\d]{{1,4}}\b)[\p{{L}}\p{{M}}]+)*"
)


class StandIns:
    def __init__(self, salt: bytes) -> None:
        self.salt = salt

    def name(self, word: str, locale: str = US, avoid: Set[str] = frozenset()) -> str:
        """One word of a name, in lower case, that is not among those to avoid."""
        word = word.lower()
        random = self._random(Kind.NAME, word)
        if split := _surname_length(word, locale):
            surname, given = (
                self.name(word[:split], locale),
                _pool(lexicon.FIRST_NAMES, locale, script_of(word)),
            )
            choices = (surname + random.choice(given) for _ in count())
        else:
            pool = _pool(_list_of(word, locale), locale, script_of(word))
            choices = (random.choice(pool) for _ in count())
        return next(
            choice
            for tries, choice in enumerate(choices)
            if tries > 50 or (word not in choice and choice not in avoid)
        )

    def of(self, kind: Kind, detail: str, language: Language) -> str:
        if kind is Kind.ADDRESS:
            return self._address(detail, language.locale_for(detail))
        if kind is Kind.TERM:
            return self._term(detail, language.locale_for(detail))
        makers = {
            Kind.EMAIL: self._email,
            Kind.SECRET: self._secret,
            Kind.CARD: self._card,
            Kind.BANK: self._bank,
            Kind.PHONE: self._phone,
            Kind.IP: self._ip,
        }
        # What is left of a detail beside a stronger find may have lost its form.
        whole = HOST.fullmatch(detail) if kind is Kind.IP else len(detail) > 5
        return makers.get(kind, self._alike)(detail) if whole else self._alike(detail)

    def _random(self, kind: str, detail: str) -> Random:
        return Random(hmac.digest(self.salt, f"{kind}:{detail}".encode(), "sha256"))

    def _alike(self, detail: str, keep: int = 0) -> str:
        """Other letters and digits in the same places, however the detail is punctuated."""
        bare = "".join(filter(str.isalnum, detail[keep:])).lower()
        random = self._random("alike", bare)
        letters = "abcdef" if re.fullmatch(r"[\da-f]{12,}", bare) else string.ascii_lowercase
        made = list(detail[:keep])
        for character in detail[keep:]:
            if character.isdigit():
                made.append(random.choice(string.digits))
            elif character.isalpha():
                script = script_of(character)
                alphabet = (
                    letters
                    if script == "Latin"
                    else _alphabet(Language("").locale_for(character), script)
                )
                made.append(same_case(random.choice(alphabet), character))
            else:
                made.append(character)
        if detail[keep : keep + 1] in tuple("123456789") and made[keep] == "0":
            made[keep] = "7"  # it may be a number in code or JSON
        if "".join(made) == detail and bare:  # as one short number in ten would be
            return self._alike(f"{detail}0", keep)[:-1]
        return "".join(made)

    def _email(self, detail: str) -> str:
        local, *domain = re.split(r"@|\W+at\W+", detail.lower(), maxsplit=1)
        local = regex.sub(r"\p{L}{2,}|\p{Lo}", lambda word: self.name(word[0]), local.strip())
        local = re.sub(r"\d+", lambda number: self._alike(number[0]), local)
        if domain and (dotless := re.fullmatch(r"([\w-]+)(,\w+)?", domain[0])):  # it stays so
            return f"{local}@{self.name(dotless[1])}{dotless[2] or ''}"
        return f"{local}@{self.name(domain[0])}.example.com" if domain else local

    def _secret(self, detail: str) -> str:
        prefix = re.match(credentials.SECRET_PREFIX, detail)
        return self._alike(detail, prefix.end() if prefix else 0)

    def _card(self, detail: str) -> str:
        """A mistyped number stays mistyped, since the prompt may ask why it is refused."""
        made = self._alike(detail, keep=2)[:-1]
        error = luhn.checksum(digits_of(detail) or "0")
        return f"{made}{(int(luhn.calc_check_digit(digits_of(made))) + error) % 10}"

    def _bank(self, detail: str) -> str:
        if not re.fullmatch(r"(?i)[a-z]{2}\d\d[a-z\d .-]+", detail):
            return self._alike(detail)
        country, rest = detail[:2], self._alike(detail[4:])
        check = int(mod_97_10.calc_check_digits(re.sub(r"\W", "", rest + country).upper()))
        mistyped = not mod_97_10.is_valid(re.sub(r"\W", "", detail[4:] + detail[:4]).upper())
        return f"{country}{check + mistyped:02}{rest}"

    def _phone(self, detail: str) -> str:
        """The last nine digits change, so one number matches with and without its prefix."""
        digits = digits_of(detail)
        american = re.fullmatch(r"1?[2-9]\d{9}", digits) and not re.match(r"\+[2-9]", detail)
        changed = 10 if american else min(9, max(1, len(digits) - 2))
        made = self._alike(digits[-changed:])
        if american:  # 555 is not handed out
            made = f"{max(made[0], '2')}{made[1:3]}555{made[6:]}"
        fresh = iter(digits[:-changed] + made)
        return re.sub(r"\d", lambda _: next(fresh), detail)

    def _ip(self, detail: str) -> str:
        """Addresses that shared a network still share one, and a private one stays private."""
        if ":" in detail:
            random = self._random(Kind.IP, detail.lower())
            return "2001:db8:" + ":".join(f"{random.getrandbits(16):x}" for _ in range(6))
        octets = detail.split(".")
        private = PRIVATE_NETWORK.match(detail)
        made = octets[: private[0].count(".")] if private else []
        for octet in map(int, octets[len(made) :]):
            usable = list(range(1, 255) if made else [*range(11, 127), *range(128, 169)])
            self._random(Kind.IP, ".".join(octets[: len(made)])).shuffle(usable)
            moved = usable[(usable.index(octet) + 1 if octet in usable else octet) % len(usable)]
            made.append(str(octet if octet in (0, 255) else moved))
        return ".".join(made)

    def _address(self, detail: str, locale: str) -> str:
        """Its layout stays. The first words become a street, and any later ones a town."""
        fake = _faker(locale)
        makers = iter([getattr(fake, "town", fake.street_name)] if re.search(r"\d", detail) else [])

        def replaced(part: regex.Match[str]) -> str:
            if part["unit"] or part["code"]:
                return part["unit"] or self._alike(part[0])
            fake.seed_instance(self._random(Kind.ADDRESS, part[0].lower()).random())
            made = PLACE_EXTRAS.sub("", next(makers, fake.city)())
            scripts = {script_of(word) for word in regex.findall(r"\p{L}+", made)}
            if scripts != {script_of(part[0])}:  # Faker has no places wholly in that script
                made = self.name(part[0], locale)
            return made.lower() if part[0].islower() else made

        return ADDRESS_PART.sub(replaced, detail)

    def _term(self, detail: str, locale: str) -> str:
        if re.search(r"\d", detail) or script_of(detail) != "Latin":
            return self._alike(detail)
        random = self._random(Kind.TERM, " ".join(detail.lower().split()))
        made = same_case(random.choice(_pool(FAMILY, locale, "Latin")), detail)
        return (
            f"{made} {same_case(random.choice(COMPANY_WORDS), detail)}" if " " in detail else made
        )


def same_case(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.lower() if like.islower() else word.title()


def _surname_length(word: str, locale: str) -> int:
    """Of a whole name that is written as one word, as in China, Japan and Korea. Otherwise zero."""
    if locale == "ja_JP":
        return 2 if len(word) > 3 and script_of(word) == "Han" else 0
    is_whole = (
        locale[:2] in ("zh", "ko")
        and len(word) > 1
        and word not in lexicon.names(lexicon.FIRST_NAMES, (locale,))
    )
    return int(is_whole)


def _list_of(word: str, locale: str) -> tuple[str, ...]:
    """Which of Faker's lists it belongs on, going by its own language first."""
    if len(word) == 1:
        return FAMILY
    for locales in ((locale,), lexicon.LOCALES):
        for attributes in (FEMALE, MALE, ("last_names_female",), FAMILY):
            if word in lexicon.names(attributes, locales):
                return attributes
    return FAMILY


@cache
def _pool(attributes: tuple[str, ...], locale: str, script: str) -> list[str]:
    kana = ("first_kana_names",) if script == "Katakana" else ()
    for each in (kana, attributes, FAMILY, lexicon.FIRST_NAMES):
        listed = lexicon.names(each, (locale,)) - lexicon.words("technical_names.txt")
        if (
            len(pool := sorted(name for name in listed if regex.fullmatch(r"[\p{L}\p{M}]+", name)))
            > 9
        ):
            return pool
    raise LookupError(locale)


@cache
def _alphabet(locale: str, script: str) -> list[str]:
    return sorted(filter(str.isalpha, set("".join(_pool(lexicon.FIRST_NAMES, locale, script)))))


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale)
