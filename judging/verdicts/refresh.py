"""Bringing a verdict up to date with its evidence. Nothing else writes a decision."""

from datetime import timedelta
from typing import Literal

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from judging.expiry.staleness import why_stale
from judging.gates import panel
from judging.gates.gate import Status
from judging.judge.health import stop_broken_judge
from judging.models import NewScore, Verdict
from judging.signals import decision_changed
from judging.verdicts import evidence, wording
from models_registry import jobs
from reviews.models import Contest
from reviews.reviewing.models import Vote

Decision, Preference = Verdict.Decision, Verdict.Preference


def verdicts() -> QuerySet[Verdict]:
    """Verdicts with all that `refresh` and the gates read."""
    return Verdict.objects.select_related(
        "contest__run",
        "evaluation__job",
        "evaluation__workload",
        "evaluation__incumbent_run",
        "evaluation__order",
        "challenger__provider",
        "incumbent__provider",
    ).defer(*(f"evaluation__order__{array}" for array in ("prompts", "repeats", "blocks")))


def lock(found: QuerySet[Verdict]) -> None:
    """Lock these verdicts, in the one order that everyone uses."""
    list(found.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk"))


@transaction.atomic
def refresh(
    verdict_id: int, *, gates: Literal["all", "unfinished", "none"] = "all", reopen: bool = False
) -> Verdict:
    """Recompute the verdict. A sealed preference stands unless `reopen` says otherwise."""
    lock(Verdict.objects.filter(pk=verdict_id))  # first, so that the joined rows are fresh too
    verdict = verdicts().get(pk=verdict_id)
    before = verdict.decision
    route_was_open = verdict.cost_route_open
    if gates != "none" and not verdict.stale_reason:
        verdict.gates = panel.assess(verdict, afresh=gates == "all")
        verdict.cost_route_open = panel.cost_route_open(verdict)
    route_changed = verdict.cost_route_open != route_was_open
    NewScore.objects.filter(contest=verdict.contest_id).delete()
    seen = evidence.gather(verdict)
    verdict.reached = seen.reached
    if reopen or not verdict.sealed or (route_changed and verdict.preference != Preference.WIN):
        _weigh_preference(verdict, seen)
    _count_votes(verdict)
    verdict.stale_reason = verdict.stale_reason or why_stale(verdict)
    verdict.decision = decision(verdict)
    # Only people or a price bring a challenger back. After a price, an admin is asked first.
    held = (verdict.held or before == Decision.KEEP) and not reopen
    verdict.held = held and verdict.decision == Decision.PENDING
    if verdict.decided_at is None and verdict.decision != Decision.PENDING:
        verdict.decided_at = timezone.now()
        verdict.expires_at = verdict.decided_at + timedelta(verdict.evaluation.rules.valid_days)
    verdict.headline, verdict.notes = wording.headline(verdict), wording.notes(verdict)
    verdict.save()
    _open_or_close_review(verdict)
    if verdict.decision != before:
        decision_changed.send(Verdict, verdict=verdict, before=before, by_hand=reopen)
        jobs.nudge(verdict.evaluation.job_id)
    return verdict


def decision(verdict: Verdict) -> str:
    statuses = {gate["status"] for gate in verdict.gates}
    if verdict.stale_reason:
        return Decision.STALE
    if Status.FAIL in statuses or verdict.preference == Preference.NO_CLEAR_WIN:
        return Decision.KEEP
    if verdict.preferred and Status.PENDING not in statuses:
        return Decision.PROMOTE
    if verdict.preference == Preference.EXHAUSTED:
        return Decision.INCONCLUSIVE
    return Decision.PENDING


def _weigh_preference(verdict: Verdict, seen: evidence.Evidence) -> None:
    result = evidence.decide(verdict, seen)
    verdict.preference = result.preference
    if stop_broken_judge(verdict.evaluation, deciding=result.preference != Preference.OPEN):
        verdict.preference = Preference.OPEN
    verdict.estimate, verdict.lower, verdict.upper = result.estimate, result.lower, result.upper
    verdict.observations, verdict.check_at = result.votes, evidence.next_check(verdict, seen) or 0
    verdict.last_position = seen.ends[result.votes - 1] if result.votes else -1


def _count_votes(verdict: Verdict) -> None:
    counts = (
        Vote.objects.first_votes()
        .filter(pair__contest=verdict.contest_id)
        .aggregate(all=Count("pk"), simulated=Count("pk", filter=Q(reviewer__simulated=True)))
    )
    verdict.human_votes, verdict.simulated_votes = counts["all"], counts["simulated"]


def _open_or_close_review(verdict: Verdict) -> None:
    by_people = verdict.evaluation.rules.decided_by == "humans"
    reviewing = by_people and verdict.undecided and not verdict.held
    if verdict.contest.reviewing != reviewing:
        verdict.contest.reviewing = reviewing
        Contest.objects.filter(pk=verdict.contest_id).update(reviewing=reviewing)
        jobs.nudge(verdict.evaluation.job_id)


def catch_up() -> None:
    """Refresh the verdicts that have passed their date, or lack their latest votes."""
    behind = Q(contest__in=NewScore.objects.values("contest"))
    due = Verdict.objects.filter(behind | Q(stale_reason="", expires_at__lte=timezone.now()))
    for verdict_id in due.values_list("pk", flat=True):
        refresh(verdict_id, gates="none")


def current_verdicts() -> QuerySet[Verdict]:
    """Verdicts to show."""
    catch_up()
    return verdicts()


def verdict_or_404(pk: int) -> Verdict:
    return get_object_or_404(current_verdicts(), pk=pk)
