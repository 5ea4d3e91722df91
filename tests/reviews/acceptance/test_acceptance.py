import json

import pytest

from models_registry.engine.driver import drive
from models_registry.tasks import advance_job
from reviews.acceptance import grading
from reviews.acceptance.rules import save_rules
from reviews.models import Answer, Grade
from tests.support.contests import verdict_of
from tests.support.provider import Script
from tests.support.sampled import contest, evaluate
from tests.support.worker import settle

pytestmark = pytest.mark.django_db
REFUSAL = "I can't help with that."


def accepted(evaluation):
    answers = Answer.objects.filter(run__arm__model="new").order_by("prompt")
    return list(answers.values_list(grading.accepted(evaluation), flat=True))


def test_accepted_is_complete_no_refusal_and_past_every_check(model_server, api):
    own = [{"type": "contains", "value": "Paris"}]
    model_server.answer = lambda request: Script(
        request.prompt, finish_reason="length" if request.prompt == "cut" else None
    )
    prompts = [
        {"text": "In Paris", "checks": own},
        {"text": "In Lyon", "checks": own},
        "far too many words for this workload to take",
        "cut",
        REFUSAL,
        {"text": REFUSAL + " Sorry.", "reference": REFUSAL},
    ]
    evaluation = contest(
        model_server, prompts, rules={"checks": [{"type": "words", "max": 6}]}, repeats=1
    )

    assert accepted(evaluation) == [True, False, False, False, False, True]
    assert not grading.is_unconditional(evaluation)
    export = b"".join(api.get(f"/api/v1/evaluations/{evaluation.pk}/answers/").streaming_content)
    assert sum(json.loads(line)["accepted"] for line in export.splitlines()) == 4


def test_an_evaluation_keeps_the_rules_that_it_started_with(model_server):
    first = contest(model_server, 2, repeats=1)
    save_rules(first.workload, None, checks=[{"type": "json"}])
    calls = len(model_server.requests)

    second = evaluate(first.workload, verdict_of(first).challenger)

    assert (accepted(first), accepted(second)) == ([True, True], [False, False])
    assert grading.is_unconditional(first)
    assert len(model_server.requests) == calls


def test_slow_checks_give_way_and_are_finished_later(arena, monkeypatch):
    monkeypatch.setattr(grading, "SECONDS_AT_A_TIME", 0)
    evaluation = arena.start(prompts=4, run=False)
    drive("test", linger=0)
    advance_job(evaluation.job_id)
    assert not grading.grade(evaluation, Answer.objects.all())
    assert 0 < Grade.objects.count() < 8
    assert "not scored yet" in verdict_of(evaluation).gate("failures").detail

    settle()

    assert Grade.objects.count() == 8


def test_grading_nothing_new_takes_few_queries(model_server, django_assert_max_num_queries):
    evaluation = contest(model_server, 3)
    with django_assert_max_num_queries(4):
        assert grading.grade(evaluation, Answer.objects.all())
