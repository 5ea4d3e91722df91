"""All that a reviewer may know of an assignment."""

from dataclasses import dataclass
from uuid import UUID

from reviews import blinding
from reviews.models import Pair, Prompt
from reviews.reviewing.models import Assignment


@dataclass(frozen=True)
class BlindPair:
    lease: UUID
    prompt: Prompt
    left: str
    right: str
    asks_guess: bool


def show(assignment: Assignment) -> BlindPair:
    pair = Pair.objects.select_related("prompt").get(pk=assignment.pair_id)
    sides = [assignment.decoy_id or pair.challenger_id, pair.incumbent_id]
    if not assignment.challenger_left:
        sides.reverse()
    answers = blinding.load_answers(sides)
    blinded = blinding.blind_answers(pair.prompt, [answers[side] for side in sides])
    if blinded.masked and not assignment.masked:
        Assignment.objects.filter(pk=assignment.pk).update(masked=True)
    left, right = blinded.texts
    return BlindPair(assignment.pk, pair.prompt, left, right, assignment.asks_guess)
