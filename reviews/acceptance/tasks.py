"""Registers the rubric's builder and the endpoint's task, and follows purges."""

from typing import Any

from django.dispatch import receiver

from models_registry.models import Call
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged
from reviews.acceptance.scoring import (
    endpoint,  # noqa: F401
    rubric,  # noqa: F401
)
from reviews.models import Grade


@receiver(prompt_purged)
def forget_remarks(prompt_ids: list[int], **_: Any) -> None:
    """Faults and reasons may quote the prompt, and a blanked answer can't be scored."""
    grades = Grade.objects.filter(answer__prompt__in=prompt_ids)
    erase_calls(Call.objects.filter(grades__in=grades))
    grades.filter(accepted=None).update(accepted=False)
    grades.update(faults="", remark="", awaiting=False)
