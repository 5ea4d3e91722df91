from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, actor
from common.inputs import checked
from judging.api.evaluations import EvaluationDetailSerializer
from judging.api.fields import DownloadQuery, download_type
from judging.api.workloads import DefaultChangeSerializer
from judging.evaluations import follow_ups, services
from judging.evaluations.proposal import rematch
from judging.models import Verdict
from judging.verdicts import promotion, racing
from judging.verdicts.refresh import brought_up_to_date, catch_up, current_verdicts, verdicts
from judging.verdicts.serializers import VerdictSerializer
from reviews.exports import download


class VerdictQuery(serializers.Serializer):
    workload = serializers.IntegerField(source="evaluation__workload", required=False)
    evaluation = serializers.IntegerField(required=False)
    decision = serializers.ChoiceField(Verdict.Decision.choices, required=False)


class WaiverSerializer(serializers.Serializer):
    gate = serializers.CharField()
    reason = serializers.CharField(max_length=1000)


@extend_schema_view(list=extend_schema(parameters=[VerdictQuery]))
class Verdicts(viewsets.ReadOnlyModelViewSet):
    """Where each challenger stands."""

    queryset = Verdict.objects.none()
    serializer_class = VerdictSerializer
    permission_classes = [CanRead]
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Verdict]:
        # An action refreshes the verdict itself, once it has its locks.
        is_read = self.detail and self.request.method != "POST"
        return current_verdicts(pk=self.kwargs["pk"]) if is_read else verdicts()

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        only = checked(VerdictQuery, self.request.query_params)
        if not (self.detail or "evaluation" in only):  # only those that can promote
            only |= {"evaluation__is_check": False, "evaluation__is_run_off": False}
        if self.action == "export" or (self.action == "list" and "decision" in only):
            catch_up(**{name: value for name, value in only.items() if name != "decision"})
        return queryset.filter(**only)

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return brought_up_to_date(super().paginate_queryset(queryset) or [])

    @extend_schema(request=None, responses=DefaultChangeSerializer)
    @action(detail=True, methods=["post"])
    def promote(self, request: Request, pk: int) -> Response:
        """Make the challenger the workload's default, or answer 409 with the reason."""
        change = promotion.promote(self.get_object(), actor(request))
        return Response(DefaultChangeSerializer(change).data)

    @extend_schema(request=WaiverSerializer)
    @action(detail=True, methods=["post"])
    def waive(self, request: Request, pk: int) -> Response:
        """Skip a gate that is still pending, or accept the loss that `categories` found."""
        verdict, waiver = self.get_object(), checked(WaiverSerializer, request.data)
        verdict = promotion.waive(verdict, waiver["gate"], waiver["reason"], actor(request))
        return Response(VerdictSerializer(verdict).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="set-aside")
    def set_aside(self, request: Request, pk: int) -> Response:
        """Spend no more calls or votes on the challenger."""
        return Response(VerdictSerializer(racing.set_aside(self.get_object(), actor(request))).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="bring-back")
    def bring_back(self, request: Request, pk: int) -> Response:
        """Give the challenger its full test, whatever its place in a race."""
        verdict = racing.bring_back(self.get_object(), actor(request))
        return Response(VerdictSerializer(verdict).data)

    @extend_schema(request=None, responses={201: EvaluationDetailSerializer})
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: int) -> Response:
        """Have people decide a contest that the judge decided alone, on the same answers."""
        evaluation = services.start_once(follow_ups.confirmation(self.get_object()), actor(request))
        return Response(EvaluationDetailSerializer(evaluation).data, status=201)

    @extend_schema(request=None, responses={201: EvaluationDetailSerializer})
    @action(detail=True, methods=["post"])
    def rerun(self, request: Request, pk: int) -> Response:
        """Start the same contest again, on today's models and default."""
        evaluation = services.start_once(rematch(self.get_object()), actor(request))
        return Response(EvaluationDetailSerializer(evaluation).data, status=201)

    @extend_schema(parameters=[VerdictQuery, DownloadQuery], responses=OpenApiTypes.BINARY)
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """All the verdicts that match, as JSON Lines or CSV."""
        form = download_type(request)
        verdicts = self.filter_queryset(self.get_queryset()).order_by("pk")
        rows = VerdictSerializer(verdicts, many=True).data
        for row in rows:
            if not row["observations"]:  # the starting 50% would be averaged in as a result
                row.update(win_rate=dict.fromkeys(row["win_rate"]), strength_gap=None)
        columns = list(VerdictSerializer.Meta.fields)
        if form == "csv":  # a spreadsheet wants the figures in columns of their own
            rows = [row | row["win_rate"] for row in rows]  # type: ignore[assignment]
            at = columns.index("win_rate")
            columns[at : at + 1] = ["estimate", "lower", "upper"]
        return download("verdicts", form, columns, rows)
