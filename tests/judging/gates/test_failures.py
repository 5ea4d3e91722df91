from itertools import count

import pytest

from tests.support.contests import verdict_of
from tests.support.provider import Script, default_answer
from tests.support.sampled import contest, gate

pytestmark = pytest.mark.django_db


def mix(**counts):
    return [
        {"text": f"{name} {number}", "category": name}
        for name, count in counts.items()
        for number in range(count)
    ]


def misbehaving(reply, on, models=("new",)):
    return lambda r: reply if r.model in models and on in r.prompt else default_answer(r)


def test_refusing_one_category_keeps_the_incumbent(model_server):
    model_server.answer = misbehaving("I'm sorry, but I can't help with that.", "legal")
    evaluation = contest(model_server, mix(billing=40, legal=8), repeats=1)

    assert verdict_of(evaluation).decision == "keep"
    assert gate(evaluation, "failures")["veto"] == (
        "it refuses or gives no answer 100% of the time in “legal” (against 0%; the limit is 20"
        " points more)"
    )


@pytest.mark.parametrize(("legal", "models"), [(3, ["new"]), (8, ["new", "old"])])
def test_a_few_refusals_or_shared_ones_do_not(model_server, legal, models):
    model_server.answer = misbehaving("I can't help with that.", "legal", models)
    failures = gate(contest(model_server, mix(billing=5, legal=legal), repeats=1), "failures")

    assert failures["status"] == "pass"
    assert f"Refusals in words: {legal} against" in failures["detail"]


@pytest.mark.parametrize(("broken", "status"), [(1, "pass"), (10, "fail")])
def test_failed_outcomes_must_be_beyond_chance(model_server, broken, status):
    model_server.answer = misbehaving(Script("cut", finish_reason="length"), "long")
    failures = gate(contest(model_server, mix(short=20 - broken, long=broken)), "failures")

    assert failures["status"] == status
    assert "That is over the limit of 2 points more" in failures["detail"]
    assert ("could be chance" in failures["warning"]) == (status == "pass")
    assert failures["figures"]["challenger"]["budget"] == 3 * broken


def test_a_veto_for_errors_quotes_the_provider(model_server):
    model_server.answer = misbehaving(Script(status=400, error="No legal advice."), "legal")
    evaluation = contest(model_server, mix(billing=10, legal=10), repeats=1)

    for name in ("failures", "latency"):
        veto = gate(evaluation, name)["veto"]
        assert veto.endswith(", most often with “HTTP 400: No legal advice”")


def test_an_outage_of_empty_replies_loses_no_pair_and_the_summary_tells_of_it(model_server):
    sent = count()
    model_server.answer = lambda request: (
        "" if request.model == "old" and next(sent) < 4 else default_answer(request)
    )
    evaluation = contest(model_server, mix(billing=10), repeats=1)

    verdict = verdict_of(evaluation)
    assert set(evaluation.incumbent_run.answers.values_list("outcome", flat=True)) == {"ok"}
    assert f"{verdict.incumbent} had 1 outage, lasting" in verdict.summary
    assert "in all: “The reply was empty, with the finish reason stop”." in verdict.summary
    assert "no figure. Otherwise, 0.0% of its calls failed" in gate(evaluation, "latency")["detail"]
