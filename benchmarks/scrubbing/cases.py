"""Labelled texts: generated from Faker's locales, model-written, and public."""

import json
import re
import string
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

from faker import Faker

from replay_sets.scrubbing.locales import Language

HERE = Path(__file__).parent
LOCALES = [
    "en_US", "en_GB", "en_IN", "en_AU", "en_CA", "de_DE", "de_AT", "fr_FR", "es_ES", "es_MX",
    "pt_BR", "pt_PT", "it_IT", "nl_NL", "pl_PL", "cs_CZ", "sv_SE", "fi_FI", "hu_HU", "ro_RO",
    "tr_TR", "id_ID", "vi_VN", "ru_RU", "uk_UA", "zh_CN", "zh_TW", "ja_JP", "ko_KR", "th_TH",
    "ar_SA", "fa_IR", "hi_IN", "he_IL", "el_GR",
]  # fmt: skip
SCRIPTS = {
    "zh": "Chinese", "ja": "Japanese", "ko": "Korean", "th": "Thai", "ru": "Cyrillic",
    "uk": "Cyrillic", "ar": "Arabic", "fa": "Arabic", "hi": "other", "he": "other", "el": "other",
}  # fmt: skip
BANKS = ["de_DE", "en_GB", "fr_FR", "es_ES", "it_IT", "nl_NL", "pl_PL", "tr_TR", "no_NO", "de_CH"]
KEYS = [
    ("sk-proj-", 48), ("sk-ant-api03-", 60), ("ghp_", 36), ("xoxb-", 40), ("AIza", 35),
    ("sk_live_", 24), ("hf_", 34), ("glpat-", 20), ("dop_v1_", 40), ("", 40),
]  # fmt: skip
FULL_WIDTH = {ord(digit): ord(digit) + 0xFEE0 for digit in string.digits}
SLOT_KINDS = {"first": "name", "last": "name", "iban": "bank"}
PUBLIC_KINDS = {
    "PERSON": "name", "STREET_ADDRESS": "address", "ZIP_CODE": "address", "CREDIT_CARD": "card",
    "PHONE_NUMBER": "phone", "EMAIL_ADDRESS": "email", "IBAN_CODE": "bank", "US_SSN": "id",
    "US_DRIVER_LICENSE": "id", "IP_ADDRESS": "ip",
}  # fmt: skip
# The first Arena-Hard has no category for coding, so its prompts are chosen by their words.
CODING = re.compile(
    r"(?i)```|\b(?:code|script|program|function|class|api|query|regex|python|java\w*|typescript"
    r"|c\+\+|c#|rust|golang|php|\w*sql|html|css|bash|react|docker|linux|git|json)(?!\w)"
)
MARK = re.compile(r"⟦(\w+):(.*?)⟧", re.DOTALL)


class Detail(NamedTuple):
    start: int
    end: int
    kind: str
    group: str = ""
    """A row of the table besides its kind's, such as that for names in one script."""


class Case(NamedTuple):
    text: str
    details: list[Detail]


def generated(*, held_out: bool) -> list[Case]:
    """The two parts share no template and no seed."""
    given = tomllib.loads((HERE / "templates.toml").read_text("utf-8"))
    templates, unlisted = (
        {language: each[held_out::2] for language, each in given[part].items()}
        for part in ("templates", "names")
    )
    cases = []
    for locale in LOCALES:
        person = Person(locale, seed=f"{locale} {held_out}")
        own = templates.get(person.language, [])
        cases += [person.fill(template) for template in 2 * templates["any"] + 10 * own]
        with_name = [each for each in own + templates["any"][::5] if "{name}" in each]
        for name in unlisted.pop(person.language, ()):
            cases += [person.fill(template, name) for template in with_name]
    return cases


