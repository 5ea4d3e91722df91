from typing import Any

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from accounts.access import actor
from common import json_lines
from common.inputs import checked
from replay_sets import deleting, editing, exporting, overview, purging
from replay_sets.api import serializers as forms
from replay_sets.building import previewing, starting
from replay_sets.building.options import Options
from replay_sets.models import ReplaySet
from replay_sets.reading.files import suffix_of
from replay_sets.uploading import check_size, seal_uploads


class InSetOrder(CursorPagination):
    ordering = "id"
    page_size = 100


def _upload(request: Request, kind: type[Serializer]) -> tuple[dict[str, Any], Options]:
    check_size(request._request)
    given = checked(kind, request.data)
    return given, Options.of(given | {"suffix": suffix_of(given["file"].name)})


def _shown(replay_set: ReplaySet, *, created: bool = False, report: object = None) -> Response:
    fresh = overview.teams_sets().get(pk=replay_set.pk)
    fresh.report = report or fresh.report
    code = status.HTTP_201_CREATED if created else status.HTTP_200_OK
    return Response(forms.ReplaySetOutput(fresh).data, status=code)


class ReplaySetViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = overview.teams_sets()
    serializer_class = forms.ReplaySetOutput
    lookup_value_converter = "int"

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        seal_uploads(request)
        return super().initialize_request(request, *args, **kwargs)

    def perform_destroy(self, instance: ReplaySet) -> None:
        deleting.delete_set(instance, actor(self.request))

    @extend_schema(
        request={"multipart/form-data": forms.ReplaySetInput},
        responses={201: forms.ReplaySetOutput, 200: forms.ReplaySetOutput},
    )
    def create(self, request: Request) -> Response:
        """Make a set from a file. Poll it while its status is `building`."""
        given, options = _upload(request, forms.ReplaySetInput)
        replay_set, created = starting.start(
            given["name"], given["file"].file, options, actor(request), reuse=given["reuse"]
        )
        return _shown(replay_set, created=created, report=replay_set.report)

    @extend_schema(
        request={"multipart/form-data": forms.PromptFileInput}, responses=forms.FilePreviewOutput
    )
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """What is understood of a file, and what building it would cost. Nothing is stored."""
        given, options = _upload(request, forms.PromptFileInput)
        preview = previewing.preview(given["file"].file, options)
        return Response(forms.FilePreviewOutput(preview).data)

    @extend_schema(
        request={"multipart/form-data": forms.PromptFileInput},
        responses={200: forms.ReplaySetOutput, 204: None},
    )
    @action(detail=False, methods=["post"])
    def find(self, request: Request) -> Response:
        """The set that has this file's prompts already, or 204. Nothing is stored."""
        given, options = _upload(request, forms.PromptFileInput)
        found = starting.find(given["file"].file, options, actor(request))
        return _shown(found) if found else Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={(200, json_lines.MEDIA_TYPE): OpenApiTypes.STR})
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponseBase:
        """JSON Lines. Importing it again gives the same hash."""
        return exporting.as_json_lines(self.get_object())

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True, url_path="export/csv")
    def export_csv(self, request: Request, pk: int) -> HttpResponseBase:
        return exporting.as_csv(self.get_object())

    @extend_schema(parameters=[forms.PromptSearchInput], responses=forms.SetPromptOutput(many=True))
    @action(detail=True, pagination_class=InSetOrder)
    def prompts(self, request: Request, pk: int) -> Response:
        """Browse, search and filter the set's prompts."""
        filters = checked(forms.PromptSearchInput, request.query_params)
        page = self.paginate_queryset(overview.search(self.get_object(), **filters))
        return self.get_paginated_response(forms.SetPromptOutput(page, many=True).data)

    @extend_schema(responses=forms.SetPromptOutput(many=True))
    @action(detail=True, pagination_class=None)
    def sample(self, request: Request, pk: int) -> Response:
        """Twenty prompts for an admin to read, those that scrubbing was least sure of first."""
        replay_set = self.get_object()
        items = editing.find(replay_set, editing.shuffled_keys(replay_set)[: editing.SAMPLE])
        return Response(forms.SetPromptOutput(items, many=True).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: int) -> Response:
        """Record that you have read a sample. A set that was held becomes ready."""
        editing.approve(replay_set := self.get_object(), actor(request))
        return _shown(replay_set)

    @extend_schema(
        request=forms.ReplaySetEditInput,
        responses={201: forms.ReplaySetOutput, 200: forms.ReplaySetOutput},
    )
    @action(detail=True, methods=["post"])
    def edits(self, request: Request, pk: int) -> Response:
        """Fix or drop prompts. A ready set gets a new version; a held one changes in place."""
        replay_set = self.get_object()
        listed = checked(forms.ReplaySetEditInput, request.data)["changes"]
        changes = {change["id"]: None if change["drop"] else change for change in listed}
        edited = editing.edit(replay_set, changes, actor(request))
        return _shown(edited, created=edited.pk != replay_set.pk)

    @extend_schema(request=forms.PurgeInput, responses=forms.PurgeOutput)
    @action(detail=True, methods=["post"])
    def purge(self, request: Request, pk: int) -> Response:
        """Erase a prompt and its copies, or the whole set, with the answers. There is no undo."""
        replay_set, given = self.get_object(), checked(forms.PurgeInput, request.data)
        by = actor(request)
        if given.pop("all"):
            count = purging.purge_whole(replay_set, by, keep_edited=given["keep_edited"])
        else:
            count = purging.purge(replay_set, given.pop("id"), by, **given)
        return Response({"purged": count})

    @extend_schema(request=forms.ReplaySetResumeInput)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: int) -> Response:
        """Go on with a paused build."""
        replay_set, given = self.get_object(), checked(forms.ReplaySetResumeInput, request.data)
        starting.BuildControls(replay_set).resume(actor(request), **given)
        return _shown(replay_set)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop a build, and destroy the text that it holds."""
        starting.BuildControls(replay_set := self.get_object()).cancel(actor(request))
        return _shown(replay_set)
