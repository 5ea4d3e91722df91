from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from common.inputs import checked
from judging.models import ProbeRun
from judging.probes import planning, services
from judging.probes.results import results
from models_registry import waiting
from models_registry.models import Arm


class ProbeOptionsSerializer(serializers.Serializer):
    whole_window = serializers.BooleanField(default=False, help_text="Recall up to the window.")
    quick = serializers.BooleanField(default=False, help_text="A tenth of the prompts.")
    fresh = serializers.BooleanField(default=False, help_text="Reuse no stored answer.")


class ProbeCapSerializer(serializers.Serializer):
    spend_cap_usd = serializers.FloatField(default=None, allow_null=True)


class ProbeStartSerializer(ProbeOptionsSerializer, ProbeCapSerializer):
    pass


class ProbeSizeSerializer(serializers.Serializer):
    probe = serializers.CharField()
    calls = serializers.IntegerField()
    reused = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    usd = serializers.FloatField(allow_null=True)


class ProbePlanSerializer(serializers.Serializer):
    lengths = serializers.ListField(child=serializers.IntegerField())
    probes = ProbeSizeSerializer(many=True)
    calls = serializers.IntegerField()
    usd = serializers.FloatField(allow_null=True)


class ProbeTallySerializer(serializers.Serializer):
    name = serializers.CharField()
    scored = serializers.IntegerField()
    faults = serializers.IntegerField()
    rate = serializers.FloatField(allow_null=True)
    lower = serializers.FloatField()
    upper = serializers.FloatField()
    budget = serializers.IntegerField()
    error = serializers.IntegerField()


class ProbeResultSerializer(serializers.Serializer):
    probe = serializers.CharField()
    overall = ProbeTallySerializer()
    groups = ProbeTallySerializer(many=True)


class RecallLengthSerializer(serializers.Serializer):
    tokens = serializers.IntegerField()
    overall = ProbeTallySerializer()
    depths = ProbeTallySerializer(many=True)


class ProbeResultsSerializer(serializers.Serializer):
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    model_versions = serializers.ListField(child=serializers.CharField())
    probes = ProbeResultSerializer(many=True)
    recall = RecallLengthSerializer(many=True)
    usable_window = serializers.IntegerField(allow_null=True)
    stated_window = serializers.IntegerField(allow_null=True)


class ProbeRunSerializer(serializers.ModelSerializer):
    status = serializers.CharField(read_only=True)
    reason = serializers.CharField(source="job.reason", read_only=True)
    simulated = serializers.BooleanField(source="arm.simulated", read_only=True)

    class Meta:
        model = ProbeRun
        fields = (
            "id", "arm", "simulated", "evaluation", "status", "reason", "lengths", "quick",
            "created_at", "finished_at",
        )  # fmt: skip


class ProbeRunResultsSerializer(ProbeRunSerializer):
    waiting_on = serializers.SerializerMethodField(help_text="Each follows “Waiting for”.")
    results = serializers.SerializerMethodField()

    class Meta:
        model = ProbeRun
        fields = (*ProbeRunSerializer.Meta.fields, "waiting_on", "results")

    def get_waiting_on(self, probe_run: ProbeRun) -> list[str]:
        return waiting.in_words(probe_run.job)

    @extend_schema_field(ProbeResultsSerializer)
    def get_results(self, probe_run: ProbeRun) -> dict:
        return ProbeResultsSerializer(results(probe_run)).data


class PlanView(APIView):
    @extend_schema(parameters=[ProbeOptionsSerializer], responses=ProbePlanSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The calls, tokens and cost of probing this model."""
        options = checked(ProbeOptionsSerializer, request.query_params)
        plan = planning.arm_plan(get_object_or_404(Arm, pk=pk), **options)
        return Response(ProbePlanSerializer(plan).data)


class ArmProbesView(ListAPIView):
    """A model's probe runs, those of evaluations included."""

    serializer_class = ProbeRunSerializer
    queryset = ProbeRun.objects.select_related("job", "arm")

    def get_queryset(self) -> QuerySet[ProbeRun]:
        return super().get_queryset().filter(arm=get_object_or_404(Arm, pk=self.kwargs["pk"]))

    @extend_schema(request=ProbeStartSerializer, responses={201: ProbeRunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Run the five probes on this model."""
        arm = get_object_or_404(Arm, pk=pk)
        started = services.start(arm, actor(request), **checked(ProbeStartSerializer, request.data))
        return Response(ProbeRunSerializer(started).data, status.HTTP_201_CREATED)


class ProbeRunView(APIView):
    @extend_schema(responses=ProbeRunResultsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A probe run's progress and findings."""
        return Response(ProbeRunResultsSerializer(get_object_or_404(ProbeRun, pk=pk)).data)


class ResumeView(APIView):
    @extend_schema(request=ProbeCapSerializer, responses=ProbeRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Carry on, under a new cap if one is given."""
        probe_run = get_object_or_404(ProbeRun, pk=pk)
        changes = checked(ProbeCapSerializer, request.data)
        services.ProbeControls(probe_run).resume(actor(request), **changes)
        return Response(ProbeRunSerializer(probe_run).data)


class CancelView(APIView):
    @extend_schema(request=None, responses=ProbeRunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Stop. The answers so far are kept for the next run."""
        probe_run = get_object_or_404(ProbeRun, pk=pk)
        services.ProbeControls(probe_run).cancel(actor(request))
        return Response(ProbeRunSerializer(probe_run).data)
