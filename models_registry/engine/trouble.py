"""What failed attempts teach about a provider, an arm or a job."""

from collections import defaultdict
from datetime import datetime, timedelta

from models_registry import jobs
from models_registry.engine import throttle
from models_registry.engine.claiming import providers
from models_registry.engine.streams import Flight, Landing
from models_registry.models import Arm, Call, Job, Provider, Throttle
from models_registry.wire.types import Fault, Outcome, Reply

# How long a provider may give no answer at all before its calls stop waiting for it.
LONG_WAIT = timedelta(minutes=15)
SHORT_WAIT = timedelta(seconds=30)  # for what never worked, or can be done without


def learn(landings: list[Landing], now: datetime) -> None:
    by_provider = defaultdict(list)
    caps, refused = {}, {}
    for flight, reply in landings:
        by_provider[flight.provider_id].append((flight, reply))
        if reply.fault is Fault.BUDGET_TOO_HIGH and reply.budget_is_cap:
            caps[flight.arm_id] = reply.budget
        elif reply.fault is Fault.NEEDS_ADMIN:
            refused[flight.job_id] = (flight.arm_id, reply.detail)
    for provider in providers(by_provider):
        _learn_of(provider, by_provider[provider.pk], now)
    for arm_id, cap in caps.items():
        Arm.objects.filter(pk=arm_id).update(budget_cap=cap)
    for job_id, (arm_id, detail) in refused.items():
        arm = Arm.objects.get(pk=arm_id)
        jobs.pause(Job.objects.get(pk=job_id), f"{arm.provider} refused a call to {arm}. {detail}")


def _learn_of(provider: Provider, landings: list[Landing], now: datetime) -> None:
    failed = [(flight, reply) for flight, reply in landings if reply.fault]
    working = {each for each in {(f.job_id, f.arm_id) for f, _ in failed} if _has_worked(*each)}
    lost = sum(
        reply.fault is Fault.TRANSIENT and not f.attempts and (f.job_id, f.arm_id) in working
        for f, reply in failed
    )
    throttle.learn(provider, provider.throttle, [reply for _, reply in landings], lost, now)
    since = provider.throttle.troubled_since
    for flight, reply in {(f.job_id, f.purpose): (f, r) for f, r in failed}.values():
        dispensable = jobs.PURPOSES[flight.purpose].dispensable
        unproven = dispensable or (flight.job_id, flight.arm_id) not in working
        soon = unproven and reply.fault is not Fault.RATE_LIMITED
        if since and now - since > (SHORT_WAIT if soon else LONG_WAIT):
            _stop_waiting(provider, flight, reply, now)


def arm_is_down(job_id: int, arm_id: int, purpose: str, now: datetime) -> bool:
    """Whether it answered lately, and all of its latest calls are now waiting for a retry.

    The provider's throttle misses this while another of its models goes on answering.
    """
    calls = Call.objects.filter(job=job_id, arm=arm_id, purpose=purpose)
    latest = calls.filter(first_attempt_failed__isnull=False).order_by("-pk")[: throttle.OUTAGE]
    if list(latest.values_list("outcome", flat=True)) != [""] * throttle.OUTAGE:
        return False
    answered = calls.filter(outcome=Outcome.OK, first_attempt_failed=False)
    return answered.filter(finished_at__gt=now - LONG_WAIT).exists()


def _has_worked(job_id: int, arm_id: int) -> bool:
    """At a first attempt. For an arm that only ever answers a retry, failing is no outage."""
    answered = Call.objects.filter(job=job_id, arm=arm_id, outcome=Outcome.OK)
    return answered.exclude(first_attempt_failed=True).exists()


def _stop_waiting(provider: Provider, flight: Flight, reply: Reply, now: datetime) -> None:
    detail = reply.detail
    if jobs.PURPOSES[flight.purpose].dispensable:
        queued = Call.objects.filter(
            job=flight.job_id, purpose=flight.purpose, provider=provider, outcome="", driver=None
        )
        failed = None if reply.fault is Fault.RATE_LIMITED else True
        queued.update(
            outcome=Outcome.ERROR, first_attempt_failed=failed, detail=detail, finished_at=now
        )
    else:
        jobs.pause(Job.objects.get(pk=flight.job_id), f"{provider} gives no answer. {detail}")
        Throttle.objects.filter(provider=provider).delete()  # so that resuming tries afresh
