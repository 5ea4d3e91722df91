"""Prometheus metrics. They are read from the database, so any web process gives the same."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.conf import settings
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.authentication import BearerAuthentication
from config.operations import health
from models_registry import troubles
from models_registry.jobs import SENDING
from models_registry.models import Call, Job, Provider, Spend
from models_registry.spend import spent_by_all


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not _allowed(request):
        return HttpResponse(
            "Send UNSEAT_METRICS_TOKEN or an admin's token as a bearer token.\n",
            content_type="text/plain",
            status=401,
            headers={"WWW-Authenticate": "Bearer"},
        )
    return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _allowed(request: HttpRequest) -> bool:
    sent = request.headers.get("Authorization", "")
    if settings.METRICS_TOKEN and constant_time_compare(sent, f"Bearer {settings.METRICS_TOKEN}"):
        return True
    try:
        user, _ = BearerAuthentication().authenticate(Request(request)) or (request.user, None)
    except AuthenticationFailed:
        return False
    return getattr(user, "is_admin", False)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        parts = health.parts_up()
        yield _gauge("up", "1 if this part answers.", ["part"], parts.items())
        if parts["database"]:
            yield from _queues()
            yield from _totals()
            spend = spent_by_all().by_purpose.items()
            yield _gauge("spend_usd", "Spent on models that have a price.", ["purpose"], spend)


def _queues() -> Iterator[Metric]:
    open_calls = Call.objects.filter(outcome="").values_list("provider")
    queued = dict(open_calls.filter(driver=None, job__status__in=SENDING).annotate(Count("pk")))
    in_flight = dict(open_calls.exclude(driver=None).annotate(Count("pk")))
    providers = Provider.objects.all()
    failing = dict.fromkeys(troubles.by_provider(), 1)
    for name, meaning, counts in [
        ("calls_queued", "Calls waiting to be sent.", queued),
        ("calls_in_flight", "Calls waiting for a reply.", in_flight),
        ("provider_trouble", "1 while it holds calls back.", failing),
    ]:
        yield _gauge(name, meaning, ["provider"], [(p, counts.get(p.pk, 0)) for p in providers])
    jobs = dict(Job.objects.values_list("status").annotate(Count("pk")))
    rows = [(status, jobs.get(status, 0)) for status in Job.Status.values]
    yield _gauge("jobs", "Evaluations and other work.", ["status"], rows)


def _totals() -> Iterator[Metric]:
    counters = [
        ("calls", "Calls that reached an outcome.", Sum("calls")),
        ("call_errors", "Calls whose outcome was not ok.", Sum("failures")),
        ("input_tokens", "Input tokens that were not cached.", Sum("input_tokens")),
        ("output_tokens", "Output tokens, with reasoning.", Sum("output_tokens")),
    ]
    labelled = Spend.objects.values_list("arm__provider__name", "arm__name", "purpose")
    rows = list(labelled.annotate(*(amount for *_, amount in counters)))
    for column, (name, meaning, _) in enumerate(counters, start=3):
        family = CounterMetricFamily(
            f"unseat_{name}", meaning, labels=["provider", "arm", "purpose"]
        )
        yield _with_samples(family, [(*row[:3], row[column]) for row in rows])


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[Sequence[Any]]) -> Metric:
    return _with_samples(GaugeMetricFamily(f"unseat_{name}", meaning, labels=labels), rows)


def _with_samples(
    family: CounterMetricFamily | GaugeMetricFamily, rows: Iterable[Sequence[Any]]
) -> Metric:
    for *labels, value in rows:
        family.add_metric([str(label) for label in labels], float(value))
    return family
