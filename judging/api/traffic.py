"""A workload's traffic: adding logs, its settings, cutting a set, and how it has drifted."""

import io
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, actor
from accounts.authentication import BearerOrTrafficToken
from accounts.services import credentials
from common.inputs import checked
from judging.api.fields import Strict
from judging.api.traffic_intake import TakesTraffic, body_of, taking_a_turn
from judging.models import TrafficCut, TrafficDrift
from judging.traffic import arrivals, cutting, drift, intake, purging, settings, tasks
from judging.traffic.overview import overview
from replay_sets.api.serializers import ReplaySetInput, ReplaySetOutput, option_field
from replay_sets.building.starting import refusing_file
from replay_sets.overview import teams_sets
from replay_sets.reading.files import suffix_of
from replay_sets.uploading import check_size, seal_uploads
from reviews.models import Workload
from unseat.shared.import_options import FILE_HELP, OPTIONS

CUT_OPTIONS = (
    "sample", "seed", "mix", "classifier", "second_pass", "spend_cap_usd", "hold", "reuse",
    *settings.SCRUBBING,
)  # fmt: skip


class TrafficColumnsInput(Strict):
    prompt_column = serializers.CharField(required=False)
    category_column = serializers.CharField(required=False)


class TrafficFileInput(TrafficColumnsInput):
    file = serializers.FileField(allow_empty_file=True, help_text=FILE_HELP)


class TrafficReasonOutput(serializers.Serializer):
    reason = serializers.CharField()
    count = serializers.IntegerField()


class TrafficAddedOutput(serializers.Serializer):
    taken = serializers.IntegerField()
    left_out = TrafficReasonOutput(many=True)


class TrafficSettingsInput(Strict):
    filter = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Rules, such as `model = gpt-*` or `name != rewrite`.",
    )
    restart = serializers.BooleanField(
        required=False, write_only=True, help_text="Empty the sample, if a wider filter needs that."
    )
    cut_every_days = serializers.IntegerField(
        min_value=1, max_value=settings.LONGEST_SCHEDULE, required=False, allow_null=True
    )
    terms = option_field(OPTIONS["terms"])
    patterns = option_field(OPTIONS["patterns"])
    keep_terms = option_field(OPTIONS["keep_terms"])


class TrafficSourceOutput(serializers.Serializer):
    model = serializers.CharField()
    name = serializers.CharField()
    taken = serializers.IntegerField()
    filtered = serializers.IntegerField()


class TrafficCutOutput(serializers.ModelSerializer):
    class Meta:
        model = TrafficCut
        fields = ["replay_set", "scheduled"]


class TrafficOutput(TrafficSettingsInput):
    otlp_endpoint = serializers.CharField()
    last_received_at = serializers.DateTimeField(allow_null=True)
    taken = serializers.IntegerField(help_text="Calls, in the last 30 days.")
    held = serializers.IntegerField(help_text="Conversations in the sample.")
    sources = TrafficSourceOutput(many=True)
    left_out = TrafficReasonOutput(many=True)
    cuts = TrafficCutOutput(many=True)


class Traffic(TakesTraffic):
    authentication_classes = [BearerOrTrafficToken, SessionAuthentication]

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        seal_uploads(request)
        return super().initialize_request(request, *args, **kwargs)

    @extend_schema(responses=TrafficOutput)
    def get(self, request: Request, pk: int) -> Response:
        """What has arrived, and the filter and the schedule."""
        return Response(TrafficOutput(overview(_workload(pk))).data)

    @extend_schema(
        request={"multipart/form-data": TrafficFileInput, "application/json": OpenApiTypes.ANY},
        parameters=[TrafficColumnsInput],
        responses=TrafficAddedOutput,
    )
    def post(self, request: Request, pk: int) -> Response:
        """Add logged calls: a `file` that import reads, or JSON or JSON Lines as the body."""
        workload, raw = _workload(pk), request._request
        with taking_a_turn(raw), refusing_file():
            columns = checked(TrafficColumnsInput, request.query_params)
            if is_file := raw.content_type == "multipart/form-data":
                check_size(raw)
                columns |= checked(TrafficFileInput, request.data)
                upload = columns.pop("file")
                file, suffix = upload.file, suffix_of(upload.name)
            else:
                file, suffix = (
                    io.BytesIO(body_of(raw)),
                    "" if "csv" in request.content_type else "json",
                )
            received = intake.add_file(workload.pk, file, suffix, **columns)
        if is_file and received.taken:  # a person may be waiting to see how it differs
            tasks.wake_worker()
        return Response({"taken": received.taken, "left_out": arrivals.left_out(received.counts)})

    @extend_schema(request=TrafficSettingsInput, responses=TrafficOutput)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the filter, the schedule, or what every cut replaces."""
        given = checked(TrafficSettingsInput, request.data, partial=True)
        settings.change(_workload(pk), actor(request), **given)
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Empty the sample. The settings stay, and so do the sets that were cut."""
        purging.empty(_workload(pk), actor(request))
        return Response(status=204)


