"""When a verdict stops being evidence."""

from judging.models import DefaultChange, Verdict
from judging.verdicts.causes import Cause
from reviews.answers import version_change


def why_stale(verdict: Verdict) -> tuple[Cause, str] | None:
    """The cause, and the reason as the end of a sentence. None while the verdict holds."""
    evaluation = verdict.evaluation
    sides = [
        (verdict.challenger, verdict.contest.run),
        (verdict.incumbent, evaluation.incumbent_run),
    ]
    for arm, run in sides:
        if change := version_change(run):
            before, now = (version or "(none stated)" for version in change)
            return Cause.NEW_VERSION, f"{arm} has changed from version {before} to {now}"
    if verdict.is_past_its_date:
        return (
            Cause.EXPIRY,
            f"its evidence is more than {evaluation.frozen_policy.valid_days:g} days old",
        )
    since = DefaultChange.objects.filter(
        workload=evaluation.workload_id, at__gte=evaluation.created_at
    )
    if other := since.exclude(verdict=verdict).order_by("pk").first():
        how = "was rolled back" if other.undoes_id else "was changed"
        return Cause.NEW_DEFAULT, f"the workload's default {how} to {other.incumbent}"
    return None
