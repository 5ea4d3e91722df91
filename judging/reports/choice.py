"""Which of several challengers to take: the best, and the cheapest that is good enough."""

from dataclasses import dataclass

from common.phrases import listed, lower_bound, upper_bound
from judging.models import Status, Verdict
from judging.reports.costs import monthly_bill
from judging.stats import race
from judging.verdicts.refresh import current_verdicts
from reviews.models import Evaluation
from unseat.shared.money import dollars

Decision, Preference = Verdict.Decision, Verdict.Preference

MOST_FINALISTS = 3
NOTABLY_CHEAPER = 0.9  # as a share of the cost of the pick
NO_FINALIST = (Verdict.Place.SCREENING, Verdict.Place.UNLIKELY, Verdict.Place.WITHDRAWN)


@dataclass(frozen=True)
class Pick:
    verdict: Verdict | None
    reason: str
    """How sure it is or, with no verdict, why there is none."""

    def in_words(self, title: str) -> str:
        name = self.verdict.challenger if self.verdict else "none"
        return f"{title}: {name}{f', at {self.bill}' if self.bill else ''}. {self.reason}"

    @property
    def bill(self) -> str:
        if self.verdict is None or (new := self.verdict.costs.challenger.estimate) is None:
            return ""
        workload, old = self.verdict.evaluation.workload, self.verdict.costs.incumbent.estimate

        def shown(each: float) -> str:
            return dollars(monthly_bill(each, workload) or 1000 * each)

        unit = "a month" if workload.monthly_volume else "for 1,000 accepted answers"
        against = "" if old is None else f", against {shown(old)} for {self.verdict.incumbent}"
        return f"{shown(new)} {unit}{against}"


@dataclass(frozen=True)
class Choice:
    best: Pick
    cheapest: Pick
    level_with: Verdict | None = None
    """A winner that can't be told apart from the best."""
    run_off: Verdict | None = None
    """Of those two."""

    @property
    def lines(self) -> list[tuple[str, Pick]]:
        return [("Best", self.best), ("Cheapest that is good enough", self.cheapest)]


def choice_of(evaluation: Evaluation) -> Choice:
    return choose(list(current_verdicts(evaluation=evaluation)))


def choose(field: list[Verdict]) -> Choice:
    """Among the verdicts of one evaluation. Only those that could be promoted are picked."""
    if not field[0].evaluation.can_promote:
        nobody = Pick(None, "A check or a run-off promotes nothing.")
        return Choice(nobody, nobody)
    passed = [verdict for verdict in field if verdict.decision == Decision.PROMOTE]
    winners = [verdict for verdict in passed if verdict.preference == Preference.WIN]
    winners.sort(key=lambda verdict: (verdict.estimate, verdict.lower), reverse=True)
    cheapest = _cheapest(passed, field)
    if not winners:
        return Choice(Pick(None, _why_no_best(field)), cheapest)
    best, *others = winners
    level = next((other for other in others if other.upper >= best.lower), None)
    run_off = level and _run_off(best, level)
    if level and run_off and run_off.sealed:
        won = run_off.challenger if run_off.preferred else run_off.incumbent
        best, level = (best, level) if best.challenger == won else (level, best)
        among = run_off.headline
    elif level:
        bounds = f"from {lower_bound(level.lower)} to {upper_bound(level.upper)}"
        among = f"It can't be told apart from {level.challenger}, which also won ({bounds})."
    else:
        among = "It is clearly ahead of the other winners." if others else ""
    reason = " ".join(filter(None, [_how_sure(best), among, _lapsed(field), _untested(field)]))
    return Choice(Pick(best, reason), cheapest, level, run_off)


def finalists(field: list[Verdict]) -> list[Verdict]:
    """Of a race that the judge decided alone: those that people should look at, likeliest first."""
    evaluation = field[0].evaluation
    if not evaluation.is_race or evaluation.frozen_policy.decided_by != "judge":
        return []
    if any(v.undecided and not (v.waits_its_turn or v.awaits_admin) for v in field):
        return []
    if any(verdict.promoted for verdict in field):
        return []
    standing = [verdict for verdict in field if _could_pass(verdict)]
    rates = {v: _likely_rate(v) for v in standing if v.place not in NO_FINALIST}
    hopeful = [verdict for verdict in rates if verdict.preferred or rates[verdict] > 0.5]
    return sorted(hopeful, key=lambda v: (v.preferred, rates[v]), reverse=True)[:MOST_FINALISTS]


def _could_pass(verdict: Verdict) -> bool:
    return verdict.decision not in (Decision.KEEP, Decision.STALE) and not verdict.likely_vetoes


def _likely_rate(verdict: Verdict) -> float:
    guess = verdict.guess or race.USUAL_RATE
    return float(race.expected_rate(guess, verdict.observations, verdict.estimate)[0])


