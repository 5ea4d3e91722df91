"""Registers the rubric's builder and the endpoint's task, and follows purges."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from models_registry.models import Call
from replay_sets.models import Prompt
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged
from reviews.acceptance import trying
from reviews.acceptance.scoring import (
    endpoint,  # noqa: F401
    rubric,  # noqa: F401
)
from reviews.models import Grade, RulesTrial, TriedAnswer


@receiver(prompt_purged)
def forget_remarks(prompt_ids: list[int], **_: Any) -> None:
    """Faults and reasons may quote the prompt, and a blanked answer can't be scored."""
    grades = Grade.objects.filter(answer__prompt__in=prompt_ids)
    erase_calls(Call.objects.filter(grades__in=grades))
    grades.filter(accepted=None).update(accepted=False)
    grades.update(faults="", remark="", awaiting=False)
    # A pasted answer may be a copy of any of the set's.
    sets = Prompt.objects.filter(pk__in=prompt_ids).values("replay_set")
    tried = TriedAnswer.objects.filter(answer__prompt__in=prompt_ids).values("trial")
    trying.discard(RulesTrial.objects.filter(Q(workload__replay_set__in=sets) | Q(pk__in=tried)))
