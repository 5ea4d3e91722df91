"""The comparison table: fewest failures first, then the highest mean score."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from django.db.models import Prefetch, prefetch_related_objects
from django.shortcuts import get_object_or_404

from models_registry.models import Arm
from models_registry.wire.types import Outcome
from reviews.acceptance.comparison.repeats import (
    MODES,
    Repeat,
    group_by,
    sample_repeats,
    score_scale,
    swing,
)
from reviews.acceptance.missing_scores import MissingScores, missing_scores
from reviews.acceptance.rules import frozen
from reviews.arm_requests import UNSUPPORTED
from reviews.models import Contest, Evaluation, Run
from reviews.models.order import stages_by_run

ERRATIC = 0.25  # of the score's scale
FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Score:
    """The mean of the scored answers, and the lowest and highest mean of one repeat alone."""

    mean: float
    lowest: float | None
    highest: float | None
    answers: int


@dataclass(frozen=True)
class Standing:
    arm: Arm
    incumbent: bool
    model_versions: list[str]
    answers: int
    failed: float | None
    """The share of its answers that failed in any way, leaving out those not sent."""
    modes: dict[str, int]
    accepted: float | None
    """None while any is unscored, since those that are known lean towards rejection."""
    unscored: int
    scoring_stopped: str
    """Why its unscored answers are not being scored, if they are not."""
    score: Score | None
    erratic_prompts: int
    failed_checks: dict[str, int]

    @property
    def rank_key(self) -> tuple[float, float]:
        unanswered = 2 if self.failed is None else self.failed
        return unanswered, -self.score.mean if self.score else float("inf")


@dataclass(frozen=True)
class Table:
    replay_set_sha256: str
    date: datetime
    prompts: int
    draws: int
    repeats: int
    scored_by: str
    out_of: float | None
    missing_scores: int
    arms: list[Standing]


def evaluation_by(pk: int) -> Evaluation:
    related = (
        "workload",
        "replay_set",
        "order",
        "job",
        "frozen_rules__rules",
        "incumbent_run__arm",
    )
    return get_object_or_404(Evaluation.objects.select_related(*related), pk=pk)


def runs_of(evaluation: Evaluation) -> list[Run]:
    with_arms = Prefetch("contests", Contest.objects.select_related("run__arm"))
    prefetch_related_objects([evaluation], with_arms)
    return evaluation.runs


def table(evaluation: Evaluation) -> Table:
    runs, rules, order = runs_of(evaluation), frozen(evaluation), evaluation.order
    order = order.at_stage(stages_by_run(evaluation)[evaluation.incumbent_run_id])
    asked = sample_repeats(evaluation, [run.pk for run in runs], with_purged=True)
    repeats = [each for each in asked if each.state]
    by_run, scale = group_by("run", repeats), score_scale(evaluation, repeats)
    unscored = {each.run for each in repeats if each.state == Outcome.OK and each.score is None}
    missing = missing_scores(evaluation) if unscored else MissingScores(0, {})
    stopped = {run: reason for run, reason in missing.reasons.items() if run in unscored}
    arms = [
        _standing(run.arm, run is runs[0], by_run[run.pk], scale, stopped.get(run.pk, ""))
        for run in runs
    ]
    return Table(
        replay_set_sha256=evaluation.replay_set.sha256,
        date=evaluation.created_at,
        prompts=len({p for start, end in order.samples for p in order.prompts[start:end]}),
        draws=order.sample,
        repeats=evaluation.frozen_policy.repeats,
        scored_by=rules.scorer or "checks",
        out_of=rules.points or None,
        missing_scores=missing.calls,
        arms=sorted(arms, key=lambda standing: standing.rank_key),
    )


def _standing(
    arm: Arm, incumbent: bool, repeats: list[Repeat], scale: float, scoring_stopped: str
) -> Standing:
    states = Counter(repeat.state for repeat in repeats)
    sent = [repeat for repeat in repeats if repeat.state != UNSUPPORTED]
    decided = [repeat.accepted for repeat in repeats if repeat.accepted is not None]
    faults = Counter(fault for repeat in repeats for fault in repeat.failed_checks)
    return Standing(
        arm=arm,
        incumbent=incumbent,
        model_versions=sorted({repeat.model_version for repeat in repeats} - {""}),
        answers=len(repeats),
        failed=fmean(repeat.state in MODES for repeat in sent) if sent else None,
        modes={mode: states[mode] for mode in MODES},
        accepted=fmean(decided) if len(decided) == len(repeats) > 0 else None,
        unscored=len(repeats) - len(decided),
        scoring_stopped=scoring_stopped,
        score=_score([repeat for repeat in repeats if repeat.score is not None]),
        erratic_prompts=sum(
            swing(own, scale) >= ERRATIC for own in group_by("prompt", repeats).values()
        ),
        failed_checks=dict(faults.most_common(FAULTS_SHOWN)),
    )


def _score(scored: list[Repeat]) -> Score | None:
    def mean(repeats: list[Repeat]) -> float:
        return fmean(repeat.score or 0 for repeat in repeats)

    if not scored:
        return None
    means = [mean(own) for own in group_by("place_in_draw", scored).values()]
    lowest, highest = (min(means), max(means)) if len(means) > 1 else (None, None)
    return Score(mean(scored), lowest, highest, len(scored))
