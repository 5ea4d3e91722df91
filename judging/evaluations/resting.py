"""When an evaluation that only waits for people, or for the clock, next needs a look."""

from datetime import datetime, timedelta

from django.utils import timezone

from judging.gates import growth
from judging.latency import bursts
from judging.models import Status, Verdict
from models_registry import jobs
from reviews.acceptance.missing_scores import is_getting_missing_scores
from reviews.acceptance.scoring import endpoint
from reviews.models import Evaluation

# Whatever changes an evaluation nudges it. This is for what may have been overlooked.
LONGEST_REST = timedelta(minutes=10)


def rests_until(evaluation: Evaluation, verdicts: list[Verdict]) -> datetime | None:
    """For one that has all its answers. None while it waits for calls, its own or another job's."""
    rules = evaluation.frozen_rules.rules
    live = [verdict for verdict in verdicts if not verdict.eliminated]
    unscored = is_getting_missing_scores(evaluation) or any(
        growth.awaits_scores(verdict) for verdict in live
    )
    if (
        (unscored and not rules.endpoint_url)
        or any(verdict.preferred and _is_pending(verdict, "probes") for verdict in live)
        or jobs.open_calls(evaluation.job).exists()
    ):
        return None
    moments = [timezone.now() + LONGEST_REST]
    if unscored:
        moments.append(endpoint.next_look(rules))
    if evaluation.frozen_policy.latency_days and any(map(bursts.wants_samples, live)):
        moments.append(bursts.next_look(evaluation))
    return min(moments)


def _is_pending(verdict: Verdict, name: str) -> bool:
    return any(gate.name == name for gate in verdict.gates_that(Status.PENDING))
