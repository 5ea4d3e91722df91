"""Errors that no view answered: a page for people, JSON under /api/."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import DisallowedHost, ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from accounts.models import AuditEntry

LONGEST_DELETION = timedelta(minutes=2)


def refusal(
    request: HttpRequest, status: int, reason: str, template: str = "400.html"
) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status)
    # Without the request, so that showing an error needs neither a session nor the database.
    return HttpResponse(render_to_string(template, {"reason": reason}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        reason = (
            f"Unseat does not answer under this host name. Use {settings.PUBLIC_URL}, "
            "or add the name to UNSEAT_ALLOWED_HOSTS on the server."
        )
        return refusal(request, 400, reason)
    return refusal(request, 400, "The request is malformed, or has too many fields or files.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 404, "There is nothing at this address.", "404.html")


def server_error(request: HttpRequest) -> HttpResponse:
    return refusal(request, 500, "Unseat failed. The server's log has the cause.", "500.html")


class DeletedMeanwhile(MiddlewareMixin):
    """Answers 404 where an admin deleted what a request was about, after its view had found it."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        lately = timezone.now() - LONGEST_DELETION
        deletions = AuditEntry.objects.filter(action__endswith=".deleted", at__gt=lately)
        if isinstance(error, ObjectDoesNotExist) and deletions.exists():  # otherwise it is a fault
            return refusal(request, 404, "It has just been deleted.", "404.html")
        return None
