"""REST: scorecards, imported scores and the archive."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, views, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, actor
from benchmark_hub import archive, deleting, imports, scorecards, settings
from benchmark_hub.models import ImportedScore
from common import json_lines
from common.inputs import checked, reference
from models_registry.models import Arm


class NoteSerializer(serializers.Serializer):
    flag = serializers.CharField()
    text = serializers.CharField()


class ScorecardRowSerializer(serializers.Serializer):
    benchmark = serializers.CharField(source="kind.slug")
    score = serializers.FloatField(allow_null=True)
    lower = serializers.FloatField(allow_null=True)
    upper = serializers.FloatField(allow_null=True)
    scale = serializers.CharField(source="kind.scale")
    n = serializers.IntegerField(allow_null=True)
    source = serializers.CharField(help_text="`run` or `imported`.")  # type: ignore[assignment]
    source_url = serializers.CharField(source="imported.source_url", allow_null=True)
    run = serializers.IntegerField(source="run.pk", allow_null=True)
    sample_hash = serializers.CharField(source="run.sample.sha256", allow_null=True)
    model_version = serializers.CharField(allow_null=True)
    date = serializers.DateField()
    notes = NoteSerializer(many=True)


class ScorecardSerializer(serializers.Serializer):
    arm = serializers.IntegerField(source="arm.pk")
    name = serializers.CharField(source="arm")
    temperature = serializers.FloatField(source="arm.temperature", allow_null=True)
    reasoning = serializers.CharField(source="arm.reasoning", help_text="Its reasoning effort.")
    max_tokens = serializers.IntegerField(source="arm.max_tokens")
    system_prompt = serializers.CharField(source="arm.system_prompt")
    rows = ScorecardRowSerializer(many=True)


class LeaderboardSerializer(serializers.Serializer):
    next = serializers.CharField(allow_null=True)
    results = ScorecardSerializer(many=True)


class Scorecards(views.APIView):
    permission_classes = [CanRead]

    @extend_schema(operation_id="scorecards_list", responses=LeaderboardSerializer)
    def get(self, request: Request) -> Response:
        """The scorecard of every model that has a score."""
        cards = scorecards.scorecards().items()
        results = [{"arm": arm, "rows": card.values()} for arm, card in cards]
        return Response(LeaderboardSerializer({"next": None, "results": results}).data)


class Scorecard(views.APIView):
    permission_classes = [CanRead]
    serializer_class = ScorecardSerializer

    def get(self, request: Request, arm: int) -> Response:
        owner = get_object_or_404(Arm, pk=arm)
        rows = scorecards.scorecard(owner).values()
        return Response(ScorecardSerializer({"arm": owner, "rows": rows}).data)


class ImportedScoreSerializer(serializers.ModelSerializer):
    arm = reference(Arm.objects.all())
    benchmark = serializers.CharField(source="kind", help_text="Its kind, such as `mmlu-pro`.")

    class Meta:
        model = ImportedScore
        fields = [
            "id",
            "arm",
            "benchmark",
            "score",
            "n",
            "model_version",
            "source_url",
            "imported_on",
        ]


class ImportedScores(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    queryset = ImportedScore.objects.all()
    serializer_class = ImportedScoreSerializer

    def create(self, request: Request) -> Response:
        given = checked(ImportedScoreSerializer, request.data)
        imported = imports.import_score(actor(request), **given)
        return Response(ImportedScoreSerializer(imported).data, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: ImportedScore) -> None:
        deleting.delete_score(instance, actor(self.request))


class MaySeeRaw(CanRead):
    message = "An admin has to give you access to raw outputs."

    def has_permission(self, request: Request, view: object) -> bool:
        return super().has_permission(request, view) and settings.may_see_raw(actor(request))


class ArchiveFileSerializer(serializers.Serializer):
    path = serializers.CharField(help_text="Under /api/v1/.")
    arm = serializers.IntegerField(source="arm.pk")


class ArchiveSerializer(serializers.Serializer):
    next = serializers.CharField(allow_null=True)
    results = ArchiveFileSerializer(many=True)


class Archive(views.APIView):
    permission_classes = [MaySeeRaw]

    @extend_schema(operation_id="audit_raw_list", responses=ArchiveSerializer)
    def get(self, request: Request) -> Response:
        listed: dict[str, Any] = {"next": None, "results": archive.files()}
        return Response(ArchiveSerializer(listed).data)


class ArchiveFile(views.APIView):
    permission_classes = [MaySeeRaw]

    @extend_schema(responses={(200, json_lines.MEDIA_TYPE): bytes})
    def get(self, request: Request, path: str) -> StreamingHttpResponse:
        return archive.download(path)
