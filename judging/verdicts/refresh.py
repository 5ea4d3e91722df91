"""Bringing a verdict up to date with its evidence. Nothing else writes a decision."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from judging.gates import categories, panel
from judging.judge.health import stop_broken_judge
from judging.models import RefreshRequest, Status, Verdict
from judging.signals import decision_changed
from judging.verdicts import evidence, notes, skips, wording
from judging.verdicts.causes import BY_PEOPLE, REOPENING, THOROUGH, Cause
from judging.verdicts.staleness import why_stale
from judging.verdicts.tally import Tally, tally
from models_registry import jobs
from models_registry.models import Arm
from reviews.models import Contest, Vote
from reviews.purging import purged_count

Decision, Preference = Verdict.Decision, Verdict.Preference
READ_PROMPTS = {"failures", "acceptance"}  # the gates that leave purged prompts out


def with_order(found: QuerySet[Verdict]) -> QuerySet[Verdict]:
    """With all that it takes to read their evidence, which excludes the order's long arrays."""
    arrays = (f"evaluation__order__{array}" for array in ("prompts", "repeats", "blocks"))
    return found.select_related("evaluation__order").defer(*arrays)


def verdicts() -> QuerySet[Verdict]:
    """Verdicts with all that `refresh` and the gates read."""
    joined = Verdict.objects.select_related(
        "contest__run", "evaluation__job", "evaluation__workload", "evaluation__incumbent_run"
    )
    # As four more joins, the arms would take PostgreSQL longer to plan than to fetch apart.
    arms = Arm.objects.select_related("provider")
    sides = [Prefetch(side, arms) for side in ("challenger", "incumbent")]
    return with_order(joined).prefetch_related(*sides)


