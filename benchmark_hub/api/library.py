"""REST: loading benchmarks, and the hub's settings."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers, serializers, status, views, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.models import User
from benchmark_hub import deleting, library, settings
from benchmark_hub.kinds import KINDS
from benchmark_hub.models import Benchmark, HubSettings
from common.inputs import checked, reference


class BenchmarkSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="definition.name")
    status = serializers.CharField(help_text="`building`, `ready` or `failed`.")

    class Meta:
        model = Benchmark
        fields = [
            "id",
            "kind",
            "name",
            "status",
            "error",
            "source",
            "sha256",
            "item_count",
            "loaded_at",
        ]


class LoadBenchmarkSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text=f"One of: {', '.join(KINDS)}.")
    file = serializers.FileField(required=False, help_text="Left out, it is downloaded.")


class Benchmarks(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Benchmark.objects.all()
    serializer_class = BenchmarkSerializer

    @extend_schema(
        request={parsers.MultiPartParser.media_type: LoadBenchmarkSerializer},
        responses={201: BenchmarkSerializer},
    )
    def create(self, request: Request) -> Response:
        """Load a benchmark's items from a file in the publisher's format, or from the publisher."""
        given = checked(LoadBenchmarkSerializer, request.data)
        benchmark = library.load(given["kind"], given.get("file"), actor(request))
        return Response(BenchmarkSerializer(benchmark).data, status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop its download. It becomes `failed`, and items that were loaded earlier stay."""
        library.cancel_download(benchmark := self.get_object(), actor(request))
        return Response(BenchmarkSerializer(benchmark).data)

    def perform_destroy(self, instance: Benchmark) -> None:
        deleting.delete_benchmarks(Benchmark.objects.filter(pk=instance.pk), actor(self.request))


class BenchmarkSettingsSerializer(serializers.Serializer):
    hugging_face_token = serializers.CharField(write_only=True, allow_blank=True, max_length=500)
    has_token = serializers.BooleanField(read_only=True)
    search_url = serializers.CharField(allow_blank=True, max_length=500)
    private_networks = serializers.CharField(allow_blank=True, max_length=2000)
    archive_readers = reference(User.objects.all(), many=True)


class Settings(views.APIView):
    serializer_class = BenchmarkSettingsSerializer

    def get(self, request: Request) -> Response:
        current = HubSettings.current()
        shown: dict[str, Any] = {
            "has_token": bool(current.sealed_token),
            "search_url": current.search_url,
            "private_networks": current.private_networks,
            "archive_readers": settings.granted(),
        }
        return Response(BenchmarkSettingsSerializer(shown).data)

    def patch(self, request: Request) -> Response:
        given = BenchmarkSettingsSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        settings.change(actor(request), **given.validated_data)
        return self.get(request)
