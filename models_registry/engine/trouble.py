"""What failed attempts teach about a provider, an arm or a job."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import F

from models_registry import jobs
from models_registry.engine import throttle
from models_registry.engine.claiming import providers
from models_registry.engine.streams import Flight, Landing
from models_registry.models import Arm, Call, Job, Provider, Spend, Throttle
from models_registry.wire.types import Fault, Outcome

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
    good = Spend.objects.filter(job__in={f.job_id for f, _ in failed}, calls__gt=F("failures"))
    working = set(good.values_list("job", "arm")) if failed else set()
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
            _stop_waiting(provider, flight, reply.detail, now)


def _stop_waiting(provider: Provider, flight: Flight, detail: str, now: datetime) -> None:
    if jobs.PURPOSES[flight.purpose].dispensable:
        queued = Call.objects.filter(
            job=flight.job_id, purpose=flight.purpose, provider=provider, outcome="", driver=None
        )
        queued.update(outcome=Outcome.ERROR, detail=detail, finished_at=now)
    else:
        jobs.pause(Job.objects.get(pk=flight.job_id), f"{provider} gives no answer. {detail}")
        Throttle.objects.filter(provider=provider).delete()  # so that resuming tries afresh
