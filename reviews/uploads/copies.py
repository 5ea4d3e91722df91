"""An uploaded arm can't be asked again, so a prompt that is drawn again gets its answers again."""

from collections.abc import Iterable
from copy import copy

from django.db import transaction

from models_registry.models import Arm
from replay_sets.models import ReplaySet
from reviews.models import Answer, Run


def uploaded_repeats(arm: Arm, replay_set: ReplaySet) -> int:
    """How many answers the arm has to each prompt of this set: none, if it answered another."""
    run = Run.objects.filter(arm=arm, replay_set=replay_set).first()
    return run.uploaded_repeats if run else 0


@transaction.atomic
def copy_for_later_draws(run: Run, slots: Iterable[tuple[int, int]]) -> None:
    """Give each slot, a prompt's id and a repeat, an answer: the uploaded ones take turns."""
    uploaded = run.uploaded_repeats
    if not (later := [(prompt, repeat) for prompt, repeat in slots if repeat >= uploaded]):
        return
    Run.objects.select_for_update(no_key=True).get(pk=run.pk)
    answers = run.answers.filter(prompt__in={prompt for prompt, _ in later})
    stored = set(answers.values_list("prompt", "repeat"))
    originals = {
        (each.prompt_id, each.repeat): each for each in answers.filter(repeat__lt=uploaded)
    }
    Answer.objects.bulk_create(
        _as_repeat(originals[prompt, repeat % uploaded], repeat)
        for prompt, repeat in later
        if (prompt, repeat) not in stored
    )


def _as_repeat(original: Answer, repeat: int) -> Answer:
    answer = copy(original)
    answer.pk, answer.call, answer.repeat = None, None, repeat
    return answer
