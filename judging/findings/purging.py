"""What a purge means for findings: all that was made from the prompts' text goes."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from judging.findings.tasks import wake_worker
from judging.findings.themes.searching import discard
from judging.models import Confirmation, Findings, PromptProfiles, Slice, ThemeSearch
from models_registry.models import Call
from replay_sets.models import Prompt
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged
from reviews.models import Evaluation, Pair


@receiver(prompt_purged)
def forget_findings(prompt_ids: list[int], **_: Any) -> None:
    """Slices are worked out again. Themes go only if they were proposed from these prompts."""
    sets = Prompt.objects.filter(pk__in=prompt_ids).values("replay_set")
    evaluations = Evaluation.objects.filter(Q(replay_set__in=sets) | Q(added_sets__in=sets))
    theirs = Q(verdict__evaluation__in=evaluations)
    PromptProfiles.objects.filter(evaluation__in=evaluations).delete()
    named_after_them = Q(source="topic") | Q(source="metadata", prompts__overlap=prompt_ids)
    Slice.objects.filter(theirs & named_after_them).delete()
    Confirmation.objects.filter(theirs, slice=None).update(
        name="A slice from before a purge", public_name="A slice from before a purge"
    )
    if earlier := dict(Findings.objects.filter(theirs).values_list("verdict", "was_read")):
        Findings.objects.filter(theirs).delete()
        again = [Findings(verdict_id=pk, was_read=was_read) for pk, was_read in earlier.items()]
        Findings.objects.bulk_create(again)
        wake_worker()
    searches = ThemeSearch.objects.filter(theirs)
    if searches.exists():
        pairs = list(Pair.objects.filter(prompt__in=prompt_ids).values_list("pk", flat=True))
        erase_calls(Call.objects.filter(theme_call__pairs__overlap=pairs))
        discard(searches.filter(to_propose__overlap=pairs))
