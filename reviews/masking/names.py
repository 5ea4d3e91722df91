"""The names of models and labs, and finding them in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from threading import Lock

from spellchecker import SpellChecker


class Kind(Enum):
    ADDED = auto()  # by an admin
    PRIVATE = auto()  # a name that only the team's arm has: "prod-json"
    MODEL_ID = auto()  # an arm's public identifier, which programs need too: "gpt-4o"
    DISTINCT = auto()  # only ever a model or a lab: "ChatGPT"
    AMBIGUOUS = auto()  # also a person or a thing: "Claude", "Gemini"
    COMMON = auto()  # mostly something else: "Google", "Opus"
    WORD = auto()  # an everyday word in an arm's name: "default"


WELL_KNOWN = {
    Kind.DISTINCT: """
        01.AI, AI21, Amazon Nova, Anthropic, Baichuan, ChatGLM, ChatGPT, Chat GPT, Codestral,
        Command R, DBRX, DeepMind, DeepSeek, Devstral, Ernie Bot, GigaChat, Google AI,
        Google DeepMind, Hunyuan, InternLM, Meta AI, Ministral, Mistral AI, Mixtral, Moonshot AI,
        Nemotron, OLMo, OpenAI, Open AI, Pixtral, Qwen, QwQ, SmolLM, StableLM, Tongyi,
        Tongyi Qianwen, WizardLM, xAI, YandexGPT, Z.ai, Zhipu, 通义, 通义千问, 通義千問, 千问,
        文心一言, 深度求索, 智谱, 智谱清言, 月之暗面, 混元, アンソロピック, 앤트로픽, أنثروبيك
    """,
    Kind.AMBIGUOUS: """
        Bard, Claude, Cohere, Gemini, Gemma, GPT, Grok, Kimi, Le Chat, Llama, Mistral, Vicuna,
        Клод, クロード, ジェミニ, 클로드, 제미나이, 克劳德, كلود, קלוד, क्लॉड
    """,
    Kind.COMMON: """
        Ai2, Alibaba, Amazon, Apple, AWS, Baidu, ByteDance, Codex, Command, Copilot, Databricks,
        Doubao, Ernie, Facebook, Falcon, GLM, Google, Granite, Haiku, Hermes, Hugging Face, IBM,
        Jamba, LMSYS, Magistral, Meta, Microsoft, MiniMax, Moonshot, Nous Research, Nova, NVIDIA,
        o1, o3, o4, Opus, PaLM, Perplexity, Phi, Sonnet, Tencent, Titan, Yandex, Yi, Zephyr,
        阿里云, 阿里雲, 阿里巴巴, 百度, 腾讯, 字节跳动, 谷歌, 豆包, グーグル, 구글, Гугл, Яндекс,
        جوجل, غوغل, گوگل, גוגל, गूगल, গুগল
    """,
}

# Only letters of alphabets bound a name: Chinese and Japanese put no space around one.
LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ώЀ-ӿ"
EDITIONS = (
    "Advanced|AI|Brain|Chat|Cloud|Coder?|Flash|Group|Haiku|Inc|Instant|Instruct|Labs?|Large|Lite|"
    "Maverick|Max|Medium|Mini|Nano|Nemo|Opus|PBC|Platforms|Plus|Preview|Pro|Research|Scout|Small|"
    "Sonnet|Turbo|Ultra"
)
# What follows a name and would give it away by itself: "-4o-mini", " 3.5 Sonnet", "2.5-72B".
VERSION = (
    rf"(?:[-‑_:]?[vrk]?\d[a-z\d]*+(?:\.\d+)*| \d+b| [vrk]?\d(?:\.\d+)?o?(?!\d)"
    rf"|[-‑_](?:{EDITIONS}|oss)| (?-i:{EDITIONS})){{0,6}}"
)
CASE_ENDING = "(?-i:s|[ie]?n|[au]|[eo]?m)?"  # "Googles Modell", "Googlen kouluttama"
NAMES_IN_LOWER_CASE = {"claude", "gemini", "gemma", "google", "gpt", "kimi"}  # unlike "grok"
RARE = 1e-7
_loading = Lock()


@dataclass(frozen=True)
class Term:
    text: str  # in lower case
    kind: Kind


@dataclass(frozen=True)
class Mention:
    term: Term
    start: int
    end: int
    versioned: bool
    capitalised: bool  # or in a script without capitals

    @property
    def kind(self) -> Kind:
        return self.term.kind

    @property
    def distinct(self) -> bool:
        """Whether it can only be a model or a lab."""
        return self.versioned or self.kind not in (Kind.AMBIGUOUS, Kind.COMMON, Kind.WORD)


def mentions(text: str, terms: list[Term]) -> list[Mention]:
    """In the text's order, without overlaps, and without everyday words such as "a llama"."""
    lowered = _lower(text)
    found = [
        mention
        for term in terms
        if term.text in lowered
        for match in _matches(term, text, lowered)
        if (mention := _mention(term, match))
    ]
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda each: (each.start, -each.end, each.kind.value)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


