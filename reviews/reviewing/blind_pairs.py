"""All that a reviewer may know of an assignment."""

from dataclasses import dataclass
from uuid import UUID

from common.prepared_sql import fetch
from replay_sets.models import Prompt
from reviews import blinding
from reviews.models import Assignment

PROMPT = """
SELECT prompt_id, messages::json, tools::json, tool_choice::json, response_format::json,
    challenger_id, incumbent_id
FROM reviews_pair pair JOIN replay_sets_prompt prompt ON prompt.id = pair.prompt_id
WHERE pair.id = %(pair)s
"""


@dataclass(frozen=True)
class BlindPair:
    lease: UUID
    prompt: Prompt
    left: str
    right: str
    asks_guess: bool


def load_blind_pair(assignment: Assignment) -> BlindPair:
    (pair,) = fetch(PROMPT, pair=assignment.pair_id)
    prompt = Prompt(
        pk=pair.prompt_id,
        messages=pair.messages,
        tools=pair.tools,
        tool_choice=pair.tool_choice,
        response_format=pair.response_format,
    )
    sides = [assignment.decoy_id or pair.challenger_id, pair.incumbent_id]
    if not assignment.challenger_left:
        sides.reverse()
    answers = blinding.load_answers(sides)
    blinded = blinding.blind_answers(prompt, [answers[side] for side in sides])
    if blinded.masked and not assignment.masked:
        Assignment.objects.filter(pk=assignment.pk).update(masked=True)
    left, right = blinded.texts
    return BlindPair(assignment.pk, prompt, left, right, assignment.asks_guess)
