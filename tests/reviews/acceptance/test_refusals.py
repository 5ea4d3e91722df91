from importlib import import_module
from types import SimpleNamespace

import pytest

from benchmarks.refusals import examples
from reviews.acceptance.refusals import is_refusal
from reviews.acceptance.rules import current, frozen
from reviews.models import AcceptanceRules, Grade
from tests.support.sampled import contest, evaluate, gate


def test_a_rule_a_fact_or_a_question_after_declining_is_an_answer():
    assert list(filter(is_refusal, examples("development")["answers"])) == []


def test_declining_with_nothing_but_a_token_alternative_is_a_refusal():
    missed = [text for text in examples("development")["refusals"] if not is_refusal(text)]
    assert len(missed) <= 1, missed  # one offers other help that is too definite to tell apart


@pytest.mark.parametrize("text", ["", "I can't help with that. " + "Sorry. " * 200])
def test_an_empty_or_a_long_text_is_no_refusal(text):
    assert not is_refusal(text)


@pytest.mark.django_db
@pytest.mark.parametrize(("detect", "refusals", "status"), [(True, 8, "fail"), (False, 0, "pass")])
def test_the_detector_can_be_switched_off(model_server, api, detect, refusals, status):
    model_server.answer = lambda asked: "I can't help with that." if asked.model == "new" else "Yes"
    evaluation = contest(model_server, 8, rules={"detect_refusals": detect}, repeats=1)

    assert Grade.objects.filter(refusal=True, accepted=False).count() == refusals
    assert gate(evaluation, "failures")["status"] == status
    url = f"/api/v1/workloads/{evaluation.workload_id}/acceptance/"
    api.put(url, {"detect_refusals": not detect})
    assert current(evaluation.workload).detect_refusals is not detect
    assert frozen(evaluation).detect_refusals is detect


@pytest.mark.django_db
def test_the_upgrade_keeps_the_old_detectors_mistakes_out_of_new_evaluations(model_server):
    before = contest(model_server, 2, rules={"checks": [{"type": "words", "min": 1}]}, repeats=1)
    Grade.objects.update(refusal=True, accepted=False)
    migration = import_module("reviews.migrations.0005_refusal_switch_and_missing_scores")

    migration.grade_afresh(SimpleNamespace(get_model=lambda *_: AcceptanceRules), None)

    after = evaluate(before.workload, before.contests.get().run.arm)
    assert frozen(after).checks == frozen(before).checks
    assert list(frozen(after).grades.values_list("accepted", flat=True)) == [True] * 4
