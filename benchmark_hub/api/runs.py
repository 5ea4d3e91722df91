"""REST: planning, starting and steering benchmark runs."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from benchmark_hub import archive, deleting, notes, plans, runs
from benchmark_hub.api.scorecards import NoteSerializer
from benchmark_hub.models import Benchmark, BenchmarkRun
from common.inputs import checked, reference
from models_registry import waiting
from models_registry.models import Arm
from models_registry.spend import spent


class BenchmarkCapSerializer(serializers.Serializer):
    spend_cap_usd = serializers.FloatField(default=None, allow_null=True)


class StartBenchmarkRunSerializer(BenchmarkCapSerializer):
    benchmark = reference(Benchmark.objects.all())
    arm = reference(Arm.objects.all())
    judge = reference(Arm.objects.all(), required=False, allow_null=True)
    size = serializers.IntegerField(required=False, allow_null=True, min_value=1)
    quarter = serializers.CharField(
        required=False, max_length=7, help_text="An earlier sample's, such as `2026-Q4`."
    )
    votes = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=plans.MOST_VOTES
    )


class BenchmarkBillSerializer(serializers.Serializer):
    calls = serializers.IntegerField()
    usd = serializers.FloatField(allow_null=True)


class BenchmarkPlanSerializer(serializers.Serializer):
    name = serializers.CharField(source="definition.name")
    quarter = serializers.CharField(source="sample.quarter")
    sample_hash = serializers.CharField(source="sample.sha256")
    size = serializers.IntegerField(source="sample.size")
    likely = BenchmarkBillSerializer()
    most = BenchmarkBillSerializer()
    notes = serializers.ListField(child=serializers.CharField())


class BenchmarkRunSerializer(serializers.ModelSerializer):
    benchmark = serializers.IntegerField(source="sample.benchmark_id")
    kind = serializers.CharField(source="definition.slug")
    status = serializers.CharField(source="job.status")
    reason = serializers.CharField(source="job.reason", help_text="Why it is paused.")
    spend_cap_usd = serializers.FloatField(source="job.spend_cap_usd", allow_null=True)
    total = serializers.IntegerField()
    done = serializers.IntegerField()
    sample_hash = serializers.CharField(source="sample.sha256")
    quarter = serializers.CharField(source="sample.quarter")
    temperature = serializers.FloatField(source="arm.temperature", allow_null=True)
    reasoning = serializers.CharField(source="arm.reasoning", help_text="Its reasoning effort.")
    max_tokens = serializers.IntegerField(source="arm.max_tokens")
    system_prompt = serializers.CharField(source="arm.system_prompt")
    scale = serializers.CharField(source="definition.scale")

    class Meta:
        model = BenchmarkRun
        fields = [
            "id", "benchmark", "kind", "arm", "judge", "status", "reason", "spend_cap_usd", "total",
            "done", "sample_hash", "quarter", "model_version", "temperature", "reasoning",
            "max_tokens", "system_prompt", "created_at", "finished_at", "score", "lower", "upper",
            "n", "scale", "marks", "figures", "categories",
        ]  # fmt: skip


class BenchmarkDifferenceSerializer(serializers.Serializer):
    run = serializers.IntegerField(source="other.pk")
    score = serializers.FloatField(source="other.score")
    items = serializers.ListField(source="keys", child=serializers.CharField())


class BenchmarkRunDetailSerializer(BenchmarkRunSerializer):
    spent_usd = serializers.FloatField(allow_null=True)
    waiting_on = serializers.ListField(child=serializers.CharField())
    notes = NoteSerializer(many=True)
    differs_from = BenchmarkDifferenceSerializer(many=True)
    archive = serializers.CharField(help_text="Its raw outputs' path, once it has ended.")

    class Meta:
        model = BenchmarkRun
        fields = [
            *BenchmarkRunSerializer.Meta.fields,
            "spent_usd",
            "waiting_on",
            "notes",
            "differs_from",
            "archive",
        ]


def _detail(run_id: int, code: int = status.HTTP_200_OK) -> Response:
    run: Any = runs.with_progress().get(pk=run_id)
    bill = spent(run.job)
    run.spent_usd = None if bill.unpriced else bill.usd
    run.notes, run.differs_from = notes.notes_for(run), notes.differences(run)
    run.waiting_on = waiting.in_words(run.job)
    run.archive = archive.path_of(run)
    return Response(BenchmarkRunDetailSerializer(run).data, code)


def _plan(request: Request) -> tuple[plans.Plan, float | None]:
    given = checked(StartBenchmarkRunSerializer, request.data)
    cap = given.pop("spend_cap_usd")
    return plans.plan(**given), cap


@extend_schema(request=None, responses=BenchmarkRunDetailSerializer)
class BenchmarkRuns(mixins.ListModelMixin, viewsets.GenericViewSet):
    queryset = runs.with_progress()
    serializer_class = BenchmarkRunSerializer

    @extend_schema(responses=BenchmarkRunSerializer(many=True))
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request)

    @extend_schema(
        request=StartBenchmarkRunSerializer, responses={201: BenchmarkRunDetailSerializer}
    )
    def create(self, request: Request) -> Response:
        plan, cap = _plan(request)
        return _detail(runs.start(plan, actor(request), cap).pk, status.HTTP_201_CREATED)

    @extend_schema(request=StartBenchmarkRunSerializer, responses=BenchmarkPlanSerializer)
    @action(["POST"], detail=False)
    def plan(self, request: Request) -> Response:
        """What the run would cost. No model is called."""
        return Response(BenchmarkPlanSerializer(_plan(request)[0]).data)

    def retrieve(self, request: Request, pk: str) -> Response:
        return _detail(self.get_object().pk)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        deleting.delete_runs(runs.stored().filter(pk=self.get_object().pk), actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @action(["POST"], detail=True)
    def pause(self, request: Request, pk: str) -> Response:
        runs.RunControls(run := self.get_object()).pause(actor(request))
        return _detail(run.pk)

    @extend_schema(request=BenchmarkCapSerializer)
    @action(["POST"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        given = checked(BenchmarkCapSerializer, request.data)
        runs.RunControls(run := self.get_object()).resume(actor(request), **given)
        return _detail(run.pk)

    @action(["POST"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        runs.RunControls(run := self.get_object()).cancel(actor(request))
        return _detail(run.pk)
