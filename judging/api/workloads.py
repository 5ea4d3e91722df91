from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, actor
from common.inputs import checked, reference
from judging.api.fields import PolicyField, Strict
from judging.evaluations.deleting import delete_workload
from judging.models import DefaultChange
from judging.verdicts.promotion import roll_back
from models_registry.models import Arm
from replay_sets.models import ReplaySet
from reviews.models import Workload
from reviews.policy import parse_policy
from reviews.workloads import save_workload


class WorkloadSerializer(Strict, serializers.ModelSerializer):
    incumbent = reference(Arm.objects.all())
    replay_set = reference(ReplaySet.objects.all())
    judge = reference(
        Arm.objects.all(),
        required=False,
        allow_null=True,
        help_text="For new evaluations and checks.",
    )
    policy = PolicyField(required=False)

    class Meta:
        model = Workload
        fields = [
            "id", "name", "incumbent", "replay_set", "policy", "guidelines", "shown_metadata",
            "judge", "monthly_volume",
        ]  # fmt: skip

    def to_representation(self, workload: Workload) -> dict[str, Any]:
        policy = parse_policy(workload.policy).model_dump()
        return super().to_representation(workload) | {"policy": policy}


class DefaultChangeSerializer(serializers.ModelSerializer):
    actor: Any = serializers.StringRelatedField()

    class Meta:
        model = DefaultChange
        fields = [
            "id",
            "at",
            "actor",
            "cause",
            "workload",
            "previous",
            "incumbent",
            "verdict",
            "evidence",
        ]


class RollbackSerializer(Strict):
    verdict = serializers.IntegerField(
        required=False, help_text="The promotion that you mean. 409 if it is not the latest."
    )


class WorkloadQuery(serializers.Serializer):
    name = serializers.CharField(required=False)


@extend_schema_view(list=extend_schema(parameters=[WorkloadQuery]))
class Workloads(viewsets.ModelViewSet):
    """The jobs that the team gives to a default model."""

    queryset = Workload.objects.all()
    serializer_class = WorkloadSerializer
    permission_classes = [CanRead]
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    lookup_value_converter = "int"

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**checked(WorkloadQuery, self.request.query_params))

    def perform_create(self, serializer: Any) -> None:
        workload, fields = serializer.instance or Workload(), serializer.validated_data
        if "policy" in fields:
            fields["policy"] = workload.policy | fields["policy"]
        serializer.instance = save_workload(workload, actor(self.request), **fields)

    perform_update = perform_create

    def perform_destroy(self, instance: Workload) -> None:
        delete_workload(instance, actor(self.request))

    @extend_schema(request=RollbackSerializer, responses=DefaultChangeSerializer)
    @action(detail=True, methods=["post"])
    def rollback(self, request: Request, pk: int) -> Response:
        """Restore the default from before the latest promotion."""
        workload, meant = self.get_object(), checked(RollbackSerializer, request.data)
        return Response(DefaultChangeSerializer(roll_back(workload, actor(request), **meant)).data)

    @extend_schema(responses=DefaultChangeSerializer(many=True))
    @action(detail=True)
    def timeline(self, request: Request, pk: int) -> Response:
        """Every change of its default, newest first."""
        changes = self.paginate_queryset(self.get_object().default_changes.select_related("actor"))
        return self.get_paginated_response(DefaultChangeSerializer(changes, many=True).data)
