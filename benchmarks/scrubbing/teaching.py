"""The texts from which scrubbing's heads learn.

A lesson is a model-written sentence, in a file named for its language, with slots that `Filler`
fills. Lines that start `first:`, `last:`, `roles:` and `words:` add to Faker's words. Lessons and
added names that are like the benchmark's held-out ones are dropped.
"""

import gettext
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from random import Random

import django
import regex
from faker import Faker

from benchmarks.scrubbing import cases
from benchmarks.scrubbing.cases import Case, Detail
from replay_sets.scrubbing.lexicon import FIRST_NAMES, LAST_NAMES, names
from replay_sets.scrubbing.model import files

LESSONS = Path(__file__).parent / "lessons"
SLOT = re.compile(r"\{(\w)\}|⟦(\w+):(.*?)⟧")
WORDS = {
    name: words.split()
    for name, words in tomllib.loads((LESSONS / "words.toml").read_text()).items()
}
LOCALES = [*cases.LOCALES, "en_IE", "en_NZ", "da_DK", "fr_CA", "de_CH"]
UNSPACED = ("zh", "ja", "th")
FILLINGS = {"en": 8, "zh": 12, "ja": 14, "ko": 12, "th": 14, "ar": 14, "ru": 10}  # otherwise 6
# Where no capital marks a name, a head must see many other words, or it takes any new one for one.
COMMON_WORD = {
    "zh": r"\p{Han}{2,4}",
    "ja": r"\p{Han}{2,3}|\p{Hiragana}{2,}|[\p{Katakana}ー]{3,}",
    "ko": r" \p{Hangul}{2,}",
    "th": r" ?(?!\p{M})\p{Thai}{4,}",
    "ar": r" \p{Arabic}{4,}",
    "fa": r" \p{Arabic}{4,}",
    "he": r" \p{Hebrew}{4,}",
    "hi": r" \p{Devanagari}{4,}",
}
JUMBLES = ["{v} {v} {n} {v} {v}", "{v} {v} {v} {v} {v} {v}", "{n} {v} {v} {v}", "{v} {v} {v} {n}"]


