"""A verdict's headline: the decision, the reason and the trade-off, in plain words."""

from common.phrases import counted_as, listed, lower_bound, upper_bound
from judging.models import Status, Verdict
from judging.models.gate_figures import LatencyFigures
from judging.stats.paired import proportion
from judging.verdicts import screenings
from judging.verdicts.tally import Tally
from models_registry.models import Job

Decision, Place, Preference = Verdict.Decision, Verdict.Place, Verdict.Preference

BEHIND_UNDER = 0.45  # a win rate
NOTABLE_SHARE = 0.25  # of the pairs, for identical or missing answers to change the wording
NOTABLE_COST, NOTABLE_TIME, NOTABLE_MS = 1.1, 1.2, 200
AWAITED = {
    "failures": "the rest of the answers",
    "acceptance": "the answers' scores",
    "categories": "a few more votes in some categories",
    "probes": "the failure probes",
    "latency": "the latency samples",
    "cost": "the cost comparison",
}


def headline(verdict: Verdict, counted: Tally) -> str:
    if verdict.stale_reason:
        return f"{_decision(verdict)} {verdict.stale_reason}."
    if verdict.asks_if_worse:
        answer = _whether_worse(verdict, counted)
        return f"Did it get worse? {answer} {_identical(verdict, counted)}".strip()
    if verdict.evaluation.is_run_off and verdict.decision != Decision.PENDING:
        return _run_off(verdict, counted)
    if verdict.evaluation.is_screening and verdict.decision != Decision.PENDING:
        return screenings.finding(verdict, counted)
    sentences = [_decision(verdict), _reason(verdict, counted), _identical(verdict, counted)]
    if verdict.decision == Decision.PROMOTE:
        sentences.append(_trade_off(verdict))
    return " ".join(filter(None, sentences))


def parts(verdict: Verdict) -> tuple[str, str]:
    """The stored headline, as its decision and its reasons. Names may hold full stops."""
    decision = _decision(verdict)
    if not verdict.headline.startswith(decision):
        return verdict.headline, ""
    return decision, verdict.headline.removeprefix(decision).strip()


def _whether_worse(verdict: Verdict, counted: Tally) -> str:
    if verdict.decision == Decision.PENDING:
        return f"{_why_pending(verdict)} {_undecided(verdict, counted)}."
    if not verdict.sealed or not (verdict.preferred or verdict.estimate < 0.5):
        return f"These prompts can't tell. {_undecided(verdict, counted)}."
    rate = verdict.overall or verdict.win_rate
    wins = (
        f"The new answers of {verdict.challenger} win {rate['estimate']:.0%} against its old ones"
    )
    if not verdict.preferred:
        return f"Yes. {wins}, in {counted_as(counted.pairs, 'pair')}."
    if verdict.often_left_out:  # every old answer is complete
        total = counted.left_out + counted.identical + counted.differing
        return (
            f"Perhaps. In {counted.left_out:,} of {total:,} pairs, the new answer was cut short or"
            f" failed where the old one was complete. {wins} in the others."
        )
    least = f"{wins} (at least {lower_bound(rate['lower'])})."
    return f"No. {least}" if rate["lower"] >= 0.5 else f"No, or not by much. {least}"


def _run_off(verdict: Verdict, counted: Tally) -> str:
    one, other = verdict.challenger, verdict.incumbent
    if not verdict.sealed:
        return f"The run-off ended undecided. {_undecided(verdict, counted)}."
    winner, loser = (one, other) if verdict.preferred else (other, one)
    rate = verdict.estimate if verdict.preferred else 1 - verdict.estimate
    least = verdict.lower if verdict.preferred else 1 - verdict.upper
    level = "" if least >= 0.5 else " They may be level, but it is not much worse."
    return (
        f"{winner} won the run-off against {loser} ({rate:.0%}, at least {lower_bound(least)})."
        + level
    )


