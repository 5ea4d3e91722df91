from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from common.inputs import checked, reference
from models_registry.models import Arm
from reviews.acceptance import rules, trying
from reviews.models import AcceptanceRules, RulesTrial, Workload


class CriterionSerializer(serializers.Serializer):
    text = serializers.CharField()
    points = serializers.FloatField()


class AcceptanceSerializer(serializers.Serializer):
    checks = serializers.ListField(child=serializers.JSONField(), required=False)
    criteria = CriterionSerializer(many=True, required=False, help_text="The rubric.")
    pass_mark = serializers.FloatField(required=False, allow_null=True)
    judge = reference(Arm.objects.all(), required=False, allow_null=True)
    endpoint_url = serializers.CharField(required=False, allow_blank=True, max_length=500)
    endpoint_token = serializers.CharField(
        required=False, allow_blank=True, write_only=True, max_length=4000
    )
    detect_refusals = serializers.BooleanField(
        default=True, help_text="Whether a refusal in words counts as a failure."
    )

    def validate(self, attrs: dict) -> dict:
        # A misspelt field would silently drop a rule.
        if unknown := set(self.initial_data) - set(self.fields):
            raise serializers.ValidationError(dict.fromkeys(map(ascii, unknown), "No such field."))
        return attrs


class AcceptanceView(APIView):
    @extend_schema(responses=AcceptanceSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What the workload accepts: its checks, and its rubric or endpoint."""
        workload = get_object_or_404(Workload, pk=pk)
        return Response(AcceptanceSerializer(rules.current(workload)).data)

    @extend_schema(request=AcceptanceSerializer, responses=AcceptanceSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Replace the rules. Evaluations that have started keep theirs."""
        workload = get_object_or_404(Workload, pk=pk)
        given = checked(AcceptanceSerializer, request.data)
        saved = rules.save_rules(workload, actor(request), **given)
        return Response(AcceptanceSerializer(saved).data)


class PastedAnswerSerializer(serializers.Serializer):
    prompt = serializers.CharField(default="", allow_blank=True, max_length=trying.LONGEST_PASTED)
    answer = serializers.CharField(max_length=trying.LONGEST_PASTED)


class RulesTrialSerializer(AcceptanceSerializer):
    answers = serializers.ListField(
        child=PastedAnswerSerializer(),
        default=list,
        max_length=trying.MOST_PASTED,
        help_text="By default, five stored answers to the workload's prompts.",
    )


class StartedRulesTrialSerializer(serializers.Serializer):
    id = serializers.IntegerField()


def _to_try(request: Request, pk: int) -> tuple[AcceptanceRules, trying.Pasted]:
    workload = get_object_or_404(Workload, pk=pk)
    given = checked(RulesTrialSerializer, request.data)
    pasted = [(each["prompt"], each["answer"]) for each in given.pop("answers")]
    is_given = set(request.data) - {"answers"}
    return rules.draft(workload, **given) if is_given else rules.current(workload), pasted


class TrialPlanView(APIView):
    @extend_schema(request=RulesTrialSerializer, responses=trying.RulesTrialPlan)
    def post(self, request: Request, pk: int) -> Response:
        """The calls and the cost of trying these rules. Nothing is started."""
        return Response(trying.plan(*_to_try(request, pk)).model_dump(mode="json"))


class TrialView(APIView):
    @extend_schema(responses=trying.RulesTrialResult)
    def get(self, request: Request, pk: int) -> Response:
        """How each answer fared in the workload's latest trial of its rules."""
        trial = get_object_or_404(RulesTrial, workload=pk)
        return Response(trying.result(trial).model_dump(mode="json"))

    @extend_schema(request=RulesTrialSerializer, responses={201: StartedRulesTrialSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Try these rules on a few answers, without saving them. With none, the saved ones."""
        tried, pasted = _to_try(request, pk)
        return Response({"id": trying.start(tried, actor(request), pasted).pk}, status=201)
