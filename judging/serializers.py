"""Fields and parameters that several endpoints share."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from reviews.policy import Policy


@extend_schema_field(Policy)
class PolicyField(serializers.DictField):
    """Any of the policy's fields. The service checks them."""


def reference(rows: QuerySet[Any], **options: Any) -> Any:
    return serializers.PrimaryKeyRelatedField(
        queryset=rows, pk_field=serializers.IntegerField(), **options
    )


class DownloadQuery(serializers.Serializer):
    type = serializers.ChoiceField(["jsonl", "csv"], default="jsonl")


def checked(shape: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def download_type(request: Request) -> str:
    return checked(DownloadQuery, request.query_params)["type"]
