"""All that a reviewer may know of an assignment."""

from dataclasses import dataclass
from uuid import UUID

from common.prepared_sql import fetch
from replay_sets.items import REQUEST_FIELDS
from replay_sets.models import Prompt
from reviews import blinding
from reviews.facts import Facts, Workings
from reviews.models import Assignment

PROMPT = """
SELECT prompt_id, messages::json, tools::json, tool_choice::json, response_format::json,
    reference, (CASE WHEN shown_metadata = '{}' THEN '{}' ELSE metadata END)::json AS metadata,
    shown_metadata, challenger_id, incumbent_id
FROM reviews_pair pair JOIN replay_sets_prompt prompt ON prompt.id = pair.prompt_id
CROSS JOIN LATERAL (
    SELECT workload.shown_metadata FROM reviews_contest contest
    JOIN reviews_evaluation evaluation ON evaluation.id = contest.evaluation_id
    JOIN reviews_workload workload ON workload.id = evaluation.workload_id
    WHERE contest.id = pair.contest_id
) workload
WHERE pair.id = %(pair)s
"""


@dataclass(frozen=True)
class BlindPair:
    lease: UUID
    prompt: Prompt
    """Only its request. What else may be shown of it is in `facts`."""
    facts: Facts
    left: str
    right: str
    left_workings: Workings
    right_workings: Workings
    asks_guess: bool


def load_blind_pair(assignment: Assignment) -> BlindPair:
    (pair,) = fetch(PROMPT, pair=assignment.pair_id)
    request = {name: getattr(pair, name) for name in REQUEST_FIELDS}
    prompt = Prompt(pk=pair.prompt_id, **request)
    whole = Prompt(reference=pair.reference, metadata=pair.metadata, **request)
    sides = [assignment.decoy_id or pair.challenger_id, pair.incumbent_id]
    if not assignment.challenger_left:
        sides.reverse()
    answers = blinding.load_answers(sides)
    blinded = blinding.blind_answers(whole, [answers[side] for side in sides], pair.shown_metadata)
    if blinded.masked and not assignment.masked:
        Assignment.objects.filter(pk=assignment.pk).update(masked=True)
    (left, right), (left_workings, right_workings) = blinded.texts, blinded.workings
    return BlindPair(
        lease=assignment.pk,
        prompt=prompt,
        facts=blinded.facts,
        left=left,
        right=right,
        left_workings=left_workings,
        right_workings=right_workings,
        asks_guess=assignment.asks_guess,
    )
