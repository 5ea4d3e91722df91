"""What to tell an admin about calls that are held back, or not sent as their arm is set up."""

from django.db.models import Exists, OuterRef

from models_registry.jobs import SENDING
from models_registry.models import Call, Job, Lane, Throttle

HAS_OPEN_CALLS = Exists(Call.objects.filter(job=OuterRef("job"), arm=OuterRef("arm"), outcome=""))


def warnings(job: Job) -> list[str]:
    """Budgets that had to be lowered, and arms whose calls were given up."""
    found = []
    for lane in job.lanes.annotate(is_waiting=HAS_OPEN_CALLS).select_related("arm").order_by("pk"):
        if lane.lowest_budget:
            found.append(
                f"The completion budget of {lane.arm} was lowered from {lane.arm.max_tokens:,}"
                f" tokens, to {lane.lowest_budget:,} at the least. {lane.budget_reason}"
            )
        if lane.is_down and not lane.is_waiting:
            found.append(f"{lane.arm} gave no answer when it was last called. {lane.last_error}")
    return found


def by_provider() -> dict[int, str]:
    """The last error of each provider that holds calls back, by its id."""
    failing = Lane.objects.exclude(last_error="").filter(HAS_OPEN_CALLS, job__status__in=SENDING)
    return {
        **dict(Throttle.objects.exclude(last_error="").values_list("provider", "last_error")),
        **dict(failing.values_list("arm__provider", "last_error")),
    }
