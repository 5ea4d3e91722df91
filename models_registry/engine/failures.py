"""Acting on failed attempts: slowing a provider, lowering an arm's budget or pausing a job."""

from collections import defaultdict
from datetime import datetime, timedelta

from models_registry import jobs
from models_registry.engine import throttle
from models_registry.engine.claiming import with_throttles
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.models import Arm, Call, Job, Provider, Throttle
from models_registry.wire.types import Fault, Outcome, Reply

# How long a provider may give no answer at all before its calls stop waiting for it.
LONG_WAIT = timedelta(minutes=15)
SHORT_WAIT = timedelta(seconds=30)  # for an arm that never answered, or for dispensable calls


def learn(finished: list[FinishedAttempt], now: datetime) -> None:
    by_provider = defaultdict(list)
    budget_caps, refused = {}, {}
    for call, reply in finished:
        by_provider[call.provider_id].append((call, reply))
        if reply.fault is Fault.BUDGET_TOO_HIGH and reply.budget_is_cap:
            budget_caps[call.arm_id] = reply.budget
        elif reply.fault is Fault.NEEDS_ADMIN:
            refused[call.job_id] = (call.arm_id, reply.detail)
    for provider in with_throttles(by_provider):
        _learn_about_provider(provider, by_provider[provider.pk], now)
    for arm_id, cap in budget_caps.items():
        Arm.objects.filter(pk=arm_id).update(budget_cap=cap)
    for job_id, (arm_id, detail) in refused.items():
        arm = Arm.objects.get(pk=arm_id)
        jobs.pause(Job.objects.get(pk=job_id), f"{arm.provider} refused a call to {arm}. {detail}")


def _learn_about_provider(
    provider: Provider, finished: list[FinishedAttempt], now: datetime
) -> None:
    failed = [(call, reply) for call, reply in finished if reply.fault]
    failing = {(call.job_id, call.arm_id) for call, _ in failed}
    working = {job_and_arm for job_and_arm in failing if _has_worked(*job_and_arm)}
    new_failures = sum(
        reply.fault is Fault.TRANSIENT
        and not call.attempts
        and (call.job_id, call.arm_id) in working
        for call, reply in failed
    )
    throttle.learn(provider, provider.throttle, [reply for _, reply in finished], new_failures, now)
    one_per_purpose = {(call.job_id, call.purpose): (call, reply) for call, reply in failed}
    since = provider.throttle.unanswered_since
    for call, reply in one_per_purpose.values():
        dispensable = jobs.PURPOSES[call.purpose].dispensable
        unproven = dispensable or (call.job_id, call.arm_id) not in working
        soon = unproven and reply.fault is not Fault.RATE_LIMITED
        if since and now - since > (SHORT_WAIT if soon else LONG_WAIT):
            _stop_waiting(provider, call, reply, now)


def arm_is_down(job_id: int, arm_id: int, purpose: str, now: datetime) -> bool:
    """Whether it answered lately, and all of its latest calls are now waiting for a retry.

    The provider's throttle misses this while another of its models goes on answering.
    """
    calls = Call.objects.filter(job=job_id, arm=arm_id, purpose=purpose)
    tried = calls.filter(first_attempt_failed__isnull=False)
    latest = tried.order_by("-pk")[: throttle.OUTAGE_FAILURES]
    if list(latest.values_list("outcome", flat=True)) != [""] * throttle.OUTAGE_FAILURES:
        return False
    answered = calls.filter(outcome=Outcome.OK, first_attempt_failed=False)
    return answered.filter(finished_at__gt=now - LONG_WAIT).exists()


def _has_worked(job_id: int, arm_id: int) -> bool:
    """Whether it has answered a first attempt. If it never does, its failing is no outage."""
    answered = Call.objects.filter(job=job_id, arm=arm_id, outcome=Outcome.OK)
    return answered.exclude(first_attempt_failed=True).exists()


def _stop_waiting(provider: Provider, call: LeasedCall, reply: Reply, now: datetime) -> None:
    """Give up on a provider that has not answered for too long."""
    detail = reply.detail
    if jobs.PURPOSES[call.purpose].dispensable:
        queued = Call.objects.filter(
            job=call.job_id, purpose=call.purpose, provider=provider, outcome="", driver=None
        )
        failed = None if reply.fault is Fault.RATE_LIMITED else True
        queued.update(
            outcome=Outcome.ERROR, first_attempt_failed=failed, detail=detail, finished_at=now
        )
    else:
        jobs.pause(Job.objects.get(pk=call.job_id), f"{provider} gives no answer. {detail}")
        Throttle.objects.filter(provider=provider).delete()  # so that resuming tries afresh
