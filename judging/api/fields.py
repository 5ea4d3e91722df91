"""Fields and parameters that several endpoints share."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from common.inputs import checked
from reviews.policy import Policy


@extend_schema_field(Policy)  # type: ignore[arg-type]
class PolicyField(serializers.DictField):
    """Any of the policy's fields. The service checks them."""


class Strict(serializers.Serializer):
    """Refuses unknown keys: a misspelt `policy` would otherwise spend without its cap."""

    unknown = "There is no such field."

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if strays := [name for name in data if name not in self.fields]:
            raise serializers.ValidationError({name: [self.unknown] for name in strays})
        return values


class DownloadQuery(serializers.Serializer):
    type = serializers.ChoiceField(["jsonl", "csv"], default="jsonl")


def download_type(request: Request) -> str:
    return checked(DownloadQuery, request.query_params)["type"]
