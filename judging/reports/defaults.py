"""A workload's default model, as REST and webhooks describe it."""

from typing import Any

from rest_framework import serializers

from models_registry.models import Arm, Provider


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
