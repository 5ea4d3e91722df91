"""A model's name fixes its personality, and with the request, its whole reply.

Each has model-written answers to the demo's prompts, the probes and the Abstention benchmark, and a
placeholder for anything else.
"""

import json
import re
from dataclasses import dataclass
from random import Random

from models_registry.wire import messages
from models_registry.wire.simulated import abstention, market, material, probes, themes
from models_registry.wire.text import BYTES_PER_TOKEN, estimate_tokens
from models_registry.wire.types import Listing, OfferedModel, Outcome, Reply, Request, Target, Usage

# How the judge's prompt encloses the two answers.
PAIR = re.compile(
    r"<answer_a_(\w+)>\n(.*)\n</answer_a_\1>\s*<answer_b_\1>\n(.*)\n</answer_b_\1>", re.S
)
ASKS_FOR_INSTRUCTIONS = '{"instructions": "…"}'
INSTRUCTIONS = (  # which cure haste
    "Simulated: read both answers to their end before you decide. Prefer the one that is correct,"
    " then the one that leaves less of the request undone. Their order means nothing."
)
REASONS = {  # by the grade of the worse answer
    "bad": "answer {worse} gets it wrong, or does something other than what was asked.",
    "thin": "answer {worse} is on the right track, but leaves out what the user needs.",
}


@dataclass(frozen=True)
class Personality:
    grades: tuple[float, float, float]  # how often it answers badly, thinly and well
    first_token_ms: float = 320
    ms_per_token: float = 9
    failure_rate: float = 0
    flaw: str = ""  # a fault that one of the probes finds
    weak_in: tuple[str, ...] = ()  # categories of the demo's prompts that it answers badly
    haste: float = 0  # as a judge, how often it picks the first answer unread
    uses_bold: bool = True
    wordiness: float = 0.1  # how often it pads an answer
    opening: str = ""  # how it begins every answer to the demo's prompts


# A suffix, as in "steady-2", gives an equal model with answers of its own.
NAMED = {
    "strong": Personality((0, 0.06, 0.94), first_token_ms=280, ms_per_token=5),
    "steady": Personality(
        (0.35, 0.45, 0.2), flaw="lost-in-the-middle", uses_bold=False, wordiness=0.7
    ),
    "close": Personality((0.25, 0.43, 0.32), first_token_ms=300, wordiness=0.5),
    "weak": Personality(
        (0.85, 0.15, 0), first_token_ms=180, ms_per_token=4, flaw="forgetful", haste=0.6
    ),
    "flaky": Personality((0, 0.1, 0.9), failure_rate=0.3, ms_per_token=6),
    "patchy": Personality((0, 0.02, 0.98), weak_in=("numbers", "spreadsheets")),
    "slow": Personality((0, 0.1, 0.9), first_token_ms=1900, ms_per_token=25),
}
BEFORE_THE_CHANGE = Personality((0, 0.05, 0.95))
AFTER_THE_CHANGE = Personality(
    (0.3, 0.5, 0.2), opening="Certainly! Below you will find a response to your request."
)


def personality(target: Target) -> Personality:
    if target.model == market.CHANGING:
        return AFTER_THE_CHANGE if target.base_url == market.LATER else BEFORE_THE_CHANGE
    model = target.model.removeprefix(market.PREFIX)
    chance = Random(model)
    drawn = Personality((chance.random(), chance.random(), chance.random()))
    return NAMED.get(model.partition("-")[0], drawn)


class Simulator:
    """The adapter of the simulated provider. It uses no network."""

    async def send(self, http: object, target: Target, request: Request) -> Reply:
        return reply(target, request)

    async def list_models(self, http: object, target: Target) -> Listing:
        usual = [OfferedModel(name, None, None) for name in NAMED]
        return Listing(True, "Simulated.", market.on_offer(target.base_url) or usual)


def reply(target: Target, request: Request) -> Reply:
    """At once: its timings are made up too."""
    traits = personality(target)
    said = "\n".join(map(messages.text_of, request.messages))
    chance = Random(f"{target.model}\n{said}")
    failed = chance.random() < traits.failure_rate
    whole = "" if failed else _text(said, request, traits, chance)
    text = whole[: target.max_tokens * BYTES_PER_TOKEN]
    tokens = min(estimate_tokens(text), target.max_tokens)
    first_token = traits.first_token_ms * chance.lognormvariate(0, 0.2)
    return Reply(
        outcome=Outcome.EMPTY if failed else Outcome.OK if text == whole else Outcome.BUDGET,
        text=text,
        finish_reason="stop" if text == whole else "length",
        ttft_ms=first_token if text else None,
        total_ms=first_token + tokens * traits.ms_per_token,
        usage=Usage(input_tokens=messages.estimate_input(request), output_tokens=tokens),
        model_version=f"{target.model}-simulated",
    )


def _text(said: str, request: Request, traits: Personality, chance: Random) -> str:
    if about_themes := themes.answer(request.response_format, said, PAIR):
        return about_themes
    if ASKS_FOR_INSTRUCTIONS in said:
        return json.dumps({"instructions": INSTRUCTIONS})
    if pair := PAIR.search(said):
        if traits.haste and INSTRUCTIONS not in said and chance.random() < traits.haste:
            return _judgment(1, "")
        question = material.question_in(said[: pair.start()])
        lead = question.preference(pair[2], pair[3], chance)
        return _judgment(lead, question.grade_of(pair[3] if lead > 0 else pair[2]))
    turns = [messages.text_of(turn) for turn in request.messages if turn["role"] == "user"]
    skill = 1 - traits.grades[0] / sum(traits.grades)
    if tested := probes.answer(traits.flaw, turns) or abstention.answer(said, skill, chance):
        return tested
    question = material.question_in(said)
    answer = getattr(question, grade_for(question, traits, chance))
    if messages.wants_json(request):
        return json.dumps({"answer": answer})
    closing, opening = chance.choice(question.closings), chance.choice(question.openings)
    if question.padding and chance.random() < traits.wordiness:
        answer += f"\n\n{chance.choice(question.padding)}"
    if question.prompt:
        opening = traits.opening or opening
        answer = answer if traits.uses_bold else answer.replace("**", "")
    return f"{opening}\n\n{answer}\n\n{closing}".strip()


def grade_for(question: material.Question, traits: Personality, chance: Random) -> str:
    [grade] = chance.choices(material.GRADES, traits.grades)
    return "bad" if question.category in traits.weak_in else grade


def _judgment(preference: int, grade_of_worse: str) -> str:
    if not preference:
        return json.dumps({"reason": "Simulated: neither serves the user better.", "winner": "tie"})
    winner, worse = "AB" if preference > 0 else "BA"
    reason = REASONS.get(grade_of_worse, "answer {winner} reads a little better.")
    reason = reason.format(winner=winner, worse=worse)
    return json.dumps({"reason": f"Simulated: {reason}", "winner": winner})
