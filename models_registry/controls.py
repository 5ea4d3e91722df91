"""An admin's pause, resume and cancel, for every kind of job.

Each kind subclasses `Controls` beside the code that starts it, and adds only what is its own.
When Unseat itself pauses a job, as at a spend cap, it calls `jobs` directly.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from accounts import audit
from accounts.models import User
from common import locks
from common.errors import Conflict
from models_registry import jobs
from models_registry.engine import caps
from models_registry.models import Job
from models_registry.spend_caps import check_cap


class Controls(ABC):
    audited_as: ClassVar[str]
    """How this kind's audit actions begin: `probes` for `probes.resumed`."""

    def __init__(self, subject: object) -> None:
        self.subject = subject  # what the audit log names

    @locks.administering()
    def pause(self, actor: User) -> None:
        job = self.job_to_pause_or_resume()
        if job.status == Job.Status.PAUSED:
            return
        if job.status != Job.Status.RUNNING or not jobs.pause(job, f"Paused by {actor}."):
            raise Conflict(f"It is {job.status}, so it can't be paused.")
        audit.record(actor, f"{self.audited_as}.paused", self.subject)

    @locks.administering()
    def resume(self, actor: User, **changes: Any) -> None:
        jobs.wait_for_advance(self.job().pk)
        job = self.job_to_pause_or_resume()
        details = self.apply_changes(job, changes)
        check_cap(job.spend_cap_usd, self.arm_ids(job))
        if job.status == Job.Status.PAUSED:
            caps.require_room(job)
        jobs.resume(job)
        audit.record(actor, f"{self.audited_as}.resumed", self.subject, **details)

    @locks.administering()
    def cancel(self, actor: User) -> None:
        if self.stop(actor):
            audit.record(actor, f"{self.audited_as}.cancelled", self.subject)

    # What a kind supplies or overrides. Each runs inside the transaction, and may raise `Conflict`.

    @abstractmethod
    def job(self) -> Job: ...

    def job_to_pause_or_resume(self) -> Job:
        return self.job()

    def apply_changes(self, job: Job, changes: dict[str, Any]) -> dict[str, Any]:
        """Store what was sent with a resume, and return the audit entry's details.

        For most kinds that is a new `spend_cap_usd`. Without one, the old cap stays.
        """
        if (cap := changes.get("spend_cap_usd")) is not None:
            check_cap(cap, [])
            job.spend_cap_usd = cap
            job.save(update_fields=["spend_cap_usd"])
        return {"spend_cap_usd": job.spend_cap_usd}

    def arm_ids(self, job: Job) -> Iterable[int | None]:
        """The arms that it will call. Under a cap, each needs a price."""
        return jobs.open_calls(job).values_list("arm", flat=True).distinct()

    def stop(self, actor: User) -> bool:
        """End the job for good. Returns whether that belongs in the audit log."""
        jobs.cancel(self.job())
        return True
