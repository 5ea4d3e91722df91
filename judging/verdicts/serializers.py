from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.addresses import public_url
from judging.models import Gate, Status, Verdict
from judging.stats.strengths import gap


class WinRateSerializer(serializers.Serializer):
    estimate = serializers.FloatField()
    lower = serializers.FloatField()
    upper = serializers.FloatField()


class OverallSerializer(WinRateSerializer):
    n = serializers.IntegerField(help_text="The prompts that it rests on.")


class GateSerializer(serializers.Serializer):
    name = serializers.CharField()
    status = serializers.ChoiceField([status.value for status in Status])
    detail = serializers.CharField()
    warning = serializers.CharField(help_text="Trouble that it saw, short of a veto.")
    waived = serializers.BooleanField()
    figures = serializers.DictField()

    def to_representation(self, gate: Gate) -> dict[str, Any]:
        return super().to_representation(gate.as_json())


class CostSerializer(serializers.Serializer):
    challenger = serializers.FloatField(allow_null=True)
    incumbent = serializers.FloatField(allow_null=True)


class VerdictSerializer(serializers.ModelSerializer):
    workload = serializers.IntegerField(source="evaluation.workload_id")
    evaluation_status = serializers.CharField(source="evaluation.job.status")
    challenger_name = serializers.CharField(source="challenger")
    incumbent_name = serializers.CharField(source="incumbent")
    decision_label = serializers.CharField(
        source="label", help_text="The decision as the pages put it, such as `no worse`."
    )
    can_promote = serializers.BooleanField(
        source="evaluation.can_promote",
        help_text="False for a check, a screening, a run-off or “did it get worse?”, where the"
        " decision `promote` says only that the challenger passed.",
    )
    summary = serializers.CharField()
    win_rate = WinRateSerializer()
    overall = OverallSerializer(
        allow_null=True, help_text="If the prompts ran out: with identical answers as ties."
    )
    strength_gap = serializers.SerializerMethodField()
    decided_by = serializers.CharField(source="evaluation.frozen_policy.decided_by")
    gates = GateSerializer(many=True)
    cost_per_accepted = serializers.SerializerMethodField()
    url = serializers.SerializerMethodField(help_text="Its page.")

    class Meta:
        model = Verdict
        fields = [
            "id", "evaluation", "workload", "challenger", "challenger_name", "incumbent",
            "incumbent_name", "decision", "preference", "summary", "win_rate", "strength_gap",
            "overall", "identical", "differing", "promoted", "place",
            "observations", "human_votes", "simulated_votes", "decided_by", "gates",
            "cost_per_accepted", "decided_at", "expires_at", "evaluation_status", "url",
            "decision_label", "can_promote",
        ]  # fmt: skip

    def get_url(self, verdict: Verdict) -> str:
        return public_url(verdict.get_absolute_url())

    def get_strength_gap(self, verdict: Verdict) -> float:
        return gap(verdict.estimate, verdict.observations)

    @extend_schema_field(CostSerializer)
    def get_cost_per_accepted(self, verdict: Verdict) -> dict[str, float | None]:
        costs = verdict.costs
        return {"challenger": costs.challenger.estimate, "incumbent": costs.incumbent.estimate}
