from typing import Any

from django.dispatch import receiver

from models_registry.models import Call
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged


@receiver(prompt_purged)
def forget_reasons(prompt_ids: list[int], **_: Any) -> None:
    """A judge's reply may quote the prompt or its answers."""
    erase_calls(Call.objects.filter(judgment__pair__prompt__in=prompt_ids))
