"""A user's process as one more driver, for the calls to the Python functions that it runs.

Each of its requests is one turn of `driver.py`'s loop: store the replies, and lease more calls.
A turn never waits for work, so an idle process holds none of the web server's threads.

The server remembers nothing between turns but the lease. What it must know of a call to store the
reply travels with the call, in a signed *ticket*.
"""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from models_registry import jobs
from models_registry.engine import leases, trials
from models_registry.engine.claiming import claim
from models_registry.engine.driver import NUDGE_EVERY
from models_registry.engine.preparing import prepare
from models_registry.engine.sharing import Allowances
from models_registry.engine.storing import store
from models_registry.engine.streams import REFUSED_WITHIN, LeasedCall
from models_registry.engine.versions import version_changed
from models_registry.functions import Offer
from models_registry.models import Call, Driver, Job, Provider
from models_registry.wire.application.function import TARGET, read_result
from models_registry.wire.application.inputs import input_for
from models_registry.wire.control_tokens import mentions
from models_registry.wire.types import Reply, Request

ON_A_TICKET = (
    "call_id", "job_id", "arm_id", "provider_id", "purpose", "attempts", "is_trial", "arm_is_down",
)  # fmt: skip

Result = tuple[LeasedCall, Reply, str]  # the last is a traceback


@dataclass
class Turn:
    process: str
    """Its name, which no other caller can take."""
    offers: list[Offer]
    notes: list[str] = field(default_factory=list, init=False)
    """For the person who runs it."""

    def take(
        self, replies: dict[str, str], running: list[str], *, is_last: bool = False
    ) -> list[dict[str, Any]]:
        """The calls to run next. `replies` holds results by ticket, and `running` tickets."""
        results = [self._read(ticket, result) for ticket, result in replies.items()]
        held, allowances = [self._call_of(ticket)[0] for ticket in running], Allowances()
        with transaction.atomic():
            leases.lock_engine()
            now = timezone.now()
            driver = self._lease([*held, *(call for call, *_ in results)], now)
            answered_jobs = _store(driver, results, now)
            accepted = now - timedelta(seconds=REFUSED_WITHIN)
            if under_way := [c.call_id for c in held if c.is_trial and c.sent_at < accepted]:
                trials.release(under_way)
            claims = [] if is_last else claim(driver, allowances, now, self._may_take)
            if is_last:
                driver.delete()
        calls = [call for batch in prepare(claims, allowances, now) for call in batch]
        for job_id in answered_jobs:
            jobs.nudge(job_id, after=NUDGE_EVERY if calls or held else None)
        if under_way or any(call.is_trial for call, *_ in results):
            jobs.wake_driver()  # the job's other arms were waiting for this one's first answer
        return [self._handed_out(call) for call in calls]

    def _lease(self, held: list[LeasedCall], now: datetime) -> Driver:
        """Make the lease hold just these calls.

        It may have lapsed while they ran, and the last turn's calls may never have arrived.
        """
        renewed = {"expires_at": now + leases.LEASE, "functions": list(map(asdict, self.offers))}
        driver = Driver(worker=self.process, **renewed)
        Driver.objects.bulk_create(
            [driver], update_conflicts=True, update_fields=list(renewed), unique_fields=["worker"]
        )
        ids = [call.call_id for call in held]
        leases.free_all_but(driver, ids)
        _awaited(ids).filter(driver=None).update(driver=driver)
        return driver

    def _may_take(self, provider: Provider, job_id: int) -> bool:
        if not (provider.is_function and self.offers):
            return False
        job = Job.objects.get(pk=job_id)
        code = job.code.get(str(provider.pk))
        offer = next((each for each in self.offers if each.is_open_to(job, provider)), None)
        if offer is None:
            if any(each.code == code and each.jobs is None for each in self.offers):
                self.notes.append(
                    f"Calls wait for the same code under the name {provider.base_url}. To serve"
                    " them, give that name, in the folder where it fits."
                )
            return False
        if code is None:
            job.code[str(provider.pk)] = offer.code
            job.save(update_fields=["code"])
            for arm in provider.arms.all():  # it may have been edited since their last job
                version_changed.send(Job, arm_id=arm.pk)
        elif code != offer.code:
            self.notes.append(
                f"Calls wait for {provider.base_url} as it was before an edit, and are left alone."
                " To judge today's code, start a new evaluation."
            )
        return offer.has_the_code_of(job)

    def _handed_out(self, call: LeasedCall) -> dict[str, Any]:
        code = next(offer.code for offer in self.offers if offer.provider == call.provider_id)
        facts = [code, call.sent_at.isoformat(), *(getattr(call, name) for name in ON_A_TICKET)]
        return {
            "provider": call.provider_id,
            "ticket": self._signer().sign_object(facts),
            "input": input_for(call.target, call.request),
            "timeout": call.target.timeout,
        }

    def _call_of(self, ticket: str) -> tuple[LeasedCall, str]:
        """And the code that it was given to."""
        try:
            code, sent_at, *facts = self._signer().unsign_object(ticket)
        except signing.BadSignature:
            raise ValidationError({"ticket": "It was not given to this process."}) from None
        fields = dict(zip(ON_A_TICKET, facts, strict=True))
        sent_at = datetime.fromisoformat(sent_at)
        return LeasedCall(**fields, sent_at=sent_at, target=TARGET, request=Request([])), code

    def _read(self, ticket: str, result: str) -> Result:
        call, code = self._call_of(ticket)
        reply, traceback = read_result(result, partial(_mentioned, call))
        return call, replace(reply, fingerprint=code), traceback

    def _signer(self) -> signing.Signer:
        return signing.Signer(salt=self.process)


def _awaited(call_ids: list[int]) -> QuerySet[Call]:
    return Call.objects.filter(pk__in=call_ids, outcome="", doubted_outcome="")


def _store(driver: Driver, results: list[Result], now: datetime) -> set[int]:
    """Returns the jobs that have new replies. One that is sent twice is billed only once."""
    awaited = set(_awaited([call.call_id for call, *_ in results]).values_list("pk", flat=True))
    results = [result for result in results if result[0].call_id in awaited]
    raised = [Call(pk=call.call_id, traceback=text) for call, reply, text in results if reply.fault]
    Call.objects.bulk_update(raised, ["traceback"])
    store(driver, [(call, reply) for call, reply, _ in results], now)
    return {call.job_id for call, *_ in results}


def _mentioned(call: LeasedCall) -> str:
    """Few answers need it, so the request is built again only for those."""
    request = jobs.PURPOSES[call.purpose].build([call.call_id]).get(call.call_id)
    return mentions(request.messages) if request else ""
