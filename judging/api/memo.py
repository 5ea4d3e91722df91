from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import CanRead, actor
from judging.reports.memo import examples
from judging.reports.memo.document import memo_of
from judging.reports.memo.rendering import as_html, as_markdown
from judging.verdicts.refresh import verdict_or_404


class AnyAccept(DefaultContentNegotiation):
    """A caller may ask for Markdown or HTML, though a refusal is JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class Markdown(APIView):
    permission_classes = [CanRead]
    content_negotiation_class = AnyAccept

    @extend_schema(responses={(200, "text/markdown"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """One page for someone who will never open Unseat. Only an admin's has the examples."""
        text = as_markdown(memo_of(verdict_or_404(pk), actor(request)))
        return HttpResponse(text, content_type="text/markdown; charset=utf-8")


class Html(Markdown):
    @extend_schema(responses={(200, "text/html"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The memo as one printable HTML file that needs nothing else."""
        return HttpResponse(
            as_html(memo_of(verdict_or_404(pk), actor(request))),
            headers={"Content-Disposition": f'attachment; filename="verdict-{pk}.html"'},
        )


class Example(APIView):
    @extend_schema(request=None, responses={204: None})
    def put(self, request: Request, pk: int, position: int) -> Response:
        """Show the pair at this position in the memo. 409 while reviewers are voting."""
        examples.pick(verdict_or_404(pk), position, actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int, position: int) -> Response:
        """Take it out of the memo."""
        examples.drop(verdict_or_404(pk), position, actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)
