"""A verdict in plain words: one sentence, then whatever qualifies it."""

from collections.abc import Iterator

from judging.explain.outlook import prompts_to_settle
from judging.explain.scores import mean_lengths
from judging.gates.gate import Status
from judging.models import Verdict
from models_registry.models import Job
from reviews.checks.acceptance import is_unconditional
from reviews.models import Pair
from reviews.replay_sets.purging import purged_count

Decision, Preference = Verdict.Decision, Verdict.Preference

USUAL_REPEATS = 3
WORDY = 1.75  # a ratio of lengths that rounds to twice


def headline(verdict: Verdict) -> str:
    new, old = verdict.challenger, verdict.incumbent
    match verdict.decision:
        case Decision.STALE:
            return f"This verdict on {new} no longer holds: {verdict.stale_reason}."
        case Decision.PROMOTE:
            return f"Promote {new}: it {_standing(verdict)}, and no gate vetoes it."
        case Decision.KEEP if failed := _gates(verdict, Status.FAIL):
            return f"Keep {old}: {new} is vetoed by {_the_gates(failed)}."
        case Decision.KEEP:
            return f"Keep {old}: {new} {_standing(verdict)}."
        case Decision.INCONCLUSIVE:
            return f"The prompts ran out before a decision: {new} {_standing(verdict)}."
    return _pending_headline(verdict)


def _pending_headline(verdict: Verdict) -> str:
    new, old = verdict.challenger, verdict.incumbent
    if verdict.evaluation.job.status == Job.Status.CANCELLED:
        return f"Cancelled before a decision on {new}."
    if verdict.held:
        return f"At the new prices {new} is back in, once an admin resumes its evaluation."
    if verdict.preferred:
        waiting = _the_gates(_gates(verdict, Status.PENDING))
        return f"{new} {_standing(verdict)}; waiting for {waiting}."
    if not verdict.observations:
        return f"No decision yet: {new} has not been compared with {old}."
    if (verdict.lower, verdict.upper) == (0, 1):
        return f"No decision yet: it is too early to tell whether {new} beats {old}."
    return f"No decision yet: {new} {_standing(verdict)}."


def _standing(verdict: Verdict) -> str:
    rate, lower, upper = f"{verdict.estimate:.0%}", f"{verdict.lower:.1%}", f"{verdict.upper:.1%}"
    match verdict.preference:
        case Preference.WIN if verdict.evaluation.rules.bar < 0.5:
            return f"is no worse ({rate}, at least {lower})"
        case Preference.NO_CLEAR_WIN if verdict.upper <= 0.5:
            return f"is worse ({rate}, at most {upper})"
        case Preference.WIN:
            return f"wins clearly ({rate}, at least {lower})"
        case Preference.NO_WORSE:
            return f"is no worse ({rate}, at least {lower}) and cheaper"
        case Preference.NO_CLEAR_WIN:
            return f"does not win clearly ({rate}, at most {upper})"
    if not verdict.observations:
        return "has no pair that could be compared"
    rules = verdict.evaluation.rules
    ahead = verdict.estimate > (rules.bar + rules.target) / 2
    lean = "leans towards a win" if ahead else "leans towards falling short"
    return f"{lean} ({rate}, between {lower} and {upper})"


def _gates(verdict: Verdict, status: Status) -> list[str]:
    return [gate["name"] for gate in verdict.gates if gate["status"] == status]


def _the_gates(names: list[str]) -> str:
    *first, last = names
    return f"the {', '.join(first)} and {last} gates" if first else f"the {last} gate"


def notes(verdict: Verdict) -> list[str]:
    return [*_gate_notes(verdict), *_evidence_notes(verdict), *_method_notes(verdict)]


def _gate_notes(verdict: Verdict) -> Iterator[str]:
    waiting = verdict.preferred and verdict.decision == Decision.PENDING
    telling = [Status.FAIL, Status.PENDING] if waiting else [Status.FAIL]
    for gate in verdict.gates:
        if gate["status"] in telling or gate["waived"]:
            yield f"{gate['name'].capitalize()} gate: {gate['detail']}"


def _evidence_notes(verdict: Verdict) -> Iterator[str]:
    if verdict.decision == Decision.INCONCLUSIVE and verdict.observations:
        more = max(prompts_to_settle(verdict) or 0, 10)
        yield f"About {more:,} more prompts would probably settle it."
    if (lengths := mean_lengths(verdict)) and (ratio := lengths[0] / lengths[1]) >= WORDY:
        yield f"Its answers are {ratio:.1f} times the length of the incumbent's."
    counted = Pair.objects.filter(contest=verdict.contest_id, position__lte=verdict.last_position)
    if skipped := counted.filter(skipped=True, human_score=None).count():
        yield f"Pairs that every reviewer skipped, counted as ties: {skipped:,}."
    if purged := purged_count(verdict.evaluation):
        yield f"Prompts since purged for holding private data: {purged:,}."
    if verdict.simulated_votes:
        yield f"{verdict.simulated_votes:,} of its {verdict.human_votes:,} votes are simulated."


def _method_notes(verdict: Verdict) -> Iterator[str]:
    evaluation, rules = verdict.evaluation, verdict.evaluation.rules
    if rules.decided_by == "judge":
        yield f"The judge, {evaluation.judge}, decides alone, with no human vote."
    if rules.repeats < USUAL_REPEATS:
        repeats = "1 repeat" if rules.repeats == 1 else f"{rules.repeats} repeats"
        yield f"It rests on {repeats} of each prompt, not the usual {USUAL_REPEATS}."
    if "ratio" in verdict.costs and is_unconditional(evaluation):
        yield "With no check and no rubric, every complete answer counted as accepted."
