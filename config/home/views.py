"""Where each role lands. For admins: the first steps, notices and the latest verdicts."""

from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins, for_users
from config.demo import removing as demo
from judging.models import Notice
from judging.verdicts.refresh import brought_up_to_date, verdicts
from models_registry.models import Arm, Job, Provider
from replay_sets.models import ReplaySet
from reviews.models import Evaluation, Workload, withheld_prompts
from reviews.pairs import awaiting_votes
from reviews.workloads import usable_sets

LATEST = 8


class Step(NamedTuple):
    title: str
    why: str
    url: str
    done: bool


def first_steps() -> list[Step]:
    """What is needed for a first real evaluation. Simulated models don't count."""
    arms = Arm.objects.listed().filter(simulated=False)
    demo_workloads = Workload.objects.filter(incumbent__simulated=True)
    workloads = Workload.objects.listed().filter(incumbent__simulated=False)
    building = ReplaySet.objects.filter(status=ReplaySet.Status.BUILDING, internal=False).last()
    return [
        Step(
            "Add a provider",
            "A hosted API or a server of your own.",
            f"{reverse('provider_new')}?next=/",
            Provider.objects.listed().exclude(kind=Provider.Kind.SIMULATED).exists(),
        ),
        Step(
            "Add a second arm" if arms.exists() else "Add two arms",
            "An arm is a model with its settings: one for today's default, one for its challenger."
            " A third can be the judge.",
            f"{reverse('arm_new')}?next=/",
            arms.count() >= 2,
        ),
        Step(
            "Finish your replay set" if building else "Upload your prompts",
            "A file of real requests becomes a replay set.",
            reverse("replay_set", args=[building.pk])
            if building
            else f"{reverse('replay_set_new')}?next=/",
            usable_sets().exclude(workloads__in=demo_workloads).exists() or workloads.exists(),
        ),
        Step(
            "Name the workload",
            "The job that the default does, and the rules for replacing it.",
            reverse("workload_new"),
            workloads.exists(),
        ),
        Step(
            "Start an evaluation",
            "You see the calls, votes and days that it will take before it starts.",
            reverse("evaluation_new"),
            Evaluation.objects.filter(workload__in=workloads, is_check=False).exists(),
        ),
    ]


@for_users
def home(request: UserRequest) -> HttpResponse:
    if not request.user.is_admin:
        return redirect("/review/" if request.user.can_review else "verdicts")
    steps = first_steps()
    active = Evaluation.objects.filter(job__status__in=[Job.Status.RUNNING, Job.Status.PAUSED])
    active = (
        active.filter(is_check=False).select_related("job", "workload").order_by("-pk")[:LATEST]
    )
    context = {
        "has_demo": demo.is_present(),
        "steps": [] if steps[-1].done else steps,
        "next_step": next((step for step in steps if not step.done), None),
        "notices": Notice.objects.filter(dismissed=False).order_by("-pk")[:LATEST],
        "withheld": withheld_prompts().distinct().count(),
        "active": [(evaluation, awaiting_votes(evaluation).count()) for evaluation in active],
        "verdicts": brought_up_to_date(
            verdicts().filter(evaluation__is_check=False).order_by("-pk")[:LATEST]
        ),
    }
    return render(request, "home.html", context)


@for_admins
@require_POST
def dismiss(request: UserRequest, pk: int) -> HttpResponse:
    Notice.objects.filter(pk=pk).update(dismissed=True)
    return redirect("home")
