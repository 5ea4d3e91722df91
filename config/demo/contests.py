"""The demo: one verdict of each kind, a race, and a contest that the newcomer's own votes decide.

It goes through the real services and engine, and each step picks up where a stopped one left off.
"""

import time
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Q

from accounts import audit
from accounts.models import User
from config.demo.removing import SEEDED, SET_NAME, is_present
from config.demo.reviewers import review
from config.demo.scores import start_scoring
from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from judging.findings.themes import searching
from judging.models import Verdict
from judging.reports.grid.filters import pairs_of
from judging.reports.memo import examples
from judging.trials import services as trials
from judging.trials.planning import Wanted
from judging.verdicts.promotion import promote
from models_registry import arms, jobs, prices, specs
from models_registry.engine import driver
from models_registry.models import Arm
from models_registry.naming import free_name
from models_registry.tasks import advance_job
from models_registry.wire.simulated.material import questions
from replay_sets.items import Item
from replay_sets.models import ReplaySet
from replay_sets.services import create_set
from reviews.models import Evaluation, Pair, Workload
from reviews.workloads import save_workload
from unseat.shared import policy_presets

GUIDELINES = "Prefer the answer that is **correct**, then the one that does all that was asked."
TEAMS = {"coding": "engineering", "reasoning": "engineering"}  # by category
HEAD_START = 8  # simulated votes in the open contest
VOTES_AT_A_TIME = 12
TRIAL_PAIRS = 40
STEP_SECONDS = 120  # the longest that one step of seeding may take

# USD per million tokens, for input and output.
PRICES = {
    "steady": (2.5, 10),
    "strong": (1.25, 6),
    "strong-2": (1.5, 6),
    "strong-3": (1, 5),
    "strong-4": (2, 7),
    "steady-2": (0.5, 2),
    "close": (2, 8),
    "close-2": (1, 4),
    "slow": (1, 5),
    "weak-2": (0.1, 0.4),
    "weak": (0.15, 0.6),
    "flaky": (0.8, 4),
    "patchy": (0.5, 2),
    "judge": (1, 4),
}


def seed(admin: User) -> None:
    if is_present():
        return
    demo = Demo(admin)

    # The judge alone finds two winners. Promoting one leaves the other's verdict stale.
    judged = demo.evaluate("Email drafts (demo)", ["strong", "strong-2"], decided_by="judge")
    reviewed = demo.evaluate("Help desk (demo)", ["weak", "flaky", "close"], race=False)
    raced = demo.evaluate(
        "Product questions (demo)", ["weak-2", "slow", "strong-4", "close-2", "steady-2"]
    )
    _work(judged, until=_decided)
    if not judged.workload.default_changes.exists():
        promote(judged.verdicts.earliest("pk"), admin)

    for evaluation in (reviewed, raced):
        _work(evaluation, until=_reviewed_to_its_end)

    # Its win rate settles nothing. Its findings show why: it loses one team's prompts.
    patchy = demo.evaluate("Company chat (demo)", ["patchy"], decided_by="judge", stop_early=False)
    _work(patchy, until=lambda each: _is_idle(each) and _decided(each))
    if not (verdict := patchy.verdicts.get()).theme_searches.exists():
        searching.start(verdict, admin, demo.arms["judge"])
    for shown in (verdict, *raced.verdicts.filter(decision=Verdict.Decision.PROMOTE)):
        _pick_examples(shown, admin)

    waiting = demo.evaluate(
        "Team assistant (demo)", ["strong-3"], overlap_share=0, attention_share=0
    )
    _work(waiting, until=_is_idle)
    review(waiting, most=max(HEAD_START - waiting.verdicts.get().human_votes, 0))
    advance_job(waiting.job_id)
    with transaction.atomic():
        start_scoring(demo.arms, admin)
        # A cheap judge proves biased, and on the other workload gets instructions that cure it.
        weak, strong = demo.arms["weak"], demo.arms["strong"]
        trials.start(Wanted(reviewed.workload, judge=weak, pairs=TRIAL_PAIRS), admin)
        trials.start(Wanted(raced.workload, judge=weak, writer=strong, pairs=TRIAL_PAIRS), admin)
        audit.record(None, SEEDED, "Simulated models, reviewers and votes")


class Demo:
    def __init__(self, admin: User) -> None:
        self.admin = admin
        self.arms = {model: self._arm(model) for model in PRICES}
        items = [
            Item(
                messages=[{"role": "user", "content": each.prompt}],
                category=each.category,
                metadata={"team": TEAMS.get(each.category, "operations")},
            )
            for each in questions()
        ]
        made = ReplaySet.objects.filter(name=SET_NAME).first()
        self.replay_set = made or create_set(SET_NAME, items, actor=admin)

    @transaction.atomic
    def _arm(self, model: str) -> Arm:
        arm, created = specs.resolve(f"simulated/{model}", actor=self.admin)
        if created:
            arm = arms.edit_arm(arm, actor=self.admin, name=free_name(Arm, f"demo-{model}"))
            rates = dict(zip(("input", "output"), PRICES[model], strict=True))
            prices.add_price(arm, actor=None, source="made up for the demo", **rates)
        return arm

    def evaluate(self, name: str, challengers: list[str], **policy: Any) -> Evaluation:
        workload = Workload.objects.filter(name=name).first() or save_workload(
            Workload(),
            self.admin,
            name=name,
            incumbent=self.arms["steady"],
            replay_set=self.replay_set,
            guidelines=GUIDELINES,
            monthly_volume=2_000_000,
            policy=policy_presets.QUICK | policy,
        )
        proposal = Proposal(workload, [self.arms[each] for each in challengers], self.arms["judge"])
        return workload.evaluations.first() or start(proposal, self.admin, seed=name)


def _work(evaluation: Evaluation, until: Callable[[Evaluation], bool]) -> None:
    """Do a worker's duties, beside any workers that are running."""
    deadline = time.monotonic() + STEP_SECONDS
    while time.monotonic() < deadline:
        driver.drive("demo", linger=0)
        advance_job(evaluation.job_id)
        if until(evaluation):
            return
        time.sleep(0.02)
    raise TimeoutError(f"The demo's {evaluation} did not get on within {STEP_SECONDS} seconds.")


def _pick_examples(verdict: Verdict, admin: User) -> None:
    """For its memo: the first pair that the challenger won, and the first that it lost."""
    for score in (1, 0):
        scored = pairs_of(verdict).filter(Q(score=score), state=Pair.State.TO_COMPARE)
        if pair := scored.order_by("position").first():
            examples.pick(verdict, pair.position, admin)


def _is_idle(evaluation: Evaluation) -> bool:
    unpaired = Pair.objects.filter(contest__evaluation=evaluation, state=Pair.State.WAITING)
    return not (jobs.open_calls(evaluation.job).exists() or unpaired.exists())


def _reviewed_to_its_end(evaluation: Evaluation) -> bool:
    """A few votes at a time, and only once the calls are done, so that every demo ends alike."""
    if _is_idle(evaluation):
        review(evaluation, most=VOTES_AT_A_TIME)
    return _decided(evaluation)


def _decided(evaluation: Evaluation) -> bool:
    return not evaluation.verdicts.filter(decision=Verdict.Decision.PENDING).exists()