class Filler:
    def __init__(self, locale: str, words: dict[str, list[str]]) -> None:
        self.language, self.words = locale[:2], words
        self.fake, self.english = Faker(locale, use_weighting=False), Faker("en_US")
        self.fake.seed_instance(f"lessons {locale}")
        self.english.seed_instance(f"lessons {locale}")
        self.random = self.fake.random

    def fill(self, lesson: str) -> Case:
        text, details, done = "", [], 0
        lesson = lesson.replace("⏎", "\n")
        for slot in SLOT.finditer(lesson):
            kind, value = self._value(slot[1]) if slot[1] else (slot[2], slot[3])
            text += lesson[done : slot.start()]
            details += [Detail(len(text), len(text + value), kind)] if kind else []
            text, done = text + value, slot.end()
        text += lesson[done:]
        carelessly = self.random.random() < 0.12 and len(text.lower()) == len(text)
        return Case(text.lower() if carelessly else text, details)

    def _value(self, slot: str) -> tuple[str, str]:
        """A detail's kind, or none for what must stay, and its text."""
        choice = self.random.choice
        for role, share in (("roles", 0.3), ("words", 0.2)):
            if slot == "x" and role in self.words and self.random.random() < share:
                return "", choice(self.words[role])
        if slot in "xn":
            slot = choice({"zh": "N", "ja": "Nllf"}.get(self.language, "NNff"))
        if slot in "Nfl":
            return "name", self._name(slot)
        if slot == "u":
            first, last = (self._name(part).replace(" ", "") for part in "fl")
            joined = choice([first + choice("._-") + last] * 3 + [first[0] + last, first])
            return "name", choice([joined, joined.lower(), joined.lower()])
        return ("", self._word()) if slot == "v" else self._other_value(slot)

    def _other_value(self, slot: str) -> tuple[str, str]:
        fake, choice = self.fake, self.random.choice
        match slot:
            case "a":
                return "address", fake.street_address().replace("\n", ", ").strip()
            case "A":
                return "address", fake.address().replace("\n", choice([", ", " ", "\n"])).strip()
            case "z":
                return "address", fake.postcode()
            case "p":
                local = fake.numerify(
                    choice(["###-####", "## ## ## ##", "0### ######", "9#######"])
                )
                return "phone", choice([fake.phone_number()] * 3 + [local])
            case "s" | "w":
                return "secret", self._password(plain=slot == "w" and self.random.random() < 0.6)
            case "c":
                return "secret", fake.numerify(choice(["####", "####", "######"]))
            case "h":
                return "", choice([fake.sha1(), fake.sha1()[:7], fake.md5(), str(fake.uuid4())])
            case "d":
                return "", fake.numerify("%" + "#" * self.random.randint(2, 10))
        return "", choice(WORDS[{"t": "tools", "m": "eponyms"}[slot]])

    def _name(self, slot: str) -> str:
        if slot == "N":
            first, last = self._name("f"), self._name("l")
            if self.language == "ja" and self.random.random() < 0.1:
                return self.fake.kana_name()
            if self.language in ("zh", "ko", "ja"):
                return last + self.random.choice(["", " " * (self.language == "ja")]) + first
            return f"{last} {first}" if self.random.random() < 0.1 else f"{first} {last}"
        part = "first" if slot == "f" else "last"
        if self.language in ("zh", "ja", "ko") and self.random.random() < 0.4:
            one, other = self._listed(part), self._listed(part)
            if len(one) > 1 and regex.fullmatch(r"[\p{Han}\p{Hangul}]+", one + other):
                return one[0] + other[-1]  # which is on no list
        return self._listed(part)

    def _listed(self, part: str) -> str:
        if part in self.words and self.random.random() < 0.45:
            return self.random.choice(self.words[part])
        return getattr(self.fake, f"{part}_name")()

    def _word(self) -> str:
        if "words" in self.words and self.random.random() < 0.3:
            return self.random.choice(self.words["words"])
        return self.random.choice(common_words(self.language) or self.words["words"])

    def _password(self, *, plain: bool) -> str:
        fake, choice = self.english, self.random.choice
        pets = [
            fake.color_name().lower(),
            fake.first_name().lower(),
            choice(WORDS["tools"]).lower(),
        ]
        words = [choice([fake.word("noun"), *pets]) for _ in range(choice([1, 1, 2, 2, 3]))]
        number = choice([fake.year(), fake.numerify("##"), fake.numerify("#"), "123"])
        if plain:
            return choice(["", "", "-", " "]).join([*words, *choice([[], [], [number]])])
        if self.random.random() < 0.25:
            return fake.password(self.random.randint(8, 14), special_chars=choice([True, False]))
        made = choice(["", "", "_", "-"]).join(map(choice([str.title, str.lower]), words[:2]))
        made = choice([made, made, made.translate(str.maketrans("aeio", "4310"))])
        return made + choice(["", "", "", "@", "#"]) + number + choice(["", "", "!", "$"])


@cache
def common_words(language: str) -> list[str]:
    """The model's tokens that are words of this language, and no listed names."""
    if language not in COMMON_WORD:
        return []
    tokens = json.loads((files.installed() / "tokenizer.json").read_bytes())["tokens"]
    listed, found = names(FIRST_NAMES) | names(LAST_NAMES), set()
    for token in tokens:
        with suppress(UnicodeError):
            word = token.encode("latin-1").decode()
            word.encode({"ja": "shift_jis", "ar": "iso8859_6"}.get(language, "utf-8"))
            if regex.fullmatch(COMMON_WORD[language], word):
                found.add(word.strip())
    return sorted(found - listed)


