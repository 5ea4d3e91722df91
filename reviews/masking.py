"""Masking the names by which a model could give itself away, and no ordinary words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from threading import Lock

from spellchecker import SpellChecker

MASK = "[masked]"


class When(Enum):
    ALWAYS = auto()
    CAPITALISED = auto()  # "Llama", but not "a llama"
    INTRODUCED = auto()  # "trained by Google", but not "Google Sheets"


WELL_KNOWN = {
    When.ALWAYS: """
        01.AI, AI21, Amazon Nova, Anthropic, Baichuan, ChatGLM, ChatGPT, Claude, Codestral,
        Command R, DBRX, DeepMind, DeepSeek, Devstral, Ernie Bot, Google AI, Google DeepMind, GPT,
        Hunyuan, InternLM, Meta AI, Ministral, Mixtral, Moonshot AI, Nemotron, OLMo, OpenAI,
        Open AI, Pixtral, Qwen, QwQ, SmolLM, StableLM, Tongyi Qianwen, WizardLM, xAI, Z.ai, Zhipu,
        通义千问, 千问, 文心一言, 深度求索, 智谱, 月之暗面, 混元
    """,
    When.CAPITALISED: "Bard, Cohere, Gemini, Gemma, Grok, Kimi, Llama, Mistral, Vicuna",
    When.INTRODUCED: """
        Alibaba, Alibaba Cloud, Amazon, Apple, Baidu, ByteDance, Codex, Command, Copilot,
        Databricks, Doubao, Ernie, Facebook, Falcon, GLM, Google, Granite, Haiku, Hermes,
        Hugging Face, IBM, Jamba, LMSYS, Magistral, Meta, Microsoft, MiniMax, Moonshot,
        Nous Research, Nova, NVIDIA, o1, o3, o4, Opus, PaLM, Perplexity, Phi, Sonnet, Tencent,
        Titan, Yi, Zephyr, 阿里云, 阿里巴巴, 百度, 腾讯, 字节跳动, 谷歌, 豆包
    """,
}

# Only Latin letters bound a name: Chinese and Japanese put no space around one.
LETTER = "A-Za-zÀ-ÿ"
EDITIONS = (
    "AI|Chat|Coder|Flash|Haiku|Instruct|Large|Lite|Maverick|Max|Medium|Mini|Nano|Opus|Plus|"
    "Preview|Pro|Scout|Small|Sonnet|Turbo|Ultra"
)
# What follows a name and would give it away by itself: "-4o-mini", " 3.5 Sonnet", "2.5-72B".
VERSION = (
    rf"(?:[-‑_:]?[vrk]?\d[a-z\d]*+(?:\.\d+)*| [vrk]?\d(?:\.\d+)?o?(?!\d)| \d+b"
    rf"|[-‑_](?:{EDITIONS}|oss)| (?-i:{EDITIONS})){{0,6}}"
)
INTRODUCTION = re.compile(
    r"(?:\b(?:I['’]m|I am|my name is|call me|I['’]m called|I am called|je suis|ich bin|soy)"
    r"|\b(?:I|I['’]m|me|my|model|assistant|AI|LLM)\b[^.!?\n]{0,80}"
    r"\b(?:(?:built|created|designed|developed|made|trained|powered) (?:by|at)|based on)"
    r"(?: (?:the team|researchers|a team of researchers) (?:at|from))?"
    r"|\b(?:model|assistant|AI|LLM) (?:by|from|called|named)|我是|我叫|我是?由|我是来自)"
    r"[ *_\"“]*$",
    re.IGNORECASE,
)
LONGEST_INTRODUCTION = 160
RARE = 1e-7
_loading = Lock()


@dataclass(frozen=True)
class Term:
    text: str  # in lower case
    when: When

    def search(self, text: str) -> Iterable[re.Match[str]]:
        return _pattern(self.text).finditer(text)

    def gives_away(self, found: re.Match[str]) -> bool:
        if self.when is When.ALWAYS:
            return True
        capitalised, versioned = not found[0][0].islower(), any(map(str.isdigit, found["version"]))
        if self.when is When.CAPITALISED:
            return capitalised or versioned or _introduced(found)
        if versioned and found["version"][0] in "-‑" and len(self.text) > 2:
            return capitalised
        return (capitalised or not _frequency(self.text)) and _introduced(found)


def _introduced(found: re.Match[str]) -> bool:
    start = found.start()
    return bool(INTRODUCTION.search(found.string, max(0, start - LONGEST_INTRODUCTION), start))


def _full_introduction(found: re.Match[str]) -> bool:
    """As in "I am Claude 3.5", which no question about Claude Shannon accounts for."""
    return bool(found["version"]) and _introduced(found)


@lru_cache(maxsize=2048)
def _pattern(text: str) -> re.Pattern[str]:
    start = f"(?<![{LETTER}0-9])" if text[0].isascii() else ""
    end = f"(?![{LETTER}])" if text[-1].isascii() else ""
    return re.compile(f"{start}{re.escape(text)}(?P<version>{VERSION}){end}", re.IGNORECASE)


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker()


def _frequency(name: str) -> float:
    """How often its rarest word occurs in English."""
    with _loading:  # or each reviewer who arrives at the start would load a dictionary
        dictionary = _dictionary()
    return min(map(dictionary.word_usage_frequency, name.split()))


def _when(name: str) -> When:
    if len(name) < 3 or not any(map(str.isalpha, name)):
        return When.INTRODUCED
    if _frequency(name) > RARE and " " not in name:
        return When.INTRODUCED
    return When.CAPITALISED if _frequency(name) else When.ALWAYS


KNOWN_TERMS = {
    name.strip().lower(): Term(name.strip().lower(), when)
    for when, names in WELL_KNOWN.items()
    for name in names.split(",")
}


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
    terms = {word: Term(word, When.INTRODUCED) for word in words}
    for name in filter(None, own):
        terms[name] = Term(name, _when(name))
    terms |= KNOWN_TERMS | {text.lower(): Term(text.lower(), When.ALWAYS) for text in added}
    return list(terms.values())


def mask(text: str, terms: list[Term], prompt: str = "") -> str:
    """The text without the terms, but for those that the prompt itself uses."""
    lowered = text.lower()
    spans = []
    for term in (term for term in terms if term.text in lowered):
        asked_about = any(term.search(prompt))
        applies = _full_introduction if asked_about else term.gives_away
        spans += [found.span() for found in term.search(text) if applies(found)]
    parts, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])
