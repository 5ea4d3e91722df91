"""Which process may answer a job's calls to a Python function.

A function runs in its owner's process, which tells Unseat a digest of its code. A job takes answers
from one code only: the one that it was started with, or else the first that served it.

The digest covers the function's file and the team's modules that it imports, without comments.
After an edit, the earlier evaluation is left waiting, and a new one reuses none of its answers.
"""

from dataclasses import dataclass
from shlex import quote

from django.utils import timezone

from models_registry.models import Driver, Job, Provider
from unseat.shared.function_names import is_in_a_file


@dataclass(frozen=True)
class Offer:
    """A function that a process has loaded."""

    provider: int
    code: str
    jobs: list[int] | None = None
    """Those that the process serves. With None, any."""

    def is_open_to(self, job: Job, provider: Provider) -> bool:
        return provider.pk == self.provider and (self.jobs is None or job.pk in self.jobs)

    def has_the_code_of(self, job: Job) -> bool:
        return job.code.get(str(self.provider), self.code) == self.code


def _offers_now() -> list[Offer]:
    alive = Driver.objects.filter(functions__isnull=False, expires_at__gt=timezone.now())
    return [Offer(**each) for driver in alive for each in driver.functions or ()]


def why_unserved(job: Job, provider: Provider) -> str | None:
    """It follows "Waiting for". None unless it is a function, and no process serves the job."""
    if not provider.is_function:
        return None
    name, offers = (
        provider.base_url,
        [each for each in _offers_now() if each.is_open_to(job, provider)],
    )
    if any(offer.has_the_code_of(job) for offer in offers):
        return None
    if offers:
        return (
            f"the function {name} as it was at the start. It has been edited since, and the two"
            " are never mixed. Serve the earlier code, or start afresh."
        )
    if provider.code:
        return f"the function {name}, whose `unseat check` has stopped. Run that again."
    if is_in_a_file(name):
        return f"the function {name}, which no process is serving. Run: unseat serve {quote(name)}"
    return f"the function {name}, whose script or notebook has stopped serving it. Run that again."
