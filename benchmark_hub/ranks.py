"""Arms' order on a benchmark beside their order on one of the team's workloads."""

from collections import defaultdict
from dataclasses import dataclass

from benchmark_hub.scorecards import Row
from judging.reports.standings import Standing, standings
from models_registry.models import Arm
from reviews.models import Workload

TOP, STEP = 50, 44  # of the chart, in its own units


@dataclass(frozen=True)
class Line:
    row: Row
    standing: Standing
    benchmark_rank: int
    workload_rank: int
    left: int
    right: int
    disagrees: bool


@dataclass(frozen=True)
class Ranks:
    lines: list[Line]

    @property
    def height(self) -> int:
        return TOP + STEP * len(self.lines) - STEP // 2

    @property
    def disagree(self) -> bool:
        return any(line.disagrees for line in self.lines)


def side_by_side(rows: dict[Arm, Row], workload: Workload) -> Ranks | None:
    """Ranks among the arms that have both a score and a strength, if there are two or more."""
    scores = {arm.pk: row for arm, row in rows.items()}
    groups = defaultdict(list)
    for standing in standings(workload).arms:
        if standing.arm in scores:
            groups[standing.group].append(standing)
    # Strengths compare only among arms that met.
    arms = max(groups.values(), key=len, default=[])
    if len(arms) < 2:
        return None
    ranks = {
        one.arm: (
            1 + sum(scores[other.arm].standing < scores[one.arm].standing for other in arms),
            1 + sum(round(other.strength, 2) > round(one.strength, 2) for other in arms),
        )
        for one in arms
    }
    # A tie on one side takes the other side's order, so that only disagreement crosses.
    by_score = sorted(arms, key=lambda one: ranks[one.arm])
    arms.sort(key=lambda one: ranks[one.arm][::-1])
    lines = []
    for place, one in enumerate(arms):
        first, second = ranks[one.arm]
        crosses = any((first - a) * (second - b) < 0 for a, b in ranks.values())
        left, right = TOP + STEP * by_score.index(one), TOP + STEP * place
        lines.append(Line(scores[one.arm], one, first, second, left, right, crosses))
    return Ranks(lines)
