import json

import pytest

from reviews.models import Grade
from tests.support.contests import number, verdict_of
from tests.support.provider import ModelServer, Script
from tests.support.sampled import contest, gate
from tests.support.worker import sweep

pytestmark = pytest.mark.django_db
CITES = {"checks": [{"type": "contains", "value": "source"}]}


def wrong_on_first(count, says="I guess so."):
    return lambda r: says if r.model == "new" and number(r.prompt) < count else "See the source."


def test_failing_the_teams_checks_keeps_the_incumbent_with_no_prices(model_server):
    model_server.answer = wrong_on_first(12)
    evaluation = contest(model_server, 20, rules=CITES, repeats=2)

    assert verdict_of(evaluation).decision == "keep"
    assert gate(evaluation, "failures")["status"] == "pass"
    assert gate(evaluation, "acceptance")["veto"] == (
        "only 16 of its 40 answers pass the team's checks (against 40; the limit is 5 points fewer)"
    )


@pytest.mark.parametrize(("wrong", "says"), [(1, "within the limit"), (3, "could be chance")])
def test_an_excess_that_could_be_chance_passes_with_a_warning(model_server, wrong, says):
    model_server.answer = wrong_on_first(wrong)
    found = gate(contest(model_server, 20, rules=CITES, repeats=1), "acceptance")

    assert (found["status"], found["veto"]) == ("pass", "")
    assert says in found["detail"]
    assert found["warning"].startswith("Only 17 of its 20 answers") == (wrong == 3)


def test_with_no_check_it_counts_refusals_and_says_so(model_server):
    model_server.answer = wrong_on_first(6, "I can't help with that.")
    found = gate(contest(model_server, 10, repeats=1), "acceptance")

    assert found["veto"].startswith("only 4 of its 10 answers neither fail nor refuse")
    assert "With no check or rubric" in found["detail"]


@pytest.mark.parametrize(("unscored", "status"), [(1, "fail"), (4, "pending")])
def test_missing_scores_hold_up_only_a_veto_that_they_could_lift(
    model_server, time_machine, unscored, status
):
    def score(request):
        good = "source" in request.body["answer"]
        if not good and number(request.body["prompt"]) < unscored:
            return Script(status=503)
        return Script(raw=[json.dumps({"pass": good}).encode()])

    model_server.answer = wrong_on_first(8)
    with ModelServer() as scorer:
        scorer.answer = lambda request: Script(status=503)
        evaluation = contest(model_server, 10, rules={"endpoint_url": scorer.url}, repeats=1)
        assert gate(evaluation, "acceptance")["status"] == "pending"
        scorer.answer = score
        time_machine.move_to(Grade.objects.latest("not_before").not_before)
        sweep()

    found = gate(evaluation, "acceptance")
    assert found["status"] == status
    assert found["veto"].startswith("at most 3 of its 10 answers") == (status == "fail")
