from django.http import HttpResponse
from django.shortcuts import render
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, UserRequest, for_readers
from judging.latency.report import LatencyReport, chart, latency_report
from judging.verdicts.refresh import verdict_or_404


@for_readers
def page(request: UserRequest, pk: int) -> HttpResponse:
    verdict = verdict_or_404(pk)
    report = latency_report(verdict)
    measures = [
        {
            "title": title,
            "rows": [(arm, getattr(arm, kind)) for arm in report.arms],
            "chart": chart(verdict, report, kind, "p95 of each burst, ms"),
        }
        for kind, title in [("first_token", "Time to first token"), ("total", "Total time")]
    ]
    context = {"verdict": verdict, "gate": verdict.gate("latency"), "report": report}
    return render(request, "verdicts/latency.html", context | {"measures": measures})


@extend_schema(responses=LatencyReport, operation_id="verdicts_latency")
@api_view()
@permission_classes([CanRead])
def endpoint(request: Request, pk: int) -> Response:
    """Both arms' latency: quantiles with intervals, each day and burst, errors and gaps."""
    return Response(latency_report(verdict_or_404(pk)).model_dump(mode="json"))
