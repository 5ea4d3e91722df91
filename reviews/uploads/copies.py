"""An uploaded arm can't be asked again, so a prompt that is drawn again gets its answers again."""

from collections.abc import Iterable

from django.db import transaction

from models_registry.models import Arm, Call
from replay_sets.models import ReplaySet
from reviews.models import Answer, Run

PURPOSE = "copy"


def uploaded_repeats(arm: Arm, replay_set: ReplaySet) -> int:
    """How many answers the arm has to each prompt of this set: none, if it answered another."""
    answers = Answer.objects.filter(run__arm=arm, run__replay_set=replay_set)
    one_prompt = answers.filter(prompt__in=answers.values("prompt")[:1])
    return one_prompt.exclude(call__purpose=PURPOSE).count()


@transaction.atomic
def copy_for_later_draws(run: Run, slots: Iterable[tuple[int, int]]) -> None:
    """Give each slot, a prompt's id and a repeat, an answer: the uploaded ones take turns."""
    uploaded = uploaded_repeats(run.arm, run.replay_set)
    if not (later := [(prompt, repeat) for prompt, repeat in slots if repeat >= uploaded]):
        return
    Run.objects.select_for_update(no_key=True).get(pk=run.pk)
    answers = run.answers.filter(prompt__in={prompt for prompt, _ in later})
    stored = set(answers.values_list("prompt", "repeat"))
    missing = [slot for slot in later if slot not in stored]
    originals = {
        (answer.prompt_id, answer.repeat): answer.call
        for answer in answers.filter(repeat__lt=uploaded).select_related("call")
    }
    calls = Call.objects.bulk_create(
        _copy(originals[prompt, repeat % uploaded]) for prompt, repeat in missing
    )
    Answer.objects.bulk_create(
        Answer(run=run, prompt_id=prompt, repeat=repeat, call=call)
        for (prompt, repeat), call in zip(missing, calls, strict=True)
    )


def _copy(call: Call) -> Call:
    fields = {field.attname: getattr(call, field.attname) for field in Call._meta.concrete_fields}
    return Call(**fields | {"id": None, "purpose": PURPOSE})
