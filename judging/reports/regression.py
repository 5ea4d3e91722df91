"""What `unseat check` makes of a verdict: worse, no worse, or too few prompts to tell."""

from typing import Any

from common.addresses import public_url
from common.errors import Conflict
from common.phrases import lower_bound
from judging.models import Check, Status, Verdict
from judging.stats.planning import prompts_to_rule_out, smallest_drop
from judging.verdicts.serializers import VerdictSerializer

# Gates that must not pass only for lack of prompts.
QUALITY_GATES = ("failures", "acceptance", "categories")
# Where a check stands: its words on a page, and its badge's colour.
OUTCOMES = {
    "running": ("running", "running"),
    "paused": ("paused", "paused"),
    "cancelled": ("cancelled", "cancelled"),
    "passed": ("no regression", "pass"),
    "regression": ("regression", "fail"),
    "too_few_prompts": ("too few prompts", "inconclusive"),
    "no_result": ("no result", "stale"),
}


def outcome_of(check: Check) -> str:
    """What it found. That stays on the record when its verdict later goes stale."""
    row, status = check.verdict, check.evaluation.job.status
    if row.gates_that(Status.FAIL) or row.preference == Verdict.Preference.NO_CLEAR_WIN:
        return "regression"
    if status != "finished":
        return status
    if row.preference == Verdict.Preference.OPEN or not (row.observations or row.identical):
        return "no_result"
    return "too_few_prompts" if _doubt(VerdictSerializer(row).data, check.max_drop) else "passed"


def regression_report(row: Verdict, max_drop: float) -> dict[str, Any]:
    """A pass must rule out a win rate of `max_drop` under a half."""
    evaluation, verdict = row.evaluation, VerdictSerializer(row).data
    if evaluation.is_screening:
        raise Conflict("A screening asks whether a model is promising, not whether it is worse.")
    regression = verdict["decision"] == "keep"
    compared = verdict["observations"] or verdict["identical"]
    if verdict["decision"] == "stale" or not (regression or compared):
        raise Conflict(f"The check could not be made. {verdict['summary']}")
    policy = evaluation.frozen_policy
    votes_each = policy.votes_each
    prompts = verdict["overall"]["n"] if verdict["overall"] else evaluation.prompt_count
    doubt = "" if regression else _doubt(verdict, max_drop)
    needed = _prompts_needed(prompts, max_drop, votes_each) if doubt else None
    if regression:
        lines = [f"Regression. {verdict['summary']}"]
    elif doubt:
        lines = [
            f"Too few prompts to tell. {doubt}",
            f"It has {prompts:,} prompts to go by. About {needed:,} would do.",
        ]
    else:
        lines = [f"No regression. {_rate(verdict)}, which rules out a drop of {max_drop:g}."]
    warnings = [] if regression else [gate["warning"] for gate in verdict["gates"]]
    lines += [f"Note: {warning}" for warning in warnings if warning not in doubt]
    terms = {name: getattr(policy, name) for name in ("bar", "target", "alpha")}
    return {
        "regression": regression,
        "too_few_prompts": bool(doubt),
        "prompts_needed": needed,
        "smallest_drop": smallest_drop(prompts, votes_each, **terms),
        "summary": "\n".join([*lines, f"See {public_url(evaluation.get_absolute_url())}"]),
        "verdict": verdict,
    }


def _doubt(verdict: dict[str, Any], max_drop: float) -> str:
    """Why a change that shows no regression can't be passed either."""
    if (verdict["overall"] or verdict["win_rate"])["lower"] < 0.5 - max_drop - 1e-9:
        return f"{_rate(verdict)}, so a drop of {max_drop:g} is not ruled out."
    if verdict["overall"] and verdict["overall"]["upper"] < 0.5:
        return f"{_rate(verdict)}, but it loses clearly more pairs than it wins."
    return " ".join(g["warning"] for g in verdict["gates"] if g["name"] in QUALITY_GATES).strip()


def _rate(verdict: dict[str, Any]) -> str:
    rate = verdict["overall"] or verdict["win_rate"]
    said = f"The win rate is {rate['estimate']:.0%}, and at least {lower_bound(rate['lower'])}"
    if verdict["overall"] and verdict["identical"]:
        pairs = verdict["identical"] + verdict["differing"]
        said += f" (as ties, it counts the {verdict['identical']:,} identical pairs of {pairs:,})"
    return said


def _prompts_needed(prompts: int, max_drop: float, votes_each: int) -> int:
    """Enough for an unchanged arm, or else twice as many as left this one in doubt."""
    return max(prompts_to_rule_out(max_drop, votes_each), 2 * prompts)
