import re
from datetime import timedelta
from random import Random

import pytest
import time_machine
from django.utils import timezone

from common.errors import Conflict
from judging.evaluations.deleting import delete_evaluation, delete_workload
from judging.evaluations.services import EvaluationControls
from judging.models import Delivery, Event, Notice, Screening, Sighting, Verdict, Watch, Webhook
from judging.verdicts.promotion import promote
from judging.watch import budget, services, tasks
from models_registry import spend
from models_registry.models import Arm, ModelVersion
from models_registry.prices import add_price, current_prices
from reviews.models import Evaluation, Workload
from reviews.pairs import awaiting_votes
from tests.support import make
from tests.support.contests import number, verdict_of
from tests.support.provider import ModelServer, Script
from tests.support.worker import run_errands, settle

pytestmark = pytest.mark.slow


def test_nothing_is_asked_until_it_is_on_and_old_models_are_left_alone(market):
    market.offer("new-1")
    tasks.tend_watches()
    market.watch(enabled=False)
    assert not market.server.listings
    market.watch()
    assert market.seen("new-1").state == "known"
    assert not Evaluation.objects.exists()


def test_one_message_for_a_promising_model_and_none_for_a_poor_one(market, api):
    Webhook.objects.create(name="chat", events=list(Event.values))
    market.watch()
    market.offer("new-nova", output=6)
    market.offer("weak-1")
    market.look()
    market.look()
    (message,) = market.notices()
    old = market.workload.incumbent
    assert re.fullmatch(
        rf"{market.workload}: new-nova looks better than {old} \(the judge says 100%\) and costs"
        r" 40% less\. About \d\d votes would confirm it, with about \$[\d.]+ of calls\.",
        message,
    )
    assert list(Delivery.objects.values_list("event", flat=True)) == [Event.NOTICE_POSTED]
    assert market.seen("weak-1").remark == f"weak-1 looks worse than {old} (the judge says 0%)."
    assert not any(awaiting_votes(each).exists() for each in Evaluation.objects.all())
    assert api.get("/api/v1/verdicts/").json()["results"] == []
    assert not Arm.objects.listed().filter(model__in=["new-nova", "weak-1"]).exists()
    with pytest.raises(Conflict):
        promote(market.seen("new-nova").verdict, market.arena.admin)
    # The default answered each prompt once, for both.
    asked = [r.prompt for r in market.server.requests if r.model == "old"]
    assert len(asked) == len(set(asked))


def test_people_confirm_it_and_an_admin_promotes(market, api):
    market.watch()
    market.offer("new-nova")
    market.offer("other-1")
    market.look()
    url = f"/api/v1/sightings/{market.seen('other-1').pk}/confirm/"
    evaluation = Evaluation.objects.get(pk=api.post(url).json()["id"])
    assert api.post(url).json()["id"] == evaluation.pk
    assert evaluation.frozen_policy.decided_by == "humans"
    assert evaluation.frozen_policy.spend_cap_usd is None
    assert len(market.notices()) == 1
    settle()
    market.arena.vote("finer")
    assert Workload.objects.get().incumbent.model == "old"
    promote(verdict_of(evaluation), market.arena.admin)
    market.go_on()
    assert market.seen("new-nova").remark.startswith("new-nova looks worse than other-1")
    assert market.notices() == []


def test_the_newcomer_has_the_defaults_prompt_but_no_setting_that_it_refuses(market):
    Arm.objects.filter(model="old").update(system_prompt="Be brief.", temperature=0.2)

    def answer(request, usual=market.answer):
        if request.model == "new-1" and "temperature" in request.body:
            return Script(status=400, error="Unsupported parameter: 'temperature'.")
        return usual(request)

    market.server.answer = answer
    market.watch()
    market.offer("new-1")
    market.offer("other-1")
    market.look()
    settings = {
        each.model: (each.state, each.arm.system_prompt, each.arm.temperature)
        for each in Sighting.objects.exclude(arm=None)
    }
    assert settings == {
        "new-1": ("promising", "Be brief.", None),
        "other-1": ("promising", "Be brief.", 0.2),
    }


