"""The order draws prompts as often as they came, and each draw has answers of its own."""

from collections import Counter
from random import Random

import pytest

from judging.evaluations import ordering, services
from reviews.acceptance.sample import sample_answers
from reviews.models import Answer
from reviews.pairs import asked_answers
from tests.support import make
from tests.support.contests import number, status_of, verdict_of
from tests.support.provider import Script
from tests.support.worker import settle


def log(frequent, times, rare, first=0):
    return [
        {"text": f"Question {n}", "count": times if n < frequent else 1}
        for n in [*range(frequent), *range(frequent + first, frequent + first + rare)]
    ]


def test_a_challenger_that_loses_most_of_the_traffic_is_kept_out(arena):
    arena.override(new=lambda r: number(r.prompt) < 4 and f"A worse reply to {r.prompt}")
    evaluation = arena.start(prompts=log(4, 30, 30))
    arena.vote(lambda left, right: "left" if "better" in left or "worse" in right else "right")
    assert (verdict_of(evaluation).decision, evaluation.prompt_count) == ("keep", 34)
    assert Answer.objects.filter(prompt__key="0").count() == 2 * 30


@pytest.mark.parametrize("stop_early", [True, False])
@pytest.mark.parametrize("vote_each_repeat", [True, False])
def test_the_answers_made_are_those_counted(arena, vote_each_repeat, stop_early):
    policy = {"vote_each_repeat": vote_each_repeat, "stop_early": stop_early}
    evaluation = arena.start(prompts=log(2, 20, 20), repeats=2, sample=6, **policy)
    services.add_prompts(evaluation, make.replay_set(log(2, 20, 20, first=20)), arena.admin)
    settle()
    evaluation.refresh_from_db()
    assert evaluation.order.sample == 12
    assert sample_answers(evaluation, evaluation.incumbent_run_id).count() == 12 * 2
    made = len(arena.server.requests)
    assert evaluation.answers_done == evaluation.answers_total == made
    assert asked_answers(evaluation).count() == made
    assert (made == 2 * 2 * 120) is not stop_early


def test_the_gates_see_added_prompts(arena):
    arena.override(new=lambda request: 49 <= number(request.prompt) < 57 and Script(""))
    evaluation = arena.start(prompts=49)
    assert verdict_of(evaluation).gate("failures").status == "pass"
    services.add_prompts(evaluation, make.replay_set(100), arena.admin)
    settle()
    verdict = verdict_of(evaluation)
    assert (verdict.decision, status_of(evaluation)) == ("keep", "finished")
    assert "8.0%" in verdict.headline


@pytest.mark.parametrize(("first", "rare", "again"), [(20, 20, 20), (0, 40, 10), (0, 20, 0)])
def test_added_traffic_keeps_its_share_of_frequent_prompts(db, first, rare, again):
    known = ordering.traffic(make.replay_set(log(2, 20, 20)))
    added = ordering.further_traffic(known, make.replay_set(log(2, 20, rare, first)))
    assert [added[pk] for pk in known if known[pk] > 1] == [again, again]


def test_a_huge_count_makes_a_bounded_order():
    drawn = Counter(p for p, _ in ordering.shuffle(Counter({1: 9 * 10**8, 2: 10**8}), 3, 0))
    assert drawn.total() == 2 + ordering.MOST_EXTRA_DRAWS
    assert drawn[1] / drawn.total() == pytest.approx(0.9, abs=0.02)


def test_a_vote_on_each_repeat_gives_one_observation_for_each_prompt(arena, api):
    evaluation = arena.start(prompts=30, repeats=3, vote_each_repeat=True)
    arena.vote(limit=7)
    assert verdict_of(evaluation).observations == 2
    arena.vote()
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.observations, verdict.human_votes) == ("promote", 10, 30)
    assert api.get(f"/api/v1/verdicts/{verdict.pk}/breakdown/").json()["wins"] == 30


def test_the_plan_offers_a_vote_on_each_repeat_to_a_small_set(arena, api):
    def plan(prompts):
        body = {"workload": arena.workload(prompts, repeats=3).pk}
        body["challengers"] = [arena.arm("new").pk]
        return api.post("/api/v1/evaluations/plan/", body, format="json").json()

    small = plan(100)
    assert small["each_repeat"]["chance_of_decision"] > small["close"]["chance_of_decision"]
    assert small["each_repeat"]["votes"] > 2 * small["close"]["votes"]
    assert plan(600)["each_repeat"] is None


def test_a_seed_gives_the_order_of_pythons_weighted_draws():
    """Evaluations that the judge decides share the default's answers by having one order."""
    counts, chance = Counter({pk: 1 + pk % 4 for pk in range(400, 100, -1)}), Random("seed")
    prompts = chance.sample(list(counts), counts.total(), counts=list(counts.values()))
    assert ordering.shuffle(counts, 3, "seed") == [(pk, chance.randrange(3)) for pk in prompts]
    assert ordering.shuffle(counts, 3) != ordering.shuffle(counts, 3)
