from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import UserRequest, for_admins
from common.forms import KeepsNewerSaves
from judging.judge import services
from judging.judge.prompting import INSTRUCTIONS
from judging.models import Verdict
from judging.reports.judges import judge_report
from judging.verdicts.refresh import brought_up_to_date
from models_registry.models import Arm
from reviews.models import Evaluation, Workload


@for_admins
def judges(request: UserRequest) -> HttpResponse:
    counts = dict(Evaluation.objects.exclude(judge=None).values_list("judge").annotate(Count("pk")))
    arms = Arm.objects.filter(pk__in=counts).order_by("name")
    return render(request, "judges/list.html", {"judges": [(arm, counts[arm.pk]) for arm in arms]})


@for_admins
def judge(request: UserRequest, pk: int) -> HttpResponse:
    verdicts = Verdict.objects.filter(evaluation__judge=pk).select_related(
        "challenger", "incumbent", "evaluation__workload"
    )
    report = judge_report(get_object_or_404(Arm, pk=pk), Evaluation.objects.filter(judge=pk))
    context = {"report": report, "verdicts": brought_up_to_date(verdicts.order_by("-pk")[:50])}
    return render(request, "judges/detail.html", context)


class BriefingForm(KeepsNewerSaves, forms.Form):
    instructions = forms.CharField(
        widget=forms.Textarea({"rows": 7}),
        max_length=services.LONGEST_TEXT,
        help_text="Unseat adds the conversation, the two answers and the form of the reply.",
    )
    criteria = forms.CharField(
        label="Guidelines",
        widget=forms.Textarea({"rows": 7}),
        max_length=services.LONGEST_TEXT,
        required=False,
        help_text="These are the workload's, so reviewers read them too.",
    )


@for_admins
def briefing(request: UserRequest, pk: int) -> HttpResponse:
    workload = get_object_or_404(Workload, pk=pk)
    versions = workload.briefings.select_related("created_by").order_by("-version")
    instructions = versions[0].instructions if versions else INSTRUCTIONS
    initial = {"instructions": instructions, "criteria": workload.guidelines}
    form = BriefingForm(request.POST or None, initial=initial)
    if form.is_valid():
        saved = services.edit_briefing(workload, request.user, **form.cleaned_data)
        messages.success(request, f"New evaluations will use version {saved.version}.")
        return redirect(request.path)
    context = {
        "workload": workload,
        "form": form,
        "versions": versions,
        "suggested": services.suggested_texts(workload),
    }
    return render(request, "judges/briefing.html", context)
