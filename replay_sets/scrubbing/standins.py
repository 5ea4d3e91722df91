"""Realistic stand-ins. Under one salt, the same detail always gets the same one."""

import hmac
import re
import string
from collections.abc import Set
from itertools import count
from random import Random

from stdnum import luhn
from stdnum.iso7064 import mod_97_10

from replay_sets.scrubbing import credentials, lexicon, patterns
from replay_sets.scrubbing.spans import Kind

US = ("en_US",)
ADDRESS_WORDS = re.compile(
    f"(?i){patterns.STREETS}|{patterns.STREETS_FIRST}|{patterns.STREETS_BEFORE}|{patterns.UNITS}"
    f"|{patterns.STREET_ENDS}|box|[a-z]{{1,2}}|des|del|della|north|south|east|west|nsw|vic|qld"
)
PRIVATE_NETWORK = re.compile(r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.")
COMPANY_WORDS = ("Systems", "Partners", "Group", "Works", "Labs", "Holdings")


class StandIns:
    def __init__(self, salt: bytes) -> None:
        self.salt = salt
        # A name is replaced from the last of these lists that holds it.
        lists = ("first_names_female", "first_names_male")
        self.lists = {name: each for each in lists for name in lexicon.names(each)}
        for each in ("last_names", *lists):
            self.lists |= dict.fromkeys(lexicon.names(each, US), each)
        self.pools = {
            attribute: sorted(lexicon.names(attribute, US) - lexicon.words("technical_names.txt"))
            for attribute in ("first_names_female", "first_names_male", "last_names")
        }

    def name(self, word: str, avoid: Set[str] = frozenset()) -> str:
        """One word of a name, in lower case, that is not among those to avoid."""
        word = word.lower()
        pool = self.lists.get(word, "last_names")
        random = self._random(Kind.NAME, word)
        choices = (random.choice(self.pools[pool]) for _ in count())
        return next(
            choice
            for tries, choice in enumerate(choices)
            if choice != word and (choice not in avoid or tries > 50)
        )

    def of(self, kind: Kind, detail: str) -> str:
        makers = {
            Kind.EMAIL: self._email,
            Kind.SECRET: self._secret,
            Kind.CARD: self._card,
            Kind.BANK: self._bank,
            Kind.PHONE: self._phone,
            Kind.IP: self._ip,
            Kind.ADDRESS: self._address,
            Kind.TERM: self._term,
        }
        return makers.get(kind, self._alike)(detail)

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
                made.append(same_case(random.choice(letters), character))
            else:
                made.append(character)
        if detail[keep : keep + 1] in tuple("123456789") and made[keep] == "0":
            made[keep] = "7"  # it may be a number in code or JSON
        return "".join(made)

    def _email(self, detail: str) -> str:
        local, domain = re.split(r"@|%40| ?\[at\] ?", detail.lower(), maxsplit=1)
        local = re.sub(r"[^\W\d_]{2,}", lambda word: self.name(word[0]), local)
        local = re.sub(r"\d+", lambda number: self._alike(number[0]), local)
        return f"{local}@{self.name(domain)}.example.com"

    def _secret(self, detail: str) -> str:
        prefix = re.match(credentials.SECRET_PREFIX, detail)
        return self._alike(detail, prefix.end() if prefix else 0)

    def _card(self, detail: str) -> str:
        if len(detail) <= 4:
            return self._alike(detail)
        made = self._alike(detail, keep=2)[:-1]
        return made + luhn.calc_check_digit(patterns.digits_of(made))

    def _bank(self, detail: str) -> str:
        if not re.fullmatch(r"[A-Z]{2}\d\d[A-Z0-9 ]+", detail):
            return self._alike(detail)
        country, rest = detail[:2], self._alike(detail[4:])
        return country + mod_97_10.calc_check_digits(rest.replace(" ", "") + country) + rest

    def _phone(self, detail: str) -> str:
        """The last nine digits change, so one number matches with and without its prefix."""
        digits = patterns.digits_of(detail)
        american = re.fullmatch(r"1?[2-9]\d{9}", digits) and not re.match(r"\+[2-9]", detail)
        changed = 10 if american else min(9, len(digits) - 2)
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

    def _address(self, detail: str) -> str:
        def replaced(match: re.Match[str]) -> str:
            word = match[0]
            if ordinal := re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
                return f"{self._random(Kind.ADDRESS, ordinal[0]).randint(4, 20)}th"
            if re.search(r"\d", word):
                return self._alike(word)
            if ADDRESS_WORDS.fullmatch(word):
                return word
            ending = re.search(f"(?:{patterns.STREET_ENDS}|str)$", word)
            place = self._random(Kind.ADDRESS, word.lower()).choice(self.pools["last_names"])
            return same_case(place, word) + (ending[0] if ending else "")

        return re.sub(r"\w+", replaced, detail)

    def _term(self, detail: str) -> str:
        if re.search(r"\d", detail):
            return self._alike(detail)
        random = self._random(Kind.TERM, " ".join(detail.lower().split()))
        made = same_case(random.choice(self.pools["last_names"]), detail)
        return (
            f"{made} {same_case(random.choice(COMPANY_WORDS), detail)}" if " " in detail else made
        )


def same_case(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.lower() if like.islower() else word.title()
