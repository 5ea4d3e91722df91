from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import UserRequest, for_readers
from judging.reports.latency import chart, latency_report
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