class TrafficCutInput(serializers.Serializer):
    name = serializers.CharField(max_length=200, required=False)
    privacy = serializers.RegexField(
        "^scrub$", required=False, error_messages={"invalid": "Traffic is always scrubbed."}
    )

    def get_fields(self) -> dict[str, serializers.Field]:
        of_an_import = ReplaySetInput().get_fields()
        return super().get_fields() | {name: of_an_import[name] for name in CUT_OPTIONS}


@extend_schema(request=TrafficCutInput, responses={201: ReplaySetOutput, 200: ReplaySetOutput})
@api_view(["POST"])
def cut(request: Request, pk: int) -> Response:
    """Make a scrubbed prompt set of the sample. Poll it while its status is `building`."""
    workload, given = _workload(pk), checked(TrafficCutInput, request.data)
    made, is_new = cutting.cut(workload, actor(request), **given)
    return Response(ReplaySetOutput(teams_sets().get(pk=made.pk)).data, 201 if is_new else 200)


class TrafficEraseInput(Strict):
    text = serializers.CharField(write_only=True, help_text="Such as a name or an e-mail address.")
    erased = serializers.IntegerField(read_only=True)


@extend_schema(request=TrafficEraseInput, responses=TrafficEraseInput)
@api_view(["POST"])
def erase(request: Request, pk: int) -> Response:
    """Erase the calls in the sample that hold a text."""
    workload, text = _workload(pk), checked(TrafficEraseInput, request.data)["text"]
    return Response({"erased": purging.erase_mentions(workload, text, actor(request))})


class TrafficTokenSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=100, default="Traffic")
    token = serializers.CharField(read_only=True, help_text="Not shown again.")


@extend_schema(request=TrafficTokenSerializer, responses={201: TrafficTokenSerializer})
@api_view(["POST"])
def new_token(request: Request, pk: int) -> Response:
    """Make a token that can only add traffic to this workload. Revoke it under `tokens/`."""
    workload, name = _workload(pk), checked(TrafficTokenSerializer, request.data)["name"]
    secret = settings.issue_token(workload, name, actor(request))
    return Response({"id": credentials.token_for(secret).pk, "name": name, "token": secret}, 201)


class TrafficShareOutput(serializers.Serializer):
    name = serializers.CharField()
    in_set = serializers.FloatField()
    in_traffic = serializers.FloatField()


class TrafficFacetOutput(serializers.Serializer):
    name = serializers.CharField()
    rows = TrafficShareOutput(many=True)
    shift = TrafficShareOutput(allow_null=True, help_text="What the traffic has clearly more of.")


class TrafficDriftOutput(serializers.ModelSerializer):
    facets = TrafficFacetOutput(many=True)

    class Meta:
        model = TrafficDrift
        fields = ["verdict", "replay_set", "worked_out_at", "shifted", "summary", "facets"]


@extend_schema(responses={200: TrafficDriftOutput, 204: None})
@api_view(["GET"])
@permission_classes([CanRead])
def traffic_drift(request: Request, pk: int) -> Response:
    """How recent traffic differs from the set behind the standing verdict, or 204."""
    found = drift.latest(_workload(pk))
    return Response(TrafficDriftOutput(found).data) if found else Response(status=204)


def _workload(pk: int) -> Workload:
    return get_object_or_404(Workload, pk=pk)
