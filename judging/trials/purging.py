"""What a purge means for trials.

Purging a prompt that a writer saw erases that suggestion and the workload's later ones. If one
was adopted, it stays, and admins are told to read it again.
"""

from typing import Any

from django.db.models import Min, Q
from django.dispatch import receiver
from django.urls import reverse

from judging.models import JudgeTrial, TrialJudgment, TrialSide
from judging.notifications.notices import tell_admins
from judging.trials import services
from judging.trials.judgments import PURPOSE, spellings
from models_registry import jobs
from models_registry.models import Call
from replay_sets.purging import erase_calls
from replay_sets.signals import prompt_purged

ERASED = "Its instructions were erased, since they may draw on a prompt that has been purged."


@receiver(prompt_purged)
def forget_trials(prompt_ids: list[int], **_: Any) -> None:
    """Their pairs leave every trial, and so does what a writer may have made of them."""
    saw = JudgeTrial.objects.filter(prompts_seen__in=prompt_ids)
    for workload, first in saw.values_list("workload").annotate(Min("pk")):
        # A later suggestion may build on this one.
        since = JudgeTrial.objects.filter(workload=workload, pk__gte=first).exclude(writer=None)
        for suggestion in since.filter(failure=""):
            _forget_suggestion(suggestion)
    theirs = TrialJudgment.objects.filter(pair__prompt__in=prompt_ids)
    erase_calls(Call.objects.filter(trial_judgment__in=theirs))
    theirs.update(latest=False)
    JudgeTrial.pairs.through.objects.filter(pair__prompt__in=prompt_ids).delete()


def _forget_suggestion(suggestion: JudgeTrial) -> None:
    """Adopted instructions are the admins' own, and evaluations rest on them, so they stay."""
    workload, written = suggestion.workload, suggestion.side(TrialSide.Role.TRIED)
    copies = TrialSide.objects.none()
    if written:
        if adopted := workload.briefings.filter(instructions__in=spellings(written.instructions)):
            tell_admins(
                "suggestion_purged",
                f"Version {adopted[0].version} of the judge's instructions for {workload} may draw"
                " on a prompt that has been purged. Quotations were removed when it was suggested,"
                " but read it for anything private.",
                reverse("workload_briefing", args=[workload.pk]),
            )
            return
        copies = TrialSide.objects.filter(instructions=written.instructions)
    for trial in JudgeTrial.objects.filter(Q(pk=suggestion.pk) | Q(sides__in=copies)).distinct():
        if trial.job.status in jobs.UNFINISHED:
            services.stop(trial)
        trial.failure = ERASED
        trial.save(update_fields=["failure"])
    # A judge's reasons may repeat its instructions.
    erase_calls(Call.objects.filter(trial_judgment__side__in=copies, purpose=PURPOSE))
    copies.update(instructions="")
