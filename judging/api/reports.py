from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead
from common.inputs import checked
from judging.reports.breakdown import Breakdown, breakdown
from judging.reports.latency import LatencyReport, latency_report
from judging.reports.regression import regression_report
from judging.reports.standings import Standings, standings
from judging.verdicts.refresh import verdict_or_404
from judging.verdicts.serializers import VerdictSerializer
from reviews.models import Workload


@extend_schema(responses=Breakdown, operation_id="verdicts_breakdown")
@api_view()
@permission_classes([CanRead])
def verdict_breakdown(request: Request, pk: int) -> Response:
    """Win rates by category, verbosity, and how much more the verdict needs."""
    return Response(breakdown(verdict_or_404(pk)).model_dump(mode="json"))


@extend_schema(responses=Standings, operation_id="workloads_standings")
@api_view()
@permission_classes([CanRead])
def workload_standings(request: Request, pk: int) -> Response:
    """Every model tried on the workload, strongest first, with its cost."""
    return Response(standings(get_object_or_404(Workload, pk=pk)).model_dump(mode="json"))


@extend_schema(responses=LatencyReport, operation_id="verdicts_latency")
@api_view()
@permission_classes([CanRead])
def verdict_latency(request: Request, pk: int) -> Response:
    """Both models' latency: quantiles with intervals, each day and burst, errors and gaps."""
    return Response(latency_report(verdict_or_404(pk)).model_dump(mode="json"))


class RegressionQuery(serializers.Serializer):
    max_drop = serializers.FloatField(
        min_value=0.01, max_value=0.49, default=0.15, help_text="In win rate, from 0.5."
    )


class RegressionSerializer(serializers.Serializer):
    regression = serializers.BooleanField()
    too_few_prompts = serializers.BooleanField()
    prompts_needed = serializers.IntegerField(allow_null=True)
    smallest_drop = serializers.FloatField(allow_null=True)
    summary = serializers.CharField()
    verdict = VerdictSerializer()


@extend_schema(
    parameters=[RegressionQuery], responses=RegressionSerializer, operation_id="verdicts_regression"
)
@api_view()
@permission_classes([CanRead])
def verdict_regression(request: Request, pk: int) -> Response:
    """Whether the challenger is worse, as `unseat check` reports it. 409 if there is no telling."""
    asked = checked(RegressionQuery, request.query_params)
    return Response(regression_report(verdict_or_404(pk), **asked))
