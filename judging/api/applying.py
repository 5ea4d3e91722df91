from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.inputs import checked, reference
from judging.api.fields import PolicyField, Strict
from judging.api.workloads import WorkloadSerializer
from judging.evaluations import applying
from judging.judge.services import LONGEST_TEXT
from models_registry.serializers import ProviderSerializer, SpecSerializer
from replay_sets.models import ReplaySet
from reviews.acceptance.editing.api import CriterionSerializer


class WantedProviderSerializer(ProviderSerializer):
    class Meta(ProviderSerializer.Meta):
        fields = [name for name in ProviderSerializer.Meta.fields if name != "name"]


class RubricSerializer(Strict):
    judge = serializers.CharField(help_text="A key of `arms`.", trim_whitespace=False)
    pass_mark = serializers.FloatField()
    criteria = CriterionSerializer(many=True, allow_empty=False)


class ScoringEndpointSerializer(Strict):
    url = serializers.CharField(max_length=500)
    token = serializers.CharField(required=False, max_length=4000)


class WantedWorkloadSerializer(Strict):
    """Whatever is left out goes back to its default."""

    name = serializers.CharField(max_length=200)
    incumbent = serializers.CharField(help_text="A key of `arms`.", trim_whitespace=False)
    judge = serializers.CharField(
        default=None, allow_null=True, trim_whitespace=False, help_text="A key of `arms`."
    )
    replay_set = reference(
        ReplaySet.objects.all(), default=None, allow_null=True, help_text="Null in a dry run."
    )
    policy = PolicyField(default=dict)
    guidelines = serializers.CharField(default="", allow_blank=True)
    judge_instructions = serializers.CharField(
        default="", allow_blank=True, max_length=LONGEST_TEXT
    )
    shown_metadata = serializers.ListField(child=serializers.CharField(), default=list)
    monthly_volume = serializers.IntegerField(default=None, allow_null=True)
    checks = serializers.ListField(child=serializers.JSONField(), default=list)
    rubric = RubricSerializer(default=None, allow_null=True)
    scoring_endpoint = ScoringEndpointSerializer(default=None, allow_null=True)
    detect_refusals = serializers.BooleanField(default=True)


class DescriptionSerializer(Strict):
    providers = serializers.DictField(child=WantedProviderSerializer(), default=dict)
    arms = serializers.DictField(child=SpecSerializer(), default=dict)
    workload = WantedWorkloadSerializer(required=False)
    dry_run = serializers.BooleanField(default=False, help_text="Only tell what would change.")

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        if workload := values.get("workload"):
            named = [
                workload["incumbent"],
                workload["judge"],
                (workload["rubric"] or {}).get("judge"),
            ]
            if missing := [name for name in named if name and name not in values["arms"]]:
                raise serializers.ValidationError({"arms": f"“{missing[0]}” is not among them."})
            if not (workload["replay_set"] or values["dry_run"]):
                raise serializers.ValidationError({"replay_set": "Only a dry run can do without."})
        return values


class ChangeSerializer(serializers.Serializer):
    path = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class AppliedSerializer(serializers.Serializer):
    changes = ChangeSerializer(many=True)
    arms = serializers.DictField(
        child=serializers.IntegerField(allow_null=True),
        help_text="Their ids. Null for one that a dry run would make.",
    )
    workload = WorkloadSerializer(allow_null=True)


@extend_schema(request=DescriptionSerializer, responses=AppliedSerializer, operation_id="apply")
@api_view(["POST"])
def apply(request: Request) -> Response:
    """Make providers, models and a workload match a description, together or not at all."""
    described = checked(DescriptionSerializer, request.data)
    try:
        applied = applying.apply(actor=actor(request), **described)
    except applying.Refused as refused:
        raise serializers.ValidationError(refused.errors) from None
    return Response(AppliedSerializer(applied).data)
