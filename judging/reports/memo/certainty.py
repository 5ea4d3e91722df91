"""How far a verdict can be trusted."""

from django.utils import timezone

from common.phrases import counted_as, lower_bound, upper_bound
from judging.findings.figures import FindingsReport
from judging.models import Status, Verdict
from judging.verdicts.tally import tally


def in_short(verdict: Verdict) -> str:
    counted, rate = tally(verdict), verdict.overall or verdict.win_rate
    if not (verdict.observations or verdict.overall):
        return "No comparison has been counted, so nothing is known of which answers are better."
    said = []
    if counted.pairs:
        if counted.pairs > counted.unanswered:
            said.append(f"{_who(verdict)} compared answers without knowing whose they were.")
        said.append(
            f"In {counted_as(counted.pairs, 'comparison')}, {verdict.challenger} won"
            f" {counted.wins:,}, tied {counted.ties:,} and lost {counted.losses:,}."
        )
    ties = "a tie as half a win"
    if verdict.overall and counted.identical:
        ties += f" and {counted_as(counted.identical, 'identical pair')} as ties"
    said.append(
        f"Its win rate, with {ties}, is put at {rate['estimate']:.0%}, and could be anywhere from"
        f" {lower_bound(rate['lower'])} to {upper_bound(rate['upper'])}."
    )
    if (
        not verdict.overall
        and counted.mean is not None
        and f"{counted.mean:.0%}" != f"{rate['estimate']:.0%}"
    ):
        said.append(f"That is not the plain count, {_why_not_the_plain_count(verdict)}.")
    risk = f"{verdict.evaluation.frozen_policy.alpha * 100:g}%"
    return " ".join(
        [*said, f"The test is built so that each limit is wrong at most {risk} of the time."]
    )


def _who(verdict: Verdict) -> str:
    if verdict.evaluation.frozen_policy.decided_by == "judge":
        return "An AI judge"
    return "Simulated reviewers" if verdict.simulated_votes == verdict.human_votes else "People"


def _why_not_the_plain_count(verdict: Verdict) -> str:
    policy = verdict.evaluation.frozen_policy
    if policy.decided_by == "judge":
        return "because it takes out the judge's liking for length, and counts each prompt once"
    if policy.votes_each > 1:
        return "because each prompt counts once"
    if verdict.evaluation.judge_id:
        return "because an AI judge's scores of further prompts correct for the luck of the draw"
    return "because some comparisons stood as skipped when it was worked out"


def on_slices(findings: FindingsReport) -> list[str]:
    if not any(each.clearly_worse or each.clearly_better for each in findings.slices):
        return []
    return [
        "The groups of prompts above were picked for standing out, so their figures are likely to"
        " be a little too extreme. Up to one test in 20 shows a weak group by luck, and as many a"
        " strong one."
    ]


def doubts(verdict: Verdict) -> list[str]:
    """The verdict's own notes, but for those on its gates, which other sections have."""
    on_gates = {
        said
        for gate in verdict.gates
        for said in (
            gate.warning,
            f"Also, {gate.veto}.",
            f"{gate.name.capitalize()} gate: {gate.detail}",
        )
    }
    skipped = tuple(gate.detail for gate in verdict.gates_that(Status.SKIPPED))
    said = [note for note in verdict.notes if note not in on_gates and not note.endswith(skipped)]
    if verdict.expires_at and not verdict.stale_reason:
        until = timezone.localdate(verdict.expires_at)
        said.append(f"It holds until {until.day} {until:%B %Y}, unless either model changes first.")
    return said
