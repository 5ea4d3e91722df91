"""The demo's evaluations of models: a verdict of each kind, and one for the newcomer to decide."""

from django.db.models import Q

from config.demo.reviewers import review, review_to_the_end
from config.demo.stage import Stage, finish, is_idle, work
from judging.checks import services as ci
from judging.findings.themes import searching
from judging.models import Check, Verdict
from judging.reports.grid.filters import pairs_of
from judging.reports.memo import examples
from judging.verdicts.promotion import promote
from models_registry.tasks import advance_job
from reviews.acceptance.rules import save_rules
from reviews.models import Evaluation, Pair, Workload

HEAD_START = 8  # simulated votes in a contest that is left to the newcomer
TICKET = {"type": "object", "required": ["queue", "urgent", "summary"]}
SHORTER_PROMPT = "Give the queue, urgent and summary of this ticket as a JSON block."


def turn_down(stage: Stage) -> None:
    """One challenger loses, one is vetoed, and one is too close to call."""
    support = stage.workload("support")
    review_to_the_end(stage.evaluate(support, "weak", "flaky", "close", race=False))


def race(stage: Stage) -> None:
    """Its winner waits for the admin."""
    field = ("weak", "slow", "strong-3", "close-2", "steady-2")
    review_to_the_end(raced := stage.evaluate(stage.workload("staff"), *field))
    for verdict in raced.verdicts.filter(decision=Verdict.Decision.PROMOTE):
        _pick_examples(stage, verdict)


def await_votes(stage: Stage) -> None:
    support = stage.workload("support")
    leave_open(stage.evaluate(support, "strong", overlap_share=0, attention_share=0))


def leave_open(evaluation: Evaluation) -> None:
    work(evaluation.job_id, until=lambda: is_idle(evaluation))
    review(evaluation, most=max(HEAD_START - evaluation.verdicts.get().human_votes, 0))
    advance_job(evaluation.job_id)


def make_a_promotion(stage: Stage) -> None:
    """The judge decides alone, and a check on the answers counts the broken JSON."""
    triage = stage.workload("tickets")
    checks = [{"type": "json_schema", "schema": TICKET, "where": "fenced"}]
    save_rules(triage, stage.admin, checks=checks)
    promote_by_the_judge(stage, triage, "strong-2")


def promote_by_the_judge(stage: Stage, workload: Workload, model: str) -> None:
    finish(judged := stage.evaluate(workload, model, decided_by="judge", stop_early=False))
    if not workload.default_changes.exists():
        promote(judged.verdicts.get(), stage.admin)


def check_pull_requests(stage: Stage) -> None:
    """One is harmless, and one makes the answers worse."""
    triage = stage.workload("tickets")
    changes = {
        "demo/shorter-prompt": {"system_prompt": SHORTER_PROMPT},
        "demo/cheaper-model": {"spec": stage.arm("steady-2").name},
    }
    for branch, change in changes.items():
        if not Check.objects.filter(evaluation__workload=triage, branch=branch).exists():
            ci.start(actor=stage.admin, workload=triage.name, challenger=change, branch=branch)


def find_a_weak_slice(stage: Stage) -> None:
    """The challenger is better at most things. Its findings show that it fails one team."""
    staff = stage.workload("staff")
    finish(patchy := stage.evaluate(staff, "patchy", decided_by="judge", stop_early=False))
    if not (verdict := patchy.verdicts.get()).theme_searches.exists():
        searching.start(verdict, stage.admin, stage.arm("judge"))
    _pick_examples(stage, verdict)


def _pick_examples(stage: Stage, verdict: Verdict) -> None:
    """For its memo: the first pair that the challenger won, and the first that it lost."""
    for score in (1, 0):
        scored = pairs_of(verdict).filter(Q(score=score), state=Pair.State.TO_COMPARE)
        if pair := scored.order_by("position").first():
            examples.pick(verdict, pair.position, stage.admin)