def _decision(verdict: Verdict) -> str:
    new, old = verdict.challenger, verdict.incumbent
    if verdict.stale_reason:
        return f"This verdict on {new} no longer holds:"
    if verdict.promoted:
        if verdict.decision == Decision.PROMOTE:
            return f"Promoted {new}."
        return f"{new} is the default now, but this verdict no longer supports it over {old}."
    match verdict.decision:
        case Decision.PROMOTE if verdict.evaluation.is_check:
            return f"The check found no regression in {new}."
        case Decision.PROMOTE:
            return f"Promote {new}."
        case Decision.KEEP:
            return f"Keep {old}."
        case Decision.INCONCLUSIVE if verdict.is_set_aside:
            return f"{new} is set aside, not beaten: {_why_set_aside(verdict)}."
        case Decision.INCONCLUSIVE if verdict.stopped_at_vote_cap:
            cap = counted_as(verdict.evaluation.frozen_policy.vote_cap or 0, "vote")
            return f"No decision: the evaluation reached its cap of {cap}."
        case Decision.INCONCLUSIVE:
            return "No decision: the prompts ran out."
    return _why_pending(verdict)


def _why_pending(verdict: Verdict) -> str:
    new = verdict.challenger
    status = verdict.evaluation.job.status
    if verdict.awaits_admin and status != Job.Status.CANCELLED:
        return f"{new} is back in the running, and goes on once an admin resumes its evaluation."
    if status in (Job.Status.CANCELLED, Job.Status.PAUSED):
        if verdict.decided_at:
            return f"The decision on {new} is open again, but its evaluation is {status}."
        return f"{status.capitalize()} before a decision."
    if verdict.place == Place.SCREENING and verdict.undecided:
        return "No decision yet: the race starts once the judge has screened every challenger."
    if verdict.waits_its_turn and verdict.likely_vetoes:
        return (
            "No decision yet: it goes last in the race, because its first answers point to a veto"
            f" on {listed(verdict.likely_vetoes)}."
        )
    if verdict.waits_its_turn:
        return "No decision yet: it waits its turn in the race."
    return "No decision yet."


def _why_set_aside(verdict: Verdict) -> str:
    if verdict.place == Place.WITHDRAWN:
        return "an admin stopped its test"
    if verdict.place == Place.OUTRUN:
        return "another challenger passed first"
    target = verdict.evaluation.frozen_policy.target
    return f"it looks unlikely to reach a win rate of {target:.0%}"


def _reason(verdict: Verdict, counted: Tally) -> str:
    new = str(verdict.challenger)
    vetoes = [gate.veto for gate in verdict.gates_that(Status.FAIL)]
    if vetoes and verdict.preferred:
        return f"{_preferred(verdict, counted, new, bound=False)}, but {vetoes[0]}."
    if vetoes and verdict.preference == Preference.NO_CLEAR_WIN:
        return f"{_not_preferred(verdict, counted)}, and {vetoes[0]}."
    if vetoes:
        return f"{new} is ruled out: {vetoes[0]}."
    if verdict.decision == Decision.PROMOTE:
        return f"{_preferred(verdict, counted, 'it')}, and nothing vetoes it."
    if verdict.preferred:
        return f"{_preferred(verdict, counted, new)}.{_waiting(verdict)}"
    if verdict.preference == Preference.NO_CLEAR_WIN:
        return f"{_not_preferred(verdict, counted)}."
    return f"{_undecided(verdict, counted)}."


def _preferred(verdict: Verdict, counted: Tally, name: str, bound: bool = True) -> str:
    """A clause that starts a sentence. `name` is the challenger's, or "it"."""
    rate = verdict.overall or verdict.win_rate
    # Further votes in a category can be all losses, beside a win rate of 100%.
    first = f" in the first {counted.pairs:,} pairs" if counted.uncounted and not bound else ""
    over_all = " over all prompts" if verdict.overall else first
    at_least = f", at least {lower_bound(rate['lower'])}" if bound else ""
    figures = f"({rate['estimate']:.0%}{over_all}{at_least})"
    better = verdict.preference == Preference.WIN and verdict.lower >= 0.5
    if verdict.overall or counted.won_unanswered > NOTABLE_SHARE * counted.wins:  # nobody's opinion
        return f"{'It' if name == 'it' else name} {'wins' if better else 'is no worse'} {figures}"
    who = "The judge" if verdict.evaluation.frozen_policy.decided_by == "judge" else "Reviewers"
    return (
        f"{who} preferred {name} {figures}" if better else f"{who} found {name} no worse {figures}"
    )