def is_used(term: Term, text: str) -> bool:
    return any(_matches(term, text, _lower(text)))


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter that would grow, and shift the rest


def _matches(term: Term, text: str, lowered: str) -> Iterator[re.Match[str]]:
    start = -1
    while (start := lowered.find(term.text, start + 1)) >= 0:
        if match := _pattern(term.text).match(text, start):
            yield match


def _mention(term: Term, match: re.Match[str]) -> Mention | None:
    capitalised, version = not match[0][0].islower(), match["version"]
    versioned = any(map(str.isdigit, version))
    if term.kind in (Kind.COMMON, Kind.WORD):  # "Phi-3", but not "Sonnet 18" or "new-2"
        versioned &= capitalised and version[:1] in "-‑" and len(term.text) > 2
    certain = capitalised or versioned or term.kind in (Kind.ADDED, Kind.DISTINCT)
    certain |= term.text in NAMES_IN_LOWER_CASE
    if certain or (term.kind is not Kind.AMBIGUOUS and not _frequency(term.text)):
        return Mention(term, *match.span(), versioned, capitalised)
    return None


@lru_cache(maxsize=2048)
def _pattern(text: str) -> re.Pattern[str]:
    start = f"(?<![{LETTER}0-9])" if re.match(f"[{LETTER}0-9]", text) else ""
    end = f"(?![{LETTER}])" if re.match(f"[{LETTER}0-9]", text[-1]) else ""
    ending = CASE_ENDING if len(text) > 5 and text in KNOWN_TERMS else ""
    return re.compile(f"{start}{re.escape(text)}{ending}(?P<version>{VERSION}){end}", re.IGNORECASE)


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker()


@lru_cache(maxsize=2048)
def _frequency(name: str) -> float:
    """How often its rarest word occurs in English."""
    with _loading:  # or each reviewer who arrives at the start would load a dictionary
        dictionary = _dictionary()
    return min(map(dictionary.word_usage_frequency, name.split()))


KNOWN_TERMS = {
    name.strip().lower(): Term(name.strip().lower(), kind)
    for kind, names in WELL_KNOWN.items()
    for name in names.split(",")
}


def _kind_of_own(name: str) -> Kind:
    if len(name) < 3 or not any(map(str.isalpha, name)):
        return Kind.WORD
    if _frequency(name) > RARE and " " not in name:
        return Kind.WORD
    return Kind.MODEL_ID if mentions(name, list(KNOWN_TERMS.values())) else Kind.PRIVATE


@lru_cache(maxsize=1024)
def terms_for(
    names: tuple[str, ...], models: tuple[str, ...], added: tuple[str, ...]
) -> list[Term]:
    """The well-known terms, with those of some arms and those that admins added.

    `names` are chosen by the team, and may be as plain as "new" or "prod-json". `models` are
    identifiers such as "lab/family-7b", whose lab and family are names too.
    """
    own = {name.strip().lower() for name in (*names, *models)}
    for model in models:
        own.update(re.split("[/:]", model.lower()))
        own.update(re.findall("(?:^|/)([a-z]{3,})", model.lower()))
    words = {word for name in own for word in re.findall("[a-z]{3,}", name)}
    terms = {word: Term(word, Kind.WORD) for word in words}
    terms |= {name: Term(name, _kind_of_own(name)) for name in own if name}
    terms |= KNOWN_TERMS | {text.lower(): Term(_lower(text), Kind.ADDED) for text in added}
    return list(terms.values())
