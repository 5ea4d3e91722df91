"""The sample by prompt, with every repeat, the most erratic first."""

from collections.abc import Sequence
from dataclasses import dataclass

from models_registry.models import Arm
from replay_sets.items import last_question
from replay_sets.models import Prompt
from reviews.acceptance.comparison.repeats import (
    MODES,
    Repeat,
    group_by,
    most_erratic_draw,
    sample_repeats,
    score_scale,
    swing,
)
from reviews.models import Evaluation, Run

EXCERPT = 140


@dataclass(frozen=True)
class ArmRepeats:
    arm: Arm
    repeats: list[Repeat]
    most_erratic_draw: list[Repeat]


@dataclass
class PromptRow:
    id: int
    category: str
    swing: float
    unaccepted: int
    draws: int
    arms: list[ArmRepeats]
    key: str = ""
    excerpt: str = ""


def prompt_rows(evaluation: Evaluation, runs: list[Run], erratic_in: int | None) -> list[PromptRow]:
    """Ordered by the swing of the arm `erratic_in`, or of whichever arm swings most."""
    repeats = sample_repeats(evaluation, [run.pk for run in runs])
    scale, rows = score_scale(evaluation, repeats), []
    for prompt, own in group_by("prompt", repeats).items():
        by_run = group_by("run", own)
        arms = [
            ArmRepeats(run.arm, by_run[run.pk], most_erratic_draw(by_run[run.pk], scale))
            for run in runs
        ]
        watched = [each.repeats for each in arms if erratic_in in (None, each.arm.pk)]
        widest = max((swing(each, scale) for each in watched), default=0)
        unaccepted = sum(r.accepted is False or r.state in MODES for each in watched for r in each)
        rows.append(
            PromptRow(prompt, own[0].category, widest, unaccepted, len(group_by("draw", own)), arms)
        )
    return sorted(rows, key=lambda row: (-row.swing, -row.unaccepted, row.id))


def add_texts(rows: Sequence[PromptRow]) -> None:
    """For one page of rows only, since prompts can be long."""
    prompts = Prompt.objects.only("key", "messages").in_bulk([row.id for row in rows])
    for row in rows:
        row.key = prompts[row.id].key
        row.excerpt = last_question(prompts[row.id].messages)[:EXCERPT]