def _run_off(one: Verdict, other: Verdict) -> Verdict | None:
    arms = [one.challenger_id, other.challenger_id]
    met = current_verdicts(
        evaluation__is_run_off=True,
        evaluation__workload=one.evaluation.workload_id,
        challenger__in=arms,
        incumbent__in=arms,
    )
    standing = met.filter(stale_reason="").order_by("-pk")
    return next((verdict for verdict in standing if not verdict.abandoned), None)


def _how_sure(verdict: Verdict) -> str:
    policy, rate = verdict.evaluation.frozen_policy, verdict.overall or verdict.win_rate
    by = "by the judge alone" if policy.decided_by == "judge" else "by reviewers' votes"
    by += " (simulated)" if verdict.simulated_votes else ""
    how = "beats" if verdict.preference == Preference.WIN else "is no worse than"
    return (
        f"It {how} {verdict.incumbent} {by}, with a win rate of {rate['estimate']:.0%}; we are"
        f" {lower_bound(1 - policy.alpha)} sure of at least {lower_bound(rate['lower'])}."
    )


def _names(verdicts: list[Verdict]) -> str:
    return listed([str(verdict.challenger) for verdict in verdicts])


def _lapsed(field: list[Verdict]) -> str:
    """Those that were good enough, until something such as a rival's promotion made them stale."""
    stale = [v for v in field if v.stale_reason and v.preferred and not v.gates_that(Status.FAIL)]
    return " ".join(
        f"The result of {v.challenger} ({v.estimate:.0%}) no longer holds: {v.stale_reason}."
        for v in stale
    )


def _untested(field: list[Verdict]) -> str:
    """Those that might yet be better."""
    said = []
    if pending := [v for v in field if v.decision == Decision.PENDING and not v.abandoned]:
        said.append(f"Still undecided: {_names(pending)}.")
    unfinished = [v for v in field if v.decision == Decision.INCONCLUSIVE or v.abandoned]
    if aside := [v for v in field if v.is_set_aside and not v.gates_that(Status.FAIL)]:
        count = f"{len(aside)} challengers were" if aside[1:] else f"{_names(aside)} was"
        said.append(f"{count} set aside without a full test, which can miss a good one.")
    if undecided := [verdict for verdict in unfinished if not verdict.is_set_aside]:
        said.append(f"Left undecided: {_names(undecided)}.")
    return " ".join(said)


def _why_no_best(field: list[Verdict]) -> str:
    if promoted := [v for v in field if v.promoted and v.decision != Decision.STALE]:
        return f"{_names(promoted)} was promoted, so the others were compared with an old default."
    if all(verdict.decision == Decision.STALE for verdict in field):
        return "These verdicts no longer hold."
    pending = [v for v in field if v.decision == Decision.PENDING and not v.abandoned]
    if won := [verdict for verdict in pending if verdict.preference == Preference.WIN]:
        return f"{_names(won)} won the comparison, but some gates are still pending."
    if lapsed := _lapsed(field):
        return f"{lapsed} {_untested(field)}".strip()
    if pending:
        vetoed = any(verdict.preference == Preference.WIN for verdict in field)
        return f"No challenger has {'both won and passed its gates' if vetoed else 'won'} yet."
    return f"No challenger both won and passed its gates. {_untested(field)}".strip()


def _cheapest(passed: list[Verdict], field: list[Verdict]) -> Pick:
    policy = field[0].evaluation.frozen_policy
    if not passed:
        return Pick(None, "No challenger is known to be good enough.")
    costs = {v: usd for v in passed if (usd := v.costs.challenger.estimate) is not None}
    if passed[1:] and not costs:
        return Pick(None, f"The costs of {_names(passed)} are not known.")
    pick = min(costs, key=costs.__getitem__, default=passed[0])
    said = [_how_sure(pick) if passed[1:] or pick.preference != Preference.WIN else ""]
    said.append(_lapsed(field) or ("" if passed[1:] else "No other challenger has passed."))
    if unpriced := [verdict for verdict in passed if verdict not in costs]:
        said.append(f"The cost of {_names(unpriced)} is not known.")
    most = pick.costs.challenger.upper
    if close := [v for v in costs if v != pick and (v.costs.challenger.lower or 0) <= (most or 0)]:
        said.append(f"{_names(close)} may cost as little.")
    if cheaper := [v for v in field if v not in passed and _might_do(v, costs.get(pick))]:
        said.append(f"{_names(cheaper)} would cost less, but would have to pass first.")
        ratios = (v.costs.ratio.estimate for v in cheaper if v.costs.ratio)
        if not policy.cost_route and any(
            ratio is not None and ratio < policy.cost_route_ratio for ratio in ratios
        ):
            said.append("The cost route tests whether such a challenger is no worse.")
    return Pick(pick, " ".join(filter(None, said)))


def _might_do(verdict: Verdict, cost_of_pick: float | None) -> bool:
    cost = verdict.costs.challenger.estimate
    if cost is None or cost_of_pick is None or cost >= NOTABLY_CHEAPER * cost_of_pick:
        return False
    is_unproven = _could_pass(verdict) and verdict.place != Verdict.Place.UNLIKELY
    return is_unproven or verdict.could_take_cost_route
