"""Telling "I'm Claude" from "Claude Monet", and "I was made by Google" from "Go was"."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

from reviews.masking.credits import credited, is_signature, makers
from reviews.masking.names import Kind, Mention, Term, is_used, mentions
from reviews.masking.phrases import AI, NAME, phrases, simplified

SENTENCE_END = re.compile(r"[.!?]+(?=\s|$)|[\n。！？।؟]")
REACH = 200  # characters: how far from a name its sentence is read
LIST = 3  # so many names in a sentence are more likely its subject
# "Claude Monet", "Google Maps"
SURNAME = re.compile(r"(?: (?:de |van |le )?(?=[A-ZÀ-ÞА-Я][a-zß-ÿа-я])|[・·])")
CODE_BEFORE = re.compile(r"""(?:(?:import|install) |\w[_./]|//|=["']?)$""")
CODE_AFTER = re.compile(r"[_(]|\.\w+[.(]| import ")
# In a transcript, what the team told the model, as against what the user asked.
INSTRUCTIONS = re.compile(r"^(?:System|Developer):.*?(?=\bUser:|\Z)", re.DOTALL | re.MULTILINE)
PERSON = re.compile(f"(?:from|about|named|called|as|you are) {NAME}")
LONGEST_REQUEST = 2000  # characters that are read at each end of what the user asked


def self_references(text: str, found: list[Mention], prompt: str) -> list[Mention]:
    """Those of an answer's names that give its model away."""
    in_prompt = cache(lambda term: is_used(term, prompt))
    asked = INSTRUCTIONS.sub("", prompt)
    in_request = cache(lambda term: is_used(term, asked))
    for_another = cache(lambda term: _is_for_another(term, prompt, asked))
    # Someone can have been trained by Google, or be called Gemma, but nobody is ChatGPT.
    own = {
        name
        for sentence, names in _sentences(text, found)
        for name in _in_sentence(text, sentence, names, in_prompt)
        if AI in sentence or name.distinct or not for_another(name.term)
    }
    whole = [name for name in found if not _has_surname(text, name)]
    plain = [name for name in whole if not _in_code(text, name)]
    if plain and _asks_who(prompt, found):
        own.update(name for name in plain if name.start < REACH and name.kind is not Kind.WORD)
    own.update(
        n for n in plain if is_signature(text, n) and (n.distinct or not for_another(n.term))
    )
    own.update(credited(text, [name for name in whole if not in_request(name.term)], asked))
    # Once a model has named itself, what else it says of models may well be about itself.
    if given := {name.term for name in own}:
        prose = (n for n in plain if n.capitalised or text[n.start - 1 : n.start] != "`")
        own.update(n for n in prose if n.term in given or (n.distinct and not in_prompt(n.term)))
        own.update(makers(text, whole, own))
    own.update(name for name in found if _is_an_arms(text, name) and not in_prompt(name.term))
    return [name for name in found if name in own]


def _sentences(text: str, found: list[Mention]) -> Iterator[tuple[str, list[Mention]]]:
    """Those with a name in them, simplified, each with its names."""
    ends = [end.span() for end in SENTENCE_END.finditer(text, 0, found[-1].end + REACH)]
    edges = [(0, 0), *ends, (len(text), len(text))]
    for index, group in groupby(found, lambda name: bisect(ends, (name.start, name.start))):
        names = list(group)
        start = max(edges[index][1], names[0].start - REACH)
        end = min(edges[index + 1][0], names[-1].end + REACH)
        yield simplified(text, start, end, names), names


def _in_sentence(
    text: str, sentence: str, names: list[Mention], in_prompt: Callable[[Term], bool]
) -> Iterator[Mention]:
    says = phrases()
    introductions = [match.span() for match in says.named.finditer(sentence)]
    description = says.describes.search(sentence)
    if description and says.other.search(sentence, description.start(), description.end() + 12):
        description = None  # "I'm an AI researcher"
    certain = bool(introductions or description)
    at_edge = names[0].start < REACH or names[-1].end > len(text) - REACH
    if not certain and not (at_edge and says.speaker.search(sentence)):
        return
    digresses = says.other.search(sentence)
    if not certain and (digresses or len(names) >= LIST):
        return
    places = (match.start() for match in re.finditer(NAME, sentence))
    previous, starts = None, {name.start for name in names}
    for name, place in zip(names, places, strict=True):
        if _has_surname(text, name) and name.end + 1 not in starts:
            continue
        is_a_model = name.distinct or name.kind is Kind.AMBIGUOUS or AI in sentence
        if not certain and (not is_a_model or in_prompt(name.term) or _in_code(text, name)):
            continue
        if (
            (previous and name.start - previous.end <= 1)  # the second half of "Google Gemini"
            or any(start <= place < end for start, end in introductions)
            or (name.distinct and not digresses and not _in_code(text, name))
            or (name.kind is Kind.AMBIGUOUS and not digresses and (introductions or AI in sentence))
            or says.before_maker.search(sentence, max(0, place - REACH // 2), place)
            or says.after_maker.match(sentence, place + 1)
        ):
            previous = name
            yield name


def _is_for_another(term: Term, prompt: str, asked: str) -> bool:
    """Whether the user gave this name for a text in someone else's voice, like a cover letter."""
    if not is_used(term, asked):
        return False
    says, request = phrases(), _simplified_ends(asked, term)
    if says.asks.search(request) or not says.voices.search(_simplified_ends(prompt, term)):
        return False
    is_a_person = says.named.search(request) or PERSON.search(request)
    return term.kind is not Kind.AMBIGUOUS or bool(is_a_person)


def _simplified_ends(text: str, term: Term) -> str:
    if len(text) > 2 * LONGEST_REQUEST:
        text = f"{text[:LONGEST_REQUEST]} {text[-LONGEST_REQUEST:]}"
    return simplified(text, 0, len(text), mentions(text, [term]))


def _asks_who(prompt: str, found: list[Mention]) -> bool:
    """Whether the prompt ends by asking who the model is, so that a bare name is the reply."""
    question = prompt[-REACH:]
    names = mentions(question, list({name.term for name in found}))
    return bool(phrases().asks.search(simplified(question, 0, len(question), names)))


def _has_surname(text: str, name: Mention) -> bool:
    surname = not name.distinct and SURNAME.match(text, name.end)
    return bool(surname and not phrases().ai_or_made.match(text[surname.end() :][:30].lower()))


def _in_code(text: str, name: Mention) -> bool:
    before = CODE_BEFORE.search(text, max(0, name.start - 10), name.start)
    return bool(before or CODE_AFTER.match(text, name.end))


def _is_an_arms(text: str, name: Mention) -> bool:
    """An arm's own name is masked in any sentence, but a public id is not masked in code."""
    if name.kind is Kind.MODEL_ID:
        quoted = text[name.start - 1 : name.start] in ("'", '"', "`")
        return not (name.capitalised or quoted or _in_code(text, name))
    return name.kind in (Kind.ADDED, Kind.PRIVATE)
