"""What purging a prompt means for evaluations."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from models_registry.models import Call
from replay_sets.models import Prompt
from replay_sets.purging import erase_calls
from replay_sets.signals import answers_counted, prompt_purged
from reviews.models import Answer, Evaluation


@receiver(prompt_purged)
def erase_answers(prompt_ids: list[int], **_: Any) -> int:
    return erase_calls(Call.objects.filter(answer__prompt__in=prompt_ids))


@receiver(answers_counted)
def count_answers(prompt_ids: list[int], **_: Any) -> int:
    return Answer.objects.filter(prompt__in=prompt_ids).count()


def purged_count(evaluation: Evaluation) -> int:
    """How many prompts of the evaluation's replay sets have been purged."""
    its = Q(replay_set=evaluation.replay_set_id) | Q(replay_set__in=evaluation.added_sets.all())
    return Prompt.objects.filter(its, purged=True).count()