def test_only_chosen_providers_names_and_prices_get_prompts(market):
    with ModelServer() as elsewhere:
        other = make.provider(elsewhere.url)
        market.watch(providers=[market.arena.provider, other])
        elsewhere.models = [{"id": "new-there", "pricing": {"prompt": "0", "completion": "0"}}]
        market.watch(pattern="new-*, !*-mini", price_ceiling_usd=12)
        for model in ("new-1", "new-1-2027-01-04", "new-mini", "new-embedding", "other-1"):
            market.offer(model)
        market.offer("new-dear", output=13)
        market.look()
        assert not [each for each in elsewhere.requests if each.messages]
    assert {r.model for r in market.server.requests if r.messages} == {"old", "judge", "new-1"}
    market.offer("new-dear", output=12)
    market.look()
    assert market.seen("new-dear").state == "promising"


def test_a_price_must_fall_far_enough_and_small_cuts_add_up(market):
    market.offer("old-twin")  # it answers as the default does
    market.watch()
    market.offer("old-twin", output=8)
    market.look()
    assert not Evaluation.objects.exists()
    market.offer("old-twin", output=5)
    market.look()
    (message,) = market.notices()
    assert "old-twin gave the same answers as old" in message
    assert "and costs 50% less" in message
    evaluation = services.confirm(market.seen("old-twin"), market.arena.admin)
    assert evaluation.frozen_policy.cost_route


def test_a_second_screening_pays_nothing_for_what_the_first_found(market):
    market.watch()
    market.offer("weak-1")
    market.look()
    calls = len([r for r in market.server.requests if r.messages])
    market.offer("weak-1", output=2)
    market.look()
    assert Screening.objects.count() == 2
    assert len([r for r in market.server.requests if r.messages]) == calls
    assert market.notices() == []


def test_listed_prices_follow_the_list_and_entered_ones_stay(market):
    listed = make.arm("weak-1", market.arena.provider)
    market.offer("weak-1", output=4)
    market.offer("old", output=3)
    market.watch()
    in_force = current_prices([listed.pk, market.workload.incumbent_id])
    assert (in_force[listed.pk].output, in_force[market.workload.incumbent_id].output) == (4, 10)


def test_a_model_with_no_price_gets_no_call_until_one_is_entered(market, api):
    market.watch()
    market.offer("new-1", output=None)
    market.look()
    market.look()
    (message,) = market.notices()
    assert "1 new model with no known price: new-1" in message
    assert not Evaluation.objects.exists()
    url = f"/api/v1/sightings/{market.seen('new-1').pk}/screen/"
    assert "price" in api.post(url).json()
    api.post(url, {"price": {"input": 1, "output": 10}}, format="json")
    market.go_on()
    (message,) = market.notices()
    assert "looks better" in message


def test_it_never_passes_its_budget_and_goes_on_next_month(market):
    Arm.objects.update(max_tokens=200)
    chance = Random(1)
    leads = [chance.random() < 0.6 for _ in range(10_000)]

    def answer(request, usual=market.answer):
        if request.model.startswith("close"):
            return f"A {'better' if leads[number(request.prompt)] else 'worse'} reply"
        return usual(request)

    market.server.answer = answer
    watch = market.watch(monthly_budget_usd=0.01)
    for model in ("close-1", "close-2"):
        market.offer(model)
    market.look()
    assert 0.005 < spend.spent_by_all().usd <= 0.01
    assert budget.spent_this_month(watch) == pytest.approx(spend.spent_by_all().usd)
    (message,) = market.notices()
    assert "monthly budget of $0.01" in message
    for evaluation in Evaluation.objects.all():
        with pytest.raises(Conflict):
            EvaluationControls(evaluation).resume(market.arena.admin, spend_cap_usd=9)
        delete_evaluation(evaluation, market.arena.admin)
    market.watch(monthly_budget_usd=0.01)
    assert spend.spent_by_all().usd <= 0.01
    with time_machine.travel(budget.start_of_next_month() + timedelta(hours=1)):
        market.go_on()
        assert 0.011 < spend.spent_by_all().usd <= 0.02


def test_turning_it_off_stops_the_screening(market):
    watch = market.watch()
    market.offer("new-1")
    services.look_now(watch)
    run_errands()
    assert market.seen("new-1").state == "screening"
    market.watch(enabled=False)
    assert market.arena.calls("new-1") == 0
    market.watch()
    assert market.seen("new-1").state == "promising"


def test_trouble_is_tried_again_and_never_held_against_the_model(market):
    usual = market.answer
    market.server.answer = lambda r: Script(status=404) if r.model == "new-1" else usual(r)
    market.watch()
    market.offer("new-1")
    market.look()
    assert (market.seen("new-1").state, market.notices()) == ("waiting", [])
    for _ in range(2):
        Sighting.objects.update(retry_at=timezone.now())
        market.go_on()
    (message,) = market.notices()
    assert "could not be screened" in message
    assert market.seen("new-1").win_rate is None