@cache
def held_out() -> tuple[list[str], set[str]]:
    """The held-out sentences without their details, and the model-written names in them."""
    given = tomllib.loads((cases.HERE / "templates.toml").read_text("utf-8"))
    sentences = [each for own in given["templates"].values() for each in own[1::2]]
    people = [each for own in given["names"].values() for each in own[1::2]]
    for case in cases.written("written.txt") + cases.written("harder.txt")[1::2]:
        text = case.text
        for start, end, kind, _ in reversed(case.details):
            people += [text[start:end]] * (kind == "name")
            text = text[:start] + text[end:]
        sentences.append(text)
    sentences = [re.sub(r"\{\w+\}", "", each) for each in sentences]
    # With no space in a name, it may part anywhere.
    parts = {part for name in people for part in name.split()}
    unspaced = (
        name for name in people if regex.fullmatch(r"[\p{Han}\p{Hangul}\p{Hiragana}]+", name)
    )
    parts |= {part for name in unspaced for n in (1, 2, 3) for part in (name[:n], name[n:])}
    return sentences, parts


def _lessons_in(name: str) -> tuple[list[str], dict[str, list[str]]]:
    sentences, people = held_out()
    lines, words = [], {}
    for line in (LESSONS / f"{name}.txt").read_text("utf-8").splitlines():
        if listed := re.fullmatch("(first|last|roles|words): (.*)", line):
            words[listed[1]] = [each for each in listed[2].split(", ") if each not in people]
        elif not get_close_matches(SLOT.sub("", line).replace("⏎", "\n"), sentences, 1, 0.7):
            lines.append(line)
    return lines, words


def lessons() -> Iterator[Case]:
    """Some follow another, since a detail is seldom all that a prompt has."""
    for_any, _ = _lessons_in("any")
    for language in sorted({locale[:2] for locale in LOCALES}):
        lines, words = _lessons_in(language.replace("uk", "ru"))
        fillers = [Filler(locale, words) for locale in LOCALES if locale.startswith(language)]
        random, fillings = Random(language), FILLINGS.get(language, 6)
        for line in fillings * lines:
            if SLOT.search(line) or random.random() < 0.4:
                other = random.choice(lines) + random.choice(" ⏎") if random.random() < 0.2 else ""
                yield random.choice(fillers).fill(other + line)
        for line in for_any * (4 if language == "en" else 1):
            yield random.choice(fillers).fill(line)
        for line in JUMBLES * (fillings**2 if language in COMMON_WORD else 0):
            gaps = {"ja": "のがをにはと"}.get(language, [""] if language in UNSPACED else " ")
            first, *others = line.split()
            yield random.choice(fillers).fill(
                first + "".join(random.choice(gaps) + each for each in others)
            )


def translations() -> Iterator[Case]:
    """People's own sentences in each language, with no private detail."""
    for language in sorted({locale[:2] for locale in LOCALES} - {"en"}):
        said = set()
        folder = {"zh": "zh_Hans"}.get(language, language)
        for path in Path(django.__path__[0]).glob(f"**/locale/{folder}/*/django.mo"):
            with path.open("rb") as file:
                catalog = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
            said |= {text for text in catalog.values() if 5 < len(text) < 120 and "%" not in text}
        chosen = Random(0).sample(
            sorted(said), min(len(said), 1000 if language in FILLINGS else 100)
        )
        yield from (Case(" ".join(chosen[n : n + 2]), []) for n in range(0, len(chosen), 2))


def labelled(public: Path, arena_hard: Path) -> list[Case]:
    """Half or more of the cases for tuning stay unseen, to tune the rules on."""
    coding = [each.text for each in cases.coding(arena_hard, held_out=False)[::2]]
    lines = (line.strip() for text in coding for line in re.split(r"\n|(?<=[.?]) ", text))
    short = sorted({line for line in lines if 25 < len(line) < 160})
    return [
        *lessons(),
        *translations(),
        *cases.generated(held_out=False)[::3],
        *cases.public(public, held_out=False)[::2],
        *(Case(text[:700], []) for text in coding),
        *(Case(line, []) for line in Random(0).sample(short, 900)),
    ]


def unlabelled(arena_hard: Path) -> list[Case]:
    """Real prompts in many languages. The gate learns from what the model finds in them."""
    prompts = map(json.loads, (arena_hard / "v2.0/question.jsonl").read_bytes().splitlines())
    others = [each["prompt"] for each in prompts if each["subcategory"] != "coding"]
    return [Case(text[:800], []) for text in others[::2]]