def lock(found: QuerySet[Verdict]) -> None:
    """Lock these verdicts, in the one order that everyone uses."""
    list(found.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk"))


@transaction.atomic
def refresh(verdict_id: int, cause: Cause) -> Verdict:
    """Recompute the verdict. A sealed preference stands, unless people have reopened it."""
    lock(Verdict.objects.filter(pk=verdict_id))  # first, so that the joined rows are fresh too
    verdict = verdicts().get(pk=verdict_id)
    before, route_was_open = verdict.decision, verdict.cost_route_open
    if not verdict.stale_reason:
        panel.assess(verdict, _gates_due(verdict, cause))
        verdict.cost_route_open = panel.cost_route_open(verdict)
    new_votes, _ = RefreshRequest.objects.filter(contest=verdict.contest_id).delete()
    seen = evidence.read(verdict)
    verdict.scored_until = seen.scored_until
    route_changed = verdict.cost_route_open != route_was_open
    reopened = cause in REOPENING or (route_changed and verdict.preference != Preference.WIN)
    if reopened or not verdict.sealed:
        preference_before = verdict.preference
        _weigh_preference(verdict, seen)
        if cause == Cause.MEASUREMENTS and new_votes and verdict.preference != preference_before:
            cause = Cause.VOTE  # the worker read the deciding vote before its own request did
    _count_votes(verdict)
    if not verdict.stale_reason:
        panel.assess(verdict, {categories.NAME})  # it follows the votes and the preference
        cause, verdict.stale_reason = why_stale(verdict) or (cause, "")
    _decide(verdict, cause)
    counted = tally(verdict)
    verdict.identical, verdict.differing = counted.identical, counted.differing
    verdict.headline = wording.headline(verdict, counted)
    verdict.notes = notes.notes(verdict, counted)
    verdict.save()
    _open_or_close_review(verdict, counted)
    skips.pause_or_resume(verdict, counted)
    if verdict.decision != before:
        decision_changed.send(Verdict, verdict=verdict, before=before, cause=cause)
        if verdict.decision == Decision.PENDING:
            jobs.reopen(verdict.evaluation.job)
        jobs.nudge(verdict.evaluation.job_id)
    return verdict


def _gates_due(verdict: Verdict, cause: Cause) -> set[str]:
    """Of those that rest on answers and measurements."""
    due = {name for name in panel.GATES if cause in THOROUGH or verdict.gate(name) is None}
    if cause == Cause.MEASUREMENTS:
        due |= panel.unfinished(verdict)
    if cause == Cause.PRICE:
        due.add("cost")
    settled = set(filter(verdict.gate, due & READ_PROMPTS)) - panel.unfinished(verdict)
    if settled and cause != Cause.PROMPTS_ADDED and purged_count(verdict.evaluation):
        due -= settled  # or a purge could lift a veto
    return due - {categories.NAME}


def decision(verdict: Verdict) -> str:
    statuses = {gate.status for gate in verdict.gates}
    if verdict.stale_reason:
        return Decision.STALE
    if Status.FAIL in statuses or verdict.preference == Preference.NO_CLEAR_WIN:
        return Decision.KEEP
    if verdict.preferred and Status.PENDING not in statuses:
        return Decision.PROMOTE
    if verdict.preference == Preference.EXHAUSTED:
        return Decision.INCONCLUSIVE
    return Decision.PENDING


def _decide(verdict: Verdict, cause: Cause) -> None:
    was_turned_down = verdict.decision == Decision.KEEP and cause not in BY_PEOPLE
    verdict.decision = decision(verdict)
    # A challenger that comes back by itself, as after a price cut, waits for an admin.
    awaits_admin = was_turned_down or (verdict.awaits_admin and cause not in REOPENING)
    can_go_on = verdict.decision == Decision.PENDING and not verdict.abandoned
    verdict.awaits_admin = awaits_admin and can_go_on
    if verdict.decided_at is None and verdict.decision != Decision.PENDING:
        verdict.decided_at = timezone.now()
        last_day = verdict.decided_at + timedelta(verdict.evaluation.frozen_policy.valid_days)
        verdict.expires_at = min(last_day, verdict.expires_at or last_day)


def _weigh_preference(verdict: Verdict, seen: evidence.Evidence) -> None:
    result, overall = evidence.decide(verdict, seen)
    verdict.preference, verdict.overall = result.preference, overall and asdict(overall)
    if stop_broken_judge(verdict.evaluation, deciding=result.preference != Preference.OPEN):
        verdict.preference, verdict.overall = Preference.OPEN, None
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


def _open_or_close_review(verdict: Verdict, counted: Tally) -> None:
    contest = verdict.contest
    asks_people = (
        verdict.evaluation.frozen_policy.decided_by == "humans" and not verdict.awaits_admin
    )
    # Someone else may yet vote on the skipped pairs, and so decide it.
    could_settle = verdict.decision == Decision.INCONCLUSIVE and counted.skipped > 0
    reviewing = asks_people and (verdict.undecided or could_settle)
    category_pairs = categories.wanted_pairs(verdict) if asks_people else []
    if (contest.reviewing, contest.category_pairs) != (reviewing, category_pairs):
        contest.reviewing, contest.category_pairs = reviewing, category_pairs
        Contest.objects.filter(pk=contest.pk).update(
            reviewing=reviewing, category_pairs=category_pairs
        )
        jobs.nudge(verdict.evaluation.job_id)


def catch_up(**only: Any) -> None:
    """Refresh those of these verdicts that have passed their date, or lack their latest votes."""
    behind = Q(contest__in=RefreshRequest.objects.values("contest"))
    expired = Q(stale_reason="", expires_at__lte=timezone.now())
    for verdict_id in Verdict.objects.filter(behind | expired, **only).values_list("pk", flat=True):
        refresh(verdict_id, Cause.VOTE)


def current_verdicts(**only: Any) -> QuerySet[Verdict]:
    """The verdicts that match, brought up to date to be shown. No other is written."""
    catch_up(**only)
    return verdicts().filter(**only)


def verdict_or_404(pk: int) -> Verdict:
    return get_object_or_404(current_verdicts(pk=pk))