def test_a_list_that_keeps_failing_is_told_once_and_makes_nothing_new(market):
    market.offer("new-1")
    market.watch()
    listed, market.server.models = market.server.models, Script(status=401)
    for day in range(5):
        with time_machine.travel(timezone.now() + timedelta(day)):
            market.look()
            assert len(market.notices()) == (day >= 2)
    (message,) = market.notices()
    assert "new models may go unnoticed" in message
    market.server.models = listed
    market.look()
    assert (market.seen("new-1").state, Watch.objects.get().look_problem) == ("known", "")


def test_close_models_are_screened_again_once_the_default_has_changed(market):
    market.watch()
    market.offer("new-1")
    market.offer("weak-1")
    market.look()
    default = market.workload.incumbent
    ModelVersion.objects.create(
        arm=default, version="later", first_seen=timezone.now(), last_seen=timezone.now()
    )
    tasks.tend_watches()
    run_errands()
    assert (market.seen("new-1").state, market.seen("weak-1").state) == ("screening", "passed_over")


def test_a_model_that_the_team_has_evaluated_is_not_screened(market):
    market.watch()
    add_price(market.arena.arm("new"), actor=None, input=1, output=10)
    evaluation = market.arena.start("new", workload=market.workload)
    market.offer("new")
    market.look()
    assert market.seen("new").verdict == verdict_of(evaluation)
    assert Verdict.objects.count() == 1


def test_a_later_evaluation_by_the_judge_has_all_the_prompts(market):
    market.workload = make.workload(market.arena.arm("old"), 260, decided_by="judge", sample=10)
    market.watch()
    market.offer("new-1")
    market.look()
    assert market.seen("new-1").verdict.evaluation.prompt_count == 200
    assert "A full evaluation would confirm it" in market.notices()[0]
    assert services.confirm(market.seen("new-1"), market.arena.admin).prompt_count == 260


def test_it_goes_with_its_workload(market):
    market.watch()
    market.offer("new-1")
    market.look()
    delete_workload(market.workload, market.arena.admin)
    assert not (Sighting.objects.exists() or Notice.objects.exists())


def test_a_price_that_rises_during_a_screening_and_falls_again(market):
    watch = market.watch()
    market.offer("new-1", output=5)
    services.look_now(watch)
    run_errands()
    market.offer("new-1", output=100)
    market.go_on()
    assert "ruled out" in market.seen("new-1").remark
    assert market.notices() == []
    market.offer("new-1", output=5)
    market.look()
    assert "costs 50% less" in market.notices()[0]
    market.offer("new-1", output=12)
    market.look()
    (message,) = market.notices()
    assert "but costs 20% more" in message
    market.offer("new-1", output=100)
    market.look()
    assert (market.seen("new-1").state, market.notices()) == ("passed_over", [])


def test_an_empty_first_list_makes_no_model_new(market):
    market.server.models = []
    market.watch()
    market.offer("new-1")
    market.look()
    assert market.seen("new-1").state == "known"


def test_it_follows_the_workloads_judge_and_confirms_only_what_it_covers(market):
    market.workload.judge = market.arena.arm("judge")
    market.workload.save()
    market.watch(judge=None)
    other = make.arm("judge-2", market.arena.provider)
    add_price(other, actor=None, input=1, output=1)
    Workload.objects.update(judge=other)
    market.offer("new-1")
    market.look()
    assert market.seen("new-1").verdict.evaluation.judge == other
    market.watch(pattern="!new*")
    with pytest.raises(Conflict):
        services.confirm(market.seen("new-1"), market.arena.admin)


def test_the_message_says_when_the_judge_may_only_like_length(market):
    def answer(request, usual=market.answer):
        padding = " And so on." * 30 if request.model == "new-1" else ""
        return usual(request) + padding if padding else usual(request)

    market.server.answer = answer
    market.watch()
    market.offer("new-1", output=0.2)
    market.look()
    (message,) = market.notices()
    assert "says 100%, but that can't be told from a liking for longer answers" in message


def test_one_screening_follows_another_without_waiting_for_the_clock(market):
    market.offer("new-1")
    market.watch()
    market.offer("new-2")
    market.offer("weak-1")
    services.look_now(services.watch_of(market.workload))
    settle()
    assert [market.seen(m).state for m in ("new-2", "weak-1")] == ["promising", "passed_over"]
