"""Every arm tried on a workload, ranked by Bradley–Terry strength, and which to choose."""

from dataclasses import asdict
from datetime import datetime

from pydantic import BaseModel

from judging.models import Verdict
from judging.reports.costs import ArmCost, arm_costs
from judging.stats.strengths import Ranking, rank
from judging.verdicts.figure_cache import cached_if_large, simulated
from judging.verdicts.refresh import brought_up_to_date
from judging.verdicts.scores import scored_pairs
from reviews.models import Workload

ROUNDS = 200


class Standing(BaseModel):
    arm: int
    name: str
    is_default: bool
    strength: float
    lower: float
    upper: float
    comparisons: int
    group: int
    """Arms of different groups never met, so their strengths can't be compared."""
    date: datetime
    replay_set: str
    replay_set_sha256: str
    outdated: bool
    """Whether the latest verdict that it took part in is stale."""
    simulated_votes: bool
    cost_per_accepted: float | None
    monthly_bill: float | None


class Standings(BaseModel):
    arms: list[Standing]
    groups: int
    problem: str = ""


def standings(workload: Workload) -> Standings:
    verdicts = Verdict.objects.filter(
        evaluation__workload=workload, evaluation__is_check=workload.for_checks
    ).select_related("challenger", "incumbent", "evaluation__replay_set")
    verdicts = verdicts.defer("gates", "notes", "tally", "evaluation__replay_set__report")
    by_contest = {verdict.contest_id: verdict for verdict in verdicts}
    try:
        ranking = cached_if_large("strengths", list(verdicts), lambda: _rank(by_contest))
    except ArithmeticError as error:
        return Standings(arms=[], groups=0, problem=str(error))
    if ranking is None:
        return Standings(arms=[], groups=0)
    latest = {
        arm.pk: (arm, v) for v in verdicts if v.scored_until for arm in (v.challenger, v.incumbent)
    }
    shown = {v.pk: v for v in brought_up_to_date({verdict for _, verdict in latest.values()})}
    costs = arm_costs(workload)
    arms = []
    for row in ranking.arms:
        arm, verdict = latest[row.name]
        cost = costs.get(arm.pk, ArmCost(None, None))
        fitted = asdict(row) | {"name": str(arm), "comparisons": row.votes}
        arms.append(
            Standing(
                **fitted,
                arm=arm.pk,
                is_default=arm.pk == workload.incumbent_id,
                date=verdict.decided_at or verdict.evaluation.created_at,
                replay_set=verdict.evaluation.replay_set.name,
                replay_set_sha256=verdict.evaluation.replay_set.sha256,
                outdated=bool(shown.get(verdict.pk, verdict).stale_reason),
                simulated_votes=bool(verdict.simulated_votes),
                cost_per_accepted=cost.per_accepted,
                monthly_bill=cost.monthly,
            )
        )
    return Standings(arms=arms, groups=ranking.groups)


def _rank(by_contest: dict[int, Verdict]) -> Ranking[int] | None:
    pairs = scored_pairs().filter(contest__in=by_contest).order_by("contest", "position")
    rows = pairs.values_list("challenger", "incumbent", "contest", "score", "prompt")
    # A contest that was started again has the same pairs, which count once.
    if not (by_answers := {row[:2]: row[2:] for row in rows}):
        return None
    contests, scores, prompts = zip(*by_answers.values(), strict=True)
    challengers = [by_contest[contest].challenger_id for contest in contests]
    incumbents = [by_contest[contest].incumbent_id for contest in contests]
    return simulated(rank, challengers, incumbents, scores, prompts, rounds=ROUNDS)
