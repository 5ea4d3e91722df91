"""Removing the demo, on the home page and over REST."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import UserRequest, actor, for_admins
from common.inputs import reporting_refusals
from config.demo import removing


class DemoRemovedSerializer(serializers.Serializer):
    kept = serializers.ListField(
        child=serializers.CharField(), help_text="What stays, because your own work uses it."
    )
    message = serializers.CharField()


def _said(kept: list[str]) -> str:
    stays = f" Your own work uses these, so they stay: {', '.join(kept)}." if kept else ""
    return f"The demo is removed.{stays}"


class Demo(views.APIView):
    @extend_schema(responses={200: DemoRemovedSerializer})
    def delete(self, request: Request) -> Response:
        """Remove the demo's workloads, prompts, models and reviewers."""
        kept = removing.remove(actor(request))
        return Response({"kept": kept, "message": _said(kept)})


@for_admins
@require_POST
def remove(request: UserRequest) -> HttpResponse:
    with reporting_refusals(request):
        messages.success(request, _said(removing.remove(request.user)))
    return redirect("home")


pages = [path("demo/remove/", remove, name="demo_remove")]
api = [path("demo/", Demo.as_view())]
