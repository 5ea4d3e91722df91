"""Judges tend to prefer their own family's writing, so a shared family is worth a warning."""

import re
from collections.abc import Iterable

from models_registry.models import Arm

FAMILIES = {
    "OpenAI": r"gpt|chatgpt|o\d",
    "Anthropic": r"claude",
    "Google": r"gemini|gemma",
    "Meta": r"llama|codellama",
    "Mistral": r"mistral|mixtral|ministral|magistral|codestral|devstral",
    "Alibaba": r"qwen|qwq",
    "DeepSeek": r"deepseek",
    "xAI": r"grok",
    "Cohere": r"command",
    "Moonshot": r"kimi",
    "Zhipu": r"glm",
    "Microsoft": r"phi",
    "Amazon": r"nova",
}


def family(model: str) -> str:
    """The lab behind a model name; for an unknown one, the name itself."""
    found = (
        lab for lab, names in FAMILIES.items() if re.search(rf"\b({names})(?![a-z])", model.lower())
    )
    return next(found, model)


def same_family_warning(judge: Arm, arms: Iterable[Arm]) -> str:
    kin = sorted({str(arm) for arm in arms if family(arm.model) == family(judge.model)})
    if not kin:
        return ""
    return f"A judge may favour its own family's style, and this one is kin to: {'; '.join(kin)}."
