"""Making leased calls ready to send: building their requests, within their job's spend cap.

Requests are built outside the engine's lock, so a slow builder holds up no other worker.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from django.db import InterfaceError, OperationalError, transaction

from models_registry import jobs
from models_registry.engine import caps, leases, throttle
from models_registry.engine.claiming import Claim
from models_registry.engine.sharing import Allowances
from models_registry.engine.streams import LeasedCall
from models_registry.models import Arm, Call, Job
from models_registry.wire.types import Request, Target

logger = logging.getLogger(__name__)


def prepare(
    claims: list[Claim], allowances: Allowances, now: datetime
) -> Iterator[list[LeasedCall]]:
    """Yields each job's calls as soon as they can go. Those that can't are freed again."""
    by_job = defaultdict(list)
    for claim in sorted(claims):  # by priority, so that under a cap no arm runs ahead of the others
        by_job[claim.job_id].append(claim)
    arms = Arm.objects.filter(pk__in={claim.arm_id for claim in claims})
    targets = {arm.pk: arm.target() for arm in arms.select_related("provider")}
    for job_id, claimed in by_job.items():
        started = time.monotonic()
        requests = _build_requests(job_id, claimed)
        allowances.note_built(job_id, len(claimed), time.monotonic() - started)
        calls = [
            _with_request(claim, targets[claim.arm_id], requests[claim.id], now)
            for claim in claimed
            if claim.id in requests
        ]
        if claimed[0].is_capped or len(calls) < len(claimed):
            with transaction.atomic():
                leases.lock_engine()
                if claimed[0].is_capped:
                    calls = caps.within_caps(Job.objects.get(pk=job_id), calls)
                sent = {call.call_id for call in calls}
                if unsent := [claim for claim in claimed if claim.id not in sent]:
                    _give_back(unsent, now)
                    allowances.hold_back(job_id)
        yield calls


def _build_requests(job_id: int, claims: list[Claim]) -> dict[int, Request]:
    by_purpose = defaultdict(list)
    for claim in claims:
        by_purpose[claim.purpose].append(claim.id)
    requests: dict[int, Request] = {}
    for purpose, call_ids in by_purpose.items():
        try:
            requests |= jobs.PURPOSES[purpose].build(call_ids)
        except (OperationalError, InterfaceError):
            raise  # the database is away, which is no fault of the job's
        except Exception:  # one job's fault must not stop the calls of all the others
            logger.exception("Could not build %s requests for job %s", purpose, job_id)
            reason = "Its requests could not be built; the worker's log says why."
            jobs.pause(Job.objects.get(pk=job_id), reason)
            return {}
    if orphans := {claim.id for claim in claims} - set(requests):
        jobs.park(Call.objects.filter(pk__in=orphans))
    return requests


def _with_request(claim: Claim, target: Target, request: Request, now: datetime) -> LeasedCall:
    return LeasedCall(
        call_id=claim.id,
        job_id=claim.job_id,
        arm_id=claim.arm_id,
        provider_id=claim.provider.pk,
        purpose=claim.purpose,
        attempts=claim.attempts,
        rate_limits=claim.rate_limits,
        target=replace(target, max_tokens=claim.budget) if claim.budget else target,
        request=request,
        sent_at=now,
        provider_is_slowed=claim.provider.throttle.lowered_concurrency is not None,
        is_trial=claim.is_trial,
        arm_is_down=claim.arm_is_down,
        timed_out_after=claim.timed_out_after,
        cut_at=claim.cut_at,
    )


def _give_back(unsent: list[Claim], now: datetime) -> None:
    """Free these calls, and their share of each provider's requests a minute."""
    Call.objects.filter(pk__in=[claim.id for claim in unsent]).update(driver=None)
    counts = Counter(claim.provider.pk for claim in unsent if claim.provider.requests_per_minute)
    for provider in throttle.with_throttles(counts):
        throttle.note_sent(provider, now, -counts[provider.pk])
