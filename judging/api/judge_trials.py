from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.inputs import checked, reference
from judging.api.judges import BriefingSerializer
from judging.judge.services import LONGEST_TEXT
from judging.models import JudgeTrial
from judging.trials import planning, services
from judging.trials.report import TrialReport, report
from models_registry.models import Arm, Job
from reviews.models import Workload


class TrialCapSerializer(serializers.Serializer):
    spend_cap_usd = serializers.FloatField(default=None, allow_null=True)


class WantedTrialSerializer(TrialCapSerializer):
    judge = reference(Arm.objects.all(), default=None, allow_null=True)
    instructions = serializers.CharField(default=None, allow_null=True, max_length=LONGEST_TEXT)
    writer = reference(
        Arm.objects.all(),
        default=None,
        allow_null=True,
        help_text="A model that first rewrites the instructions, from the judge's mistakes.",
    )
    pairs = serializers.IntegerField(
        default=planning.USUAL_PAIRS, min_value=planning.FEWEST_PAIRS, max_value=planning.MOST_PAIRS
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # With a misspelt field, it would pay to try something else.
        if unknown := set(self.initial_data) - set(self.fields):
            raise serializers.ValidationError(dict.fromkeys(map(ascii, unknown), "No such field."))
        return attrs


class JudgeTrialSerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(Job.Status.choices, source="job.status", read_only=True)
    reason = serializers.CharField(source="job.reason", read_only=True)
    spend_cap_usd = serializers.FloatField(source="job.spend_cap_usd", allow_null=True)

    class Meta:
        model = JudgeTrial
        fields = [
            "id", "workload", "status", "reason", "writer", "failure", "spend_cap_usd",
            "created_at",
        ]  # fmt: skip


def _wanted(request: Request, pk: int) -> tuple[planning.Wanted, float | None]:
    workload = get_object_or_404(Workload, pk=pk)
    given = checked(WantedTrialSerializer, request.data)
    cap = given.pop("spend_cap_usd")
    return planning.Wanted(workload, **given), cap


@extend_schema(request=WantedTrialSerializer, responses=planning.TrialPlan)
@api_view(["POST"])
def plan(request: Request, pk: int) -> Response:
    """The calls and the cost of a trial. Nothing is started."""
    return Response(planning.plan(_wanted(request, pk)[0]).model_dump(mode="json"))


class Trials(ListAPIView):
    """The trials of the workload's judge, newest first."""

    queryset = JudgeTrial.objects.select_related("job")
    serializer_class = JudgeTrialSerializer

    def filter_queryset(self, queryset: Any) -> Any:
        return queryset.filter(workload=get_object_or_404(Workload, pk=self.kwargs["pk"]))

    @extend_schema(request=WantedTrialSerializer, responses={201: JudgeTrialSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Try a judge or instructions on pairs that people have voted on.

        What is left out is as the workload has it.
        """
        wanted, cap = _wanted(request, pk)
        trial = services.start(wanted, actor(request), cap)
        return Response(JudgeTrialSerializer(trial).data, status=201)


@extend_schema(responses=TrialReport)
@api_view()
def trial(request: Request, pk: int) -> Response:
    """Its progress, and its two sides on the same pairs."""
    return Response(report(get_object_or_404(JudgeTrial, pk=pk)).model_dump(mode="json"))


@extend_schema(request=TrialCapSerializer, responses=JudgeTrialSerializer)
@api_view(["POST"])
def resume(request: Request, pk: int) -> Response:
    """Carry on, under a new cap if one is given."""
    found = get_object_or_404(JudgeTrial, pk=pk)
    changes = checked(TrialCapSerializer, request.data)
    services.TrialControls(found).resume(actor(request), **changes)
    return Response(JudgeTrialSerializer(found).data)


@extend_schema(request=None, responses=JudgeTrialSerializer)
@api_view(["POST"])
def cancel(request: Request, pk: int) -> Response:
    """Stop. The judgments so far are kept for the next trial."""
    found = get_object_or_404(JudgeTrial, pk=pk)
    services.TrialControls(found).cancel(actor(request))
    return Response(JudgeTrialSerializer(found).data)


@extend_schema(request=None, responses=BriefingSerializer)
@api_view(["POST"])
def adopt(request: Request, pk: int) -> Response:
    """Make the tried judge and instructions the workload's own, for new evaluations."""
    briefing = services.adopt(get_object_or_404(JudgeTrial, pk=pk), actor(request))
    return Response(BriefingSerializer(briefing).data)
