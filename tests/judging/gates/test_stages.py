"""The gates' sample grows in stages, and stops once the result is clear."""

import pytest

from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from judging.evaluations.services import EvaluationControls
from judging.models.gate_figures import AcceptanceFigures, LatencyFigures
from judging.stats import stages
from models_registry.prices import add_price
from reviews.models import Answer
from tests.support.contests import number, status_of, verdict_of
from tests.support.provider import Script
from tests.support.worker import settle

QUICK = {"probes": False, "latency_days": 0, "latency_vetoes": False}


def price(arena, **rates):
    for model, rate in rates.items():
        add_price(arena.arm(model), actor=None, input=rate, output=rate)


def answers(arena, model):
    return Answer.objects.filter(run__arm=arena.arm(model)).exclude(outcome="").count()


@pytest.fixture
def small_stages(monkeypatch):
    monkeypatch.setattr(stages, "STAGES", (12, 30, 50))
    monkeypatch.setattr(stages, "FEWEST_TO_PASS", 50)


def test_a_price_that_rules_a_challenger_out_costs_a_few_dozen_answers(arena):
    price(arena, old=1, new=10)
    workload = arena.workload(100, repeats=3, **QUICK)
    notes = plan(Proposal(workload, [arena.arm("new")])).notes
    assert any("costs about 10 times as much" in note for note in notes)

    evaluation = arena.start(workload=workload, judge=True)
    verdict = verdict_of(evaluation)
    assert (verdict.decision, status_of(evaluation)) == ("keep", "finished")
    assert "clear from the first 12 of the sample's 100 prompts" in verdict.gate("cost").detail
    assert [answers(arena, "new"), answers(arena, "old"), arena.calls("judge")] == [36, 36, 0]


def test_after_a_price_cut_the_sample_grows_on(arena):
    price(arena, old=1, new=10)
    evaluation = arena.start(prompts=40, **QUICK)
    price(arena, new=1)
    assert verdict_of(evaluation).awaits_admin
    settle()
    assert answers(arena, "new") == 12

    EvaluationControls(evaluation).resume(arena.admin)
    settle()
    assert (verdict_of(evaluation).gate("cost").status, answers(arena, "new")) == ("pass", 40)


@pytest.mark.parametrize(("stop_early", "made"), [(True, 12), (False, 40)])
def test_a_plain_fault_ends_the_sample_unless_all_is_asked_for(arena, stop_early, made):
    arena.override(new=lambda request: number(request.prompt) < 9999 and Script(""))
    verdict = verdict_of(arena.start(prompts=40, stop_early=stop_early, **QUICK))
    assert verdict.decision == "keep"
    assert verdict.gate("failures").figures.overall.n == made


@pytest.mark.parametrize(("failing", "draws"), [(0, 50), (9, 80)])
def test_the_sample_stops_growing_once_every_gate_has_clearly_passed(
    arena, small_stages, failing, draws
):
    arena.override(new=lambda request: number(request.prompt) < failing and Script(""))
    limits = {"failure_tolerance": 0.12, "acceptance_tolerance": 0.12}
    evaluation = arena.start(prompts=80, repeats=2, **limits, **QUICK)
    gate = verdict_of(evaluation).gate("acceptance")
    assert (gate.status, gate.figures.challenger.answers) == ("pass", 2 * draws)
    evaluation.refresh_from_db()
    made = Answer.objects.count()
    assert (evaluation.answers_done, evaluation.answers_total) == (made, made)
    assert made <= 2 * (80 + draws)


@pytest.mark.slow
def test_in_a_race_only_the_winner_gets_more_than_the_first_stage(arena):
    price(arena, old=1, new=1, other=1, weak=0.5)
    evaluation = arena.start("new", "other", "weak", prompts=60, repeats=2, **QUICK)
    weak = verdict_of(evaluation, 2)
    assert weak.costs.ratio.estimate == pytest.approx(0.5, rel=0.1)
    assert weak.figures(AcceptanceFigures).challenger.accepted == 24
    assert weak.figures(LatencyFigures).p95_total_ms

    arena.vote()
    verdicts = [verdict_of(evaluation, index) for index in range(3)]
    assert [verdict.decision for verdict in verdicts] == ["promote", "inconclusive", "inconclusive"]
    assert [verdict.contest.stage for verdict in verdicts] == [None, 12, 12]
    assert answers(arena, "new") == answers(arena, "old") == 120
    assert answers(arena, "weak") == 24
    assert status_of(evaluation) == "finished"
