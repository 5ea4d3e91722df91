"""REST for rechecking an arm, and for asking whether a changed one got worse."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from common.inputs import checked, reference
from judging.api.evaluations import EvaluationDetailSerializer
from judging.models import Recheck
from judging.rechecks import checking, old_against_new, schedule
from models_registry.models import Arm
from reviews.models import Workload

LISTED = 30


class RecheckSerializer(serializers.ModelSerializer):
    class Meta:
        model = Recheck
        fields = ("id", "arm", "is_scheduled", "result", "summary", "created_at", "finished_at")


class RecheckCapSerializer(serializers.Serializer):
    cap_usd = serializers.FloatField(help_text="For scheduled rechecks in 30 days. 0 is off.")


class RecheckOutlookSerializer(RecheckCapSerializer):
    spent_usd = serializers.FloatField(help_text="Of that cap.")
    calls = serializers.IntegerField(help_text="In one recheck.")
    usd = serializers.FloatField(allow_null=True, help_text="For one recheck.")
    why_not_scheduled = serializers.CharField(help_text="Blank if rechecks start by themselves.")
    latest = RecheckSerializer(many=True)


class WorkloadChoiceSerializer(serializers.Serializer):
    workload = reference(Workload.objects.all(), required=False)


class Rechecks(APIView):
    @extend_schema(responses=RecheckOutlookSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What a recheck takes, the cap on scheduled ones, and the latest results."""
        arm = get_object_or_404(Arm, pk=pk)
        latest = arm.rechecks.order_by("-pk")[:LISTED]
        shown = vars(schedule.outlook(arm)) | {"latest": latest}
        return Response(RecheckOutlookSerializer(shown).data)

    @extend_schema(request=None, responses={201: RecheckSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Check now whether the model has changed. Its `behaviour` has the result."""
        started = checking.recheck_now(get_object_or_404(Arm, pk=pk), actor(request))
        return Response(RecheckSerializer(started).data, status.HTTP_201_CREATED)

    @extend_schema(request=RecheckCapSerializer, responses=RecheckOutlookSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Set the cap on scheduled rechecks, or turn them off."""
        cap = checked(RecheckCapSerializer, request.data)["cap_usd"]
        schedule.set_cap(get_object_or_404(Arm, pk=pk), cap, actor(request))
        return self.get(request, pk)


@extend_schema(request=WorkloadChoiceSerializer, responses={201: EvaluationDetailSerializer})
@api_view(["POST"])
def did_it_get_worse(request: Request, pk: int) -> Response:
    """Start a blind contest of a changed model's new answers against its old ones."""
    workload = checked(WorkloadChoiceSerializer, request.data).get("workload")
    started = old_against_new.start(get_object_or_404(Arm, pk=pk), workload, actor(request))
    return Response(EvaluationDetailSerializer(started).data, status.HTTP_201_CREATED)
