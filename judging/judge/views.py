from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import UserRequest, actor, for_admins
from accounts.inputs import checked
from judging.judge import services
from judging.judge.models import Briefing
from judging.judge.prompting import INSTRUCTIONS
from judging.judge.report import JudgeReport, judge_report
from judging.models import Verdict
from models_registry.models import Arm
from reviews.models import Evaluation, Workload


@for_admins
def judges(request: UserRequest) -> HttpResponse:
    counts = dict(Evaluation.objects.exclude(judge=None).values_list("judge").annotate(Count("pk")))
    arms = Arm.objects.filter(pk__in=counts).order_by("name")
    return render(request, "judges/list.html", {"judges": [(arm, counts[arm.pk]) for arm in arms]})


def _report(pk: int) -> JudgeReport:
    return judge_report(get_object_or_404(Arm, pk=pk), Evaluation.objects.filter(judge=pk))


@for_admins
def judge(request: UserRequest, pk: int) -> HttpResponse:
    verdicts = Verdict.objects.filter(evaluation__judge=pk).select_related(
        "challenger", "incumbent", "evaluation__workload"
    )
    context = {"report": _report(pk), "verdicts": verdicts.order_by("-pk")[:50]}
    return render(request, "judges/detail.html", context)


@extend_schema(responses=JudgeReport)
@api_view()
def report(request: Request, pk: int) -> Response:
    """How well this arm has done as a judge."""
    return Response(_report(pk).model_dump(mode="json"))


class BriefingForm(forms.Form):
    instructions = forms.CharField(
        widget=forms.Textarea({"rows": 7}),
        max_length=services.LONGEST_TEXT,
        help_text="Unseat adds the conversation, the two answers and the form of the reply.",
    )
    criteria = forms.CharField(
        widget=forms.Textarea({"rows": 7}),
        max_length=services.LONGEST_TEXT,
        required=False,
        help_text="These are the workload's guidelines, so reviewers read them too.",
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
    context = {"workload": workload, "form": form, "versions": versions}
    return render(request, "judges/briefing.html", context)


class BriefingSerializer(serializers.ModelSerializer):
    created_by: Any = serializers.StringRelatedField()

    class Meta:
        model = Briefing
        fields = ["id", "version", "instructions", "criteria", "created_by", "created_at"]
        read_only_fields = ["version", "created_at"]
        extra_kwargs = {
            name: {"required": False, "max_length": services.LONGEST_TEXT}
            for name in ("instructions", "criteria")
        }


class Briefings(ListAPIView):
    """Each version of what the workload's judge is told, newest first."""

    queryset = Briefing.objects.select_related("created_by")
    serializer_class = BriefingSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(workload=get_object_or_404(Workload, pk=self.kwargs["pk"]))

    @extend_schema(responses={201: BriefingSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Save a new version. What is left out stays as it is."""
        workload, texts = (
            get_object_or_404(Workload, pk=pk),
            checked(BriefingSerializer, request.data),
        )
        saved = services.edit_briefing(workload, actor(request), **texts)
        return Response(BriefingSerializer(saved).data, status=201)