class Person:
    """Fills templates with one locale's details, some typed in odd ways."""

    def __init__(self, locale: str, seed: str) -> None:
        self.language, self.fake, self.banks = locale[:2], Faker(locale), Faker(BANKS)
        self.fake.seed_instance(seed)
        self.banks.seed_instance(seed)
        self.random = self.fake.random

    def fill(self, template: str, name: str = "") -> Case:
        text, details = "", []
        for before, slot, _, _ in string.Formatter().parse(template):
            text += before
            if slot:
                value = name if name and slot == "name" else self._value(slot)
                if template.startswith("{{"):
                    value = json.dumps(value, ensure_ascii=False)[1:-1]
                elif re.search(r"\?\w+=", template):
                    value = quote_plus(value)
                kind, group = SLOT_KINDS.get(slot, slot), ""
                if kind == "name" and self.language in SCRIPTS:
                    group = f"{SCRIPTS[self.language]} names{', unlisted' * bool(name)}"
                details.append(Detail(len(text), len(text + value), kind, group))
                text += value
        return Case(text, details)

    def _value(self, slot: str) -> str:
        fake, choice = self.fake, self.random.choice
        match slot:
            case "name" if self.language in ("zh", "ko"):
                return fake.last_name() + fake.first_name()
            case "name" if self.language == "ja":
                return fake.last_name() + choice(["", " "]) + fake.first_name()
            case "name":
                return f"{fake.first_name()} {fake.last_name()}"
            case "address":
                return fake.address().replace("\n", choice([", ", ", ", "\n"])).strip()
            case "phone":
                return self._typed(fake.phone_number())
            case "card":
                kind = choice(["visa16", "visa19", "mastercard", "amex", "discover", "jcb16"])
                return self._grouped(self.banks["en_GB"].credit_card_number(kind))
            case "iban":
                return choice([str.upper, str.upper, str.lower])(
                    self._grouped(self.banks[choice(BANKS)].iban())
                )
            case "key":
                prefix, length = choice(KEYS)
                letters = self.random.choices(string.ascii_letters + string.digits, k=length)
                return prefix + "".join(letters)
            case "ip":
                return choice([fake.ipv4_public, fake.ipv4_private, fake.ipv6])()
        makers = {"first": "first_name", "last": "last_name", "id": "ssn", "email": "free_email"}
        return getattr(fake, makers.get(slot, slot))()

    def _grouped(self, number: str) -> str:
        return self._typed(self.random.choice(["", " ", "-"]).join(re.findall(".{1,4}", number)))

    def _typed(self, number: str) -> str:
        chance = self.random.random()
        if chance < 0.15:
            return number.replace(" ", self.random.choice("\xa0\u202f")).replace("-", "\u2011")
        wide = chance > 0.9 and self.language in ("zh", "ja")
        return number.translate(FULL_WIDTH) if wide else number


def written(file: str) -> list[Case]:
    lines = (HERE / file).read_text("utf-8").splitlines()
    return [_marked(line.replace("⏎", "\n")) for line in lines if not line.startswith("#")]


def _marked(line: str) -> Case:
    text, details, pieces = "", [], MARK.split(line)
    for before, kind, detail in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        text += before
        script = SCRIPTS.get(Language(line).locale_for(detail)[:2]) if kind == "name" else None
        group = f"{script} names" if script else ""
        details.append(Detail(len(text), len(text + detail), kind, group))
        text += detail
    return Case(text + pieces[-1], details)


def public(path: Path, *, held_out: bool) -> list[Case]:
    """From presidio-research's synth_dataset_v2.json. Odd-numbered templates are held out."""
    return [
        Case(
            record["full_text"],
            [
                Detail(span["start_position"], span["end_position"], kind)
                for span in record["spans"]
                if (kind := PUBLIC_KINDS.get(span["entity_type"]))
            ],
        )
        for record in json.loads(path.read_bytes())
        if record["template_id"] % 2 == held_out
    ]


def coding(arena_hard: Path, *, held_out: bool) -> list[Case]:
    """Real prompts in which any change is a false alarm: those with a real detail are left out."""
    with_details = set((HERE / "prompts_with_details.txt").read_text().split())
    file = arena_hard / ("v0.1" if held_out else "v2.0") / "question.jsonl"
    return [
        Case(each["prompt"], [])
        for each in map(json.loads, file.read_bytes().splitlines())
        if (CODING.search(each["prompt"]) if held_out else each["subcategory"] == "coding")
        and each["uid"] not in with_details
    ]
