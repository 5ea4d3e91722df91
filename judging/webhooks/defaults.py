"""A workload's current default, for the application or gateway that calls it."""

import json
from hashlib import sha256
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import CanRead
from models_registry.models import Arm, Provider
from reviews.models import Workload


class DefaultProviderSerializer(serializers.ModelSerializer):
    kind = serializers.CharField()

    class Meta:
        model = Provider
        fields = ["id", "name", "kind", "base_url", "api_version"]


class DefaultSettingsSerializer(serializers.Serializer):
    system_prompt = serializers.CharField()
    temperature = serializers.FloatField(allow_null=True)
    reasoning = serializers.CharField()
    max_tokens = serializers.IntegerField(source="budget")
    vision = serializers.BooleanField()
    tools = serializers.BooleanField()


class DefaultSerializer(serializers.Serializer):
    arm = serializers.IntegerField(source="pk")
    name = serializers.CharField()
    simulated = serializers.BooleanField()
    provider = DefaultProviderSerializer()
    model = serializers.CharField()
    settings = DefaultSettingsSerializer(source="*")


def describe(arm: Arm) -> dict[str, Any]:
    return DefaultSerializer(arm).data


class Default(APIView):
    permission_classes = [CanRead]

    @extend_schema(
        parameters=[OpenApiParameter("If-None-Match", location=OpenApiParameter.HEADER)],
        responses={200: DefaultSerializer, 304: None},
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """The provider, model and settings to call. With its ETag, 304 until they change."""
        workloads = Workload.objects.select_related("incumbent__provider").only("incumbent")
        default = describe(get_object_or_404(workloads, pk=pk).incumbent)
        etag = f'"{sha256(json.dumps(default).encode()).hexdigest()[:32]}"'
        response = Response(default, headers={"ETag": etag, "Cache-Control": "private, no-cache"})
        return get_conditional_response(request, etag=etag, response=response) or response