def _not_preferred(verdict: Verdict, counted: Tally) -> str:
    new, policy = verdict.challenger, verdict.evaluation.frozen_policy
    rate = f"{verdict.estimate:.0%}"
    if counted.skipped > counted.pairs:
        return f"{new} was turned down, but on pairs that reviewers mostly skipped"
    if verdict.estimate < BEHIND_UNDER or verdict.upper <= 0.5:
        by_count = proportion(verdict.estimate * counted.pairs, counted.pairs)
        fares = "loses" if min(verdict.upper, by_count.upper) <= 0.5 else "is behind"
        return f"{new} {fares} (a win rate of {rate} in {counted_as(counted.pairs, 'pair')})"
    if (
        verdict.upper > policy.target
        and verdict.estimate > policy.bar
        and policy.decided_by == "judge"
    ):
        return f"The judge's liking for {new} can't be told from a liking for longer answers"
    needed = f"it must be clearly over {policy.bar:.0%}"
    return f"{new} is not clearly better (a win rate of {rate}; {needed})"


def _undecided(verdict: Verdict, counted: Tally) -> str:
    new, old = "It" if verdict.is_set_aside else verdict.challenger, verdict.incumbent
    if counted.pairs:
        rate = f"{verdict.estimate:.0%}"
        stands = (
            "level with" if rate == "50%" else "ahead of" if verdict.estimate > 0.5 else "behind"
        )
        bounds = f"{lower_bound(verdict.lower)} to {upper_bound(verdict.upper)}"
        doubt = f"its true win rate could be anywhere from {bounds}"
        if bounds == "0% to 100%":
            doubt = f"that is after only {counted_as(counted.pairs, 'pair')}, too few to tell"
        return f"{new} is {stands} {old} ({rate}), but {doubt}"
    if counted.uncounted:
        return (
            f"{new} has been compared with {old} on {counted_as(counted.uncounted, 'pair')},"
            " but pairs count in order, and an earlier one is still open"
        )
    if counted.skipped:
        return f"Reviewers have skipped every pair of {new} and {old} so far"
    if counted.identical and not counted.differing:
        pairs = counted_as(counted.identical, "pair")
        return f"{new} and {old} gave the same answer every time, in {pairs}"
    if verdict.preference == Preference.EXHAUSTED and not verdict.out_of_votes:
        return f"No pair of {new} and {old} could be compared"
    if verdict.evaluation.order.screened and counted.differing and verdict.guess is not None:
        return f"{new} has been compared with {old} only in the judge's screening"
    return f"{new} has not been compared with {old}"


def _waiting(verdict: Verdict) -> str:
    if verdict.awaits_admin or verdict.evaluation.job.status == Job.Status.CANCELLED:
        return ""
    if verdict.stopped_at_vote_cap:
        return " No votes were left to check that it loses no large category."
    awaited = [AWAITED[g.name] for g in verdict.gates_that(Status.PENDING)]
    return f" Waiting for {listed(awaited)}."


def _identical(verdict: Verdict, counted: Tally) -> str:
    total = counted.identical + counted.differing
    if not counted.differing or counted.identical < NOTABLE_SHARE * total:
        return ""
    evaluation = verdict.evaluation
    unit = "prompts" if evaluation.order.length == evaluation.prompt_count else "pairs"
    only = "only " if counted.differing < counted.identical else ""
    those = ", and the win rate is over those" if counted.pairs else ""
    if verdict.preferred and verdict.overall:
        those = f", of which it won {counted.wins:,} and lost {counted.losses:,}"
    return f"The answers differ on {only}{counted.differing:,} of {total:,} {unit}{those}."


def _trade_off(verdict: Verdict) -> str:
    said = []
    cost = verdict.costs.ratio.estimate if verdict.costs.ratio else None
    if cost is not None and cost >= NOTABLE_COST:
        said.append(f"costs {cost:.1f} times as much per accepted answer")
    elif cost is not None and cost <= 1 / NOTABLE_COST:
        said.append(f"costs {lower_bound(1 - cost)} less per accepted answer")
    times = verdict.figures(LatencyFigures).p95_total_ms
    if times and abs(times.challenger - times.incumbent) >= NOTABLE_MS:
        new, old = times.challenger, times.incumbent
        if max(new, old) >= NOTABLE_TIME * min(new, old):
            said.append(
                f"is {'slower' if new > old else 'faster'} (19 answers in 20 are done in"
                f" {new / 1000:.1f} s, against {old / 1000:.1f} s)"
            )
    return f"It {listed(said)}." if said else ""
