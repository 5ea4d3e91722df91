"""What purging a prompt means for evaluations."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from models_registry.models import Call
from models_registry.wire.types import Outcome
from replay_sets.models import Prompt
from replay_sets.purging import PURGED, erase_calls
from replay_sets.signals import answers_counted, prompt_purged
from reviews.models import Answer, Evaluation


@receiver(prompt_purged)
def erase_answers(prompt_ids: list[int], **_: Any) -> int:
    # The calls first: that waits for a reply that is being stored, and shuts out later ones.
    erase_calls(Call.objects.filter(answer__prompt__in=prompt_ids))
    answers = Answer.objects.filter(prompt__in=prompt_ids)
    answers.filter(outcome="").update(
        outcome=Outcome.ERROR, finish_reason=PURGED, finished_at=timezone.now()
    )
    return answers.update(text="", tool_calls=None, detail="", sources=[], steps=[])


@receiver(answers_counted)
def count_answers(prompts: QuerySet[Prompt], **_: Any) -> int:
    return Answer.objects.filter(prompt__in=prompts).count()


def purged_count(evaluation: Evaluation) -> int:
    """How many prompts of the evaluation's replay sets have been purged."""
    return evaluation.prompts.filter(purged=True).count()
