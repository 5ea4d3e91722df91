"""A workload's current default, for the application or gateway that calls it."""

import json
from hashlib import sha256

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.cache import get_conditional_response
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import CanRead
from judging.reports.defaults import DefaultSerializer, describe
from reviews.models import Workload


class Default(APIView):
    permission_classes = [CanRead]

    @extend_schema(
        parameters=[OpenApiParameter("If-None-Match", location=OpenApiParameter.HEADER)],
        responses={200: DefaultSerializer, 304: None},
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """The provider, model and settings to call. With its ETag, 304 until they change."""
        workloads = Workload.objects.select_related("incumbent__provider").only("incumbent")
        default = describe(get_object_or_404(workloads, pk=pk).incumbent)
        etag = f'"{sha256(json.dumps(default).encode()).hexdigest()[:32]}"'
        response = Response(default, headers={"ETag": etag, "Cache-Control": "private, no-cache"})
        return get_conditional_response(request, etag=etag, response=response) or response
