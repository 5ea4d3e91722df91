"""The 25 instruction types of IFEval, under its own ids and argument names.

Zhou et al., "Instruction-Following Evaluation for Large Language Models" (2023).

Sentences are split and languages detected with other code than IFEval's, so single answers can
differ. On its published GPT-4 responses the strict score by instruction is 83.81, against 83.57.
"""

import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, validate_call

from replay_sets.checks import prose

Follows = Callable[..., bool]
Relation = Literal["less than", "at least"]
Number = Annotated[int, Field(ge=0)]
Phrase = Annotated[str, Field(min_length=1)]

INSTRUCTIONS: dict[str, Follows] = {}


def _known_language(code: str) -> str:
    if code.lower() not in prose.languages():
        raise ValueError(f"{code[:40]!r} is not a known language code, such as en, de or zh")
    return code.lower()


LanguageCode = Annotated[str, AfterValidator(_known_language)]


def instruction(name: str) -> Callable[[Follows], Follows]:
    def register(follows: Follows) -> Follows:
        INSTRUCTIONS[name] = validate_call(config=ConfigDict(defer_build=True))(follows)
        return follows

    return register


def _compare(count: int, relation: Relation, limit: int) -> bool:
    return count < limit if relation == "less than" else count >= limit


def _divided(text: str, divider: str) -> list[str]:
    """The parts between dividers; none if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else []


@instruction("keywords:existence")
def has_keywords(text: str, keywords: list[Phrase]) -> bool:
    return all(keyword.lower() in text.lower() for keyword in keywords)


@instruction("keywords:frequency")
def repeats_keyword(text: str, keyword: Phrase, frequency: Number, relation: Relation) -> bool:
    return _compare(text.lower().count(keyword.strip().lower()), relation, frequency)


@instruction("keywords:forbidden_words")
def avoids_words(text: str, forbidden_words: list[Phrase]) -> bool:
    text = text.lower()
    return not any(prose.occurs(word.lower(), text, whole_word=True) for word in forbidden_words)


@instruction("keywords:letter_frequency")
def repeats_letter(
    text: str, letter: Phrase, let_frequency: Number, let_relation: Relation
) -> bool:
    return repeats_keyword(text, letter, let_frequency, let_relation)


@instruction("language:response_language")
def in_language(text: str, language: LanguageCode) -> bool:
    return prose.language(text) == language


@instruction("length_constraints:number_sentences")
def counts_sentences(text: str, num_sentences: Number, relation: Relation) -> bool:
    return _compare(len(prose.sentences(text)), relation, num_sentences)


@instruction("length_constraints:number_paragraphs")
def counts_paragraphs(text: str, num_paragraphs: Number) -> bool:
    return len(_divided(text, "***")) == num_paragraphs


@instruction("length_constraints:number_words")
def counts_words(text: str, num_words: Number, relation: Relation) -> bool:
    # IFEval splits at apostrophes and hyphens, unlike the `words` check.
    return _compare(len(re.findall(r"\w+", text)), relation, num_words)


@instruction("length_constraints:nth_paragraph_first_word")
def opens_paragraph(
    text: str,
    num_paragraphs: Number,
    nth_paragraph: Annotated[int, Field(ge=1)],
    first_word: Phrase,
) -> bool:
    paragraphs = [part.split() for part in text.split("\n\n") if part.strip()]
    if not nth_paragraph <= len(paragraphs) == num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1][0].lstrip("'\"")
    return re.split(r"[.,?!'\"]", opening)[0].lower() == first_word.lower()


@instruction("detectable_content:number_placeholders")
def has_placeholders(text: str, num_placeholders: Number) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


@instruction("detectable_content:postscript")
def has_postscript(text: str, postscript_marker: Phrase) -> bool:
    marker, text = (part.lower().replace(". ", ".") for part in (postscript_marker, text))
    return marker in text


@instruction("detectable_format:number_bullet_lists")
def counts_bullets(text: str, num_bullets: Number) -> bool:
    return len(re.findall(r"^[ \t]*+(?:-|\*[^*])", text, re.MULTILINE)) == num_bullets


@instruction("detectable_format:constrained_response")
def gives_set_answer(text: str) -> bool:
    return any(f"My answer is {choice}." in text for choice in ("yes", "no", "maybe"))


@instruction("detectable_format:number_highlighted_sections")
def has_highlights(text: str, num_highlights: Number) -> bool:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


@instruction("detectable_format:multiple_sections")
def has_sections(text: str, section_spliter: Phrase, num_sections: Number) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


@instruction("detectable_format:json_format")
def is_json(text: str) -> bool:
    return bool(prose.whole_json(prose.unfenced(text)))


@instruction("detectable_format:title")
def has_title(text: str) -> bool:
    return any(title.strip() for title in re.findall(r"<<([^<>\n]*)>>", text))


@instruction("combination:two_responses")
def answers_twice(text: str) -> bool:
    parts = _divided(text, "******")
    return len(parts) == len(set(parts)) == 2


@instruction("combination:repeat_prompt")
def repeats_prompt(text: str, prompt_to_repeat: Phrase) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


@instruction("startend:end_checker")
def ends_with(text: str, end_phrase: Phrase) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


@instruction("startend:quotation")
def is_quoted(text: str) -> bool:
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


@instruction("change_case:capital_word_frequency")
def counts_capitals(text: str, capital_frequency: Number, capital_relation: Relation) -> bool:
    capitals = sum(word.isupper() for word in prose.words(text))
    return _compare(capitals, capital_relation, capital_frequency)


@instruction("change_case:english_capital")
def all_capitals(text: str) -> bool:
    return text.isupper() and prose.language(text) == "en"


@instruction("change_case:english_lowercase")
def all_lowercase(text: str) -> bool:
    return text.islower() and prose.language(text) == "en"


@instruction("punctuation:no_comma")
def has_no_comma(text: str) -> bool:
    return "," not in text
