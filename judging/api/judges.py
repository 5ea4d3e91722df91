from collections.abc import Callable, Collection
from functools import cache, cached_property
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.inputs import checked
from judging.judge import services
from judging.models import Briefing
from judging.reports.judges import JudgeReport, judge_report
from models_registry.models import Arm
from reviews.models import Evaluation, Workload


@extend_schema(responses=JudgeReport)
@api_view()
def report(request: Request, pk: int) -> Response:
    """How well this model has done as a judge."""
    found = judge_report(get_object_or_404(Arm, pk=pk), Evaluation.objects.filter(judge=pk))
    return Response(found.model_dump(mode="json"))


class BriefingSerializer(serializers.ModelSerializer):
    created_by: Any = serializers.StringRelatedField()
    model_written = serializers.SerializerMethodField(
        help_text="A model suggested the instructions."
    )

    class Meta:
        model = Briefing
        fields = [
            "id",
            "version",
            "instructions",
            "criteria",
            "model_written",
            "created_by",
            "created_at",
        ]
        read_only_fields = ["version", "created_at"]
        extra_kwargs = {
            name: {"required": False, "max_length": services.LONGEST_TEXT}
            for name in ("instructions", "criteria")
        }

    def get_model_written(self, briefing: Briefing) -> bool:
        return services.plain(briefing.instructions) in self._suggested(briefing.workload_id)

    @cached_property
    def _suggested(self) -> Callable[[int], Collection[str]]:
        """One query for a whole list."""
        return cache(services.suggested_texts)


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
