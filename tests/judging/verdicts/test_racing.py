"""Races through the real services. Reviewers and the judge rank answers by RANK, unless told."""

import pytest

from common.errors import Conflict
from judging.evaluations import services
from judging.evaluations.proposal import rematch
from judging.gates.timings import measure_sample
from judging.models import Judgment, Verdict
from judging.reports.candidates import candidates
from judging.stats import vetoes
from judging.stats.quantiles import quantile
from judging.verdicts import notes, racing
from judging.verdicts.refresh import catch_up, current_verdicts
from models_registry.prices import add_price
from reviews.models import Pair, Vote, Workload
from tests.support.contests import RANK, judge_says, shown_answers, status_of
from tests.support.worker import settle
from unseat.shared.money import dollars

FIELD = ("weak", "other", "new")  # the worst, the best and the second best
SMALL = {"prompts": 100, "sample": 10}
SCREENED = 20


def by_rank(left, right):
    first, second = (RANK.index(text.split()[1]) for text in (left, right))
    return "left" if first > second else "right"


def judge_who_likes(*words):
    """It picks an answer that has one of these words, and otherwise the incumbent's."""

    def judge(request):
        first, second = (text.split()[1] for text in shown_answers(request))
        return judge_says(
            "A" if first in words or (first == "plain" and second not in words) else "B"
        )

    return judge


def standings(evaluation):
    catch_up(evaluation=evaluation)
    return {verdict.challenger.model: verdict for verdict in evaluation.verdicts.all()}


def outcome(evaluation):
    return {name: (v.decision, v.preference) for name, v in standings(evaluation).items()}


@pytest.fixture
def race(arena):
    def race(likes="finer", **policy):
        arena.override(judge=judge_who_likes(likes))
        return arena.start(*FIELD, judge=True, **SMALL | policy)

    return race


def test_the_judges_favourite_gets_the_votes_and_the_rest_are_set_aside(arena, race):
    evaluation = race()
    before = standings(evaluation)
    assert before["other"].place == "leading"
    assert "waits its turn" in before["weak"].headline
    assert sum(verdict.contest.alpha_share for verdict in before.values()) == pytest.approx(1)
    assert before["other"].contest.alpha_share > 0.8

    votes = arena.vote(by_rank)
    after = standings(evaluation)
    assert outcome(evaluation) == {
        "other": ("promote", "win"),
        "new": ("inconclusive", "set_aside"),
        "weak": ("inconclusive", "set_aside"),
    }
    assert len(votes) == after["other"].human_votes == after["other"].tally["wins"]
    assert not Vote.objects.filter(pair__position__lt=SCREENED).exists()
    assert "set aside, not beaten: another challenger passed first" in after["new"].headline
    assert after["new"].label == "set aside"
    assert arena.calls("weak") < arena.calls("other")
    assert status_of(evaluation) == "finished"


def test_people_overrule_a_judge_who_likes_the_worst(arena, race):
    evaluation = race(likes="worse")
    arena.vote(by_rank)
    found = standings(evaluation)
    assert [verdict.decision for verdict in found.values()].count("promote") == 1
    assert found["weak"].human_votes > 0
    assert found["weak"].decision != "promote"


def test_without_a_judge_nothing_is_screened_and_the_shares_are_equal(arena):
    evaluation = arena.start(*FIELD, **SMALL)
    assert evaluation.order.screened == 0
    assert [c.alpha_share for c in evaluation.contests.all()] == pytest.approx([1 / 3] * 3)
    arena.vote(by_rank)
    assert sorted(outcome(evaluation).values())[-1] == ("promote", "win")


def test_with_the_race_off_every_challenger_gets_its_full_test(arena):
    evaluation = arena.start(*FIELD, race=False, **SMALL)
    arena.vote(by_rank)
    assert [decision for decision, _ in outcome(evaluation).values()] == [
        "keep", "promote", "promote",
    ]  # fmt: skip


def test_a_judge_that_decides_alone_does_not_count_what_it_screened(race):
    evaluation = race(decided_by="judge")
    winner = standings(evaluation)["other"]
    assert winner.decision == "promote"
    assert winner.tally["wins"] == winner.observations == winner.last_position + 1 - SCREENED
    assert Judgment.objects.filter(pair__is_screening=True, pair__contest=winner.contest).exists()


def test_the_race_goes_on_once_a_price_vetoes_its_winner_and_an_admin_agrees(arena, race):
    for model in ("old", *FIELD):
        add_price(arena.arm(model), actor=None, input=1, output=1)
    evaluation = race()
    arena.vote(by_rank)
    add_price(arena.arm("other"), actor=None, input=9, output=9)
    settle()
    assert standings(evaluation)["other"].decision == "keep"
    assert (status_of(evaluation), arena.vote(by_rank)) == ("paused", [])

    services.EvaluationControls(evaluation).resume(arena.admin)
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["new"] == ("promote", "win")


def test_on_the_cost_route_the_cheapest_plausible_one_goes_on_after_the_winner(arena, race):
    for model, price in {"old": 10, "other": 10, "new": 1, "weak": 10}.items():
        add_price(arena.arm(model), actor=None, input=price, output=price)
    evaluation = race(cost_route=True)
    arena.vote(by_rank)
    assert outcome(evaluation) == {
        "other": ("promote", "win"),
        "new": ("promote", "no_worse"),
        "weak": ("inconclusive", "set_aside"),
    }


def test_an_admin_sets_the_leader_aside_and_brings_it_back(arena, race, api_as):
    evaluation = race()
    favourite, api = standings(evaluation)["other"], api_as(arena.admin)
    shown = api.post(f"/api/v1/verdicts/{favourite.pk}/set-aside/").json()
    assert (shown["decision"], shown["preference"]) == ("inconclusive", "set_aside")
    assert "an admin stopped its test" in shown["summary"]
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["new"] == ("promote", "win")
    assert standings(evaluation)["other"].human_votes == 0
    with pytest.raises(Conflict, match="costs nothing more"):
        racing.set_aside(standings(evaluation)["new"], arena.admin)

    assert api.post(f"/api/v1/verdicts/{favourite.pk}/bring-back/").json()["decision"] == "pending"
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["other"] == ("promote", "win")


def test_started_again_alone_it_keeps_its_share_and_the_screen(arena, race):
    first = standings(race())["new"]
    services.EvaluationControls(first.evaluation).cancel(arena.admin)
    again = services.start(rematch(Verdict.objects.get(pk=first.pk)), arena.admin)
    settle()
    assert again.contests.get().alpha_share == first.contest.alpha_share < 0.2
    assert arena.vote(by_rank)
    assert not Pair.objects.filter(position__lt=SCREENED, human_score__isnull=False).exists()
    assert outcome(again) == {"new": ("promote", "win")}


def choice_of(api, evaluation):
    return api.get(f"/api/v1/evaluations/{evaluation.pk}/").json()["choice"]


def test_it_ends_with_the_best_the_cheapest_and_a_table(arena, race, api, pages):
    for model, price in {"old": 10, "other": 10, "new": 1, "weak": 10}.items():
        add_price(arena.arm(model), actor=None, input=price, output=price)
    evaluation = race(cost_route=True)
    Workload.objects.update(monthly_volume=1_000_000)
    assert choice_of(api, evaluation)["summary"][0] == "Best: none. No challenger has won yet."
    arena.vote(by_rank)

    choice, found = choice_of(api, evaluation), standings(evaluation)
    assert choice["best"] == arena.arm("other").pk
    assert choice["cheapest_good_enough"] == arena.arm("new").pk
    best, cheapest = choice["summary"]
    assert f"{arena.arm('weak')} was set aside without a full test" in best
    assert f"at {dollars(1e6 * found['new'].costs.challenger.estimate)} a month" in cheapest
    assert "no worse than" in cheapest
    assert "no worse 45%" in pages.get(found["new"].get_absolute_url()).text

    def order(query):
        table = pages.get(evaluation.get_absolute_url() + query).context["table"]
        return [row.verdict.challenger.model for row in table.rows]

    assert order("")[-1] == order("?sort=win-rate&reversed")[-1] == "weak"  # it has no win rate
    assert order("?sort=cost")[0] == order("?sort=cost&reversed")[-1] == "new"


def test_two_winners_that_cannot_be_told_apart_get_a_run_off(arena, api, pages):
    evaluation = arena.start("new", "other", **SMALL)
    url = f"/api/v1/evaluations/{evaluation.pk}/run-off/"
    assert api.post(url).status_code == 409
    arena.vote(by_rank)
    choice, arms = choice_of(api, evaluation), {arena.arm("new").pk, arena.arm("other").pk}
    assert {choice["best"], choice["level_with_best"]} == arms
    assert "can't be told apart" in choice["summary"][0]
    [offer] = pages.get(evaluation.get_absolute_url()).context["offers"]
    assert offer.price.votes > 0

    started = api.post(url).json()
    assert api.post(url).json()["id"] == started["id"]
    settle()
    arena.vote(by_rank)
    choice = choice_of(api, evaluation)
    assert (choice["best"], choice["level_with_best"]) == (arena.arm("other").pk, None)
    assert (
        f"{arena.arm('other')} won the run-off against {arena.arm('new')}" in choice["summary"][0]
    )
    [run_off] = started["verdicts"]
    assert api.post(f"/api/v1/verdicts/{run_off}/promote/").status_code == 409
    assert api.post(url).status_code == 409
    assert Workload.objects.get().incumbent == arena.arm("old")
    assert pages.get(f"/verdicts/{run_off}/").status_code == 200
    assert "not compared" not in Verdict.objects.get(pk=run_off).summary


def test_people_confirm_a_judges_finalist_at_its_share_and_on_its_answers(arena, race, api, pages):
    evaluation = race(decided_by="judge")
    finalist = standings(evaluation)["other"]
    assert choice_of(api, evaluation)["finalists"][0] == finalist.challenger_id
    offers = pages.get(evaluation.get_absolute_url()).context["offers"]
    assert offers[0].label == f"Have people confirm {finalist.challenger}"

    started = api.post(f"/api/v1/verdicts/{finalist.pk}/confirm/").json()
    settle()
    confirming = Verdict.objects.get(pk=started["verdicts"][0])
    assert (confirming.decision, confirming.observations) == ("pending", 0)
    assert confirming.contest.alpha_share == finalist.contest.alpha_share < 1
    assert confirming.contest.run == finalist.contest.run
    votes = arena.vote(lambda left, right: by_rank(right, left))  # people disagree with the judge
    assert min(vote.pair.position for vote in votes) == SCREENED
    assert votes[0].pair.challenger == finalist.contest.pairs.get(position=SCREENED).challenger
    assert outcome(confirming.evaluation) == {"other": ("keep", "no_clear_win")}
    assert api.post(f"/api/v1/verdicts/{confirming.pk}/confirm/").status_code == 409
    assert "order and answers" in standings(confirming.evaluation)["other"].summary

    overruled = api.get(f"/api/v1/verdicts/{finalist.pk}/").json()
    assert overruled["decision"] == "stale"
    assert f"turned down in verdict {confirming.pk}, which people decided" in overruled["summary"]
    assert api.post(f"/api/v1/verdicts/{finalist.pk}/promote/").status_code == 409
    settle()
    choice = choice_of(api, evaluation)
    assert choice["best"] is None
    assert finalist.challenger_id not in choice["finalists"]
    assert status_of(evaluation) == "paused"  # the rest of the race waits for an admin


def test_a_finalist_is_offered_to_people_once_and_not_after_its_promotion(arena, race, api, pages):
    evaluation = race(decided_by="judge")
    finalist = standings(evaluation)["other"]
    confirm = f"/api/v1/verdicts/{finalist.pk}/confirm/"
    api.post(confirm)
    settle()
    arena.vote(by_rank)
    page = pages.get(evaluation.get_absolute_url())
    assert finalist not in page.context["finalists"]
    assert [verdict.decision for verdict in page.context["confirmations"]] == ["promote"]
    assert f"People's verdict on {finalist.challenger}" in page.text

    assert api.post(f"/api/v1/verdicts/{finalist.pk}/promote/").status_code == 200
    assert choice_of(api, evaluation)["finalists"] == []
    assert "is the default now" in api.post(confirm).json()["detail"]


def price(arena, **rates):
    for model, rate in (dict.fromkeys(("old", *FIELD), 1) | rates).items():
        add_price(arena.arm(model), actor=None, input=rate, output=rate)


def reasons(pages, evaluation):
    table = pages.get(evaluation.get_absolute_url()).context["table"]
    return {row.verdict.challenger.model: row.why for row in table.rows}


def test_a_favourite_that_looks_too_dear_goes_last(arena, race, pages):
    price(arena, other=2.5)
    evaluation = race(sample=40)
    dear = standings(evaluation)["other"]
    assert "point to a veto on cost" in dear.headline
    assert dear.contest.alpha_share == pytest.approx(1 / 3)
    assert reasons(pages, evaluation)["other"] == "waits its turn; likely veto: cost"
    arena.vote(by_rank)
    found = standings(evaluation)
    assert found["new"].decision == "promote"
    assert (found["other"].human_votes, found["other"].contest.stage) == (0, 12)


def test_a_leader_whose_price_rises_gets_no_more_votes(arena, race):
    price(arena)
    evaluation = race(sample=40)
    assert standings(evaluation)["other"].place == "leading"
    add_price(arena.arm("other"), actor=None, input=20, output=20)
    settle()
    arena.vote(by_rank)
    assert outcome(evaluation)["new"] == ("promote", "win")
    assert standings(evaluation)["other"].human_votes == 0


def test_if_its_turn_comes_a_likely_veto_is_settled_without_votes(arena, race):
    price(arena, other=2.5)
    evaluation = race(sample=40)
    for name in ("new", "weak"):
        racing.set_aside(standings(evaluation)[name], arena.admin)
    settle()
    assert outcome(evaluation)["other"] == ("keep", "open")
    assert status_of(evaluation) == "finished"


def test_the_cheapest_line_names_a_cheaper_one_that_was_set_aside(arena, race, api):
    price(arena, new=0.5)
    evaluation = race()
    arena.vote(by_rank)
    cheapest = choice_of(api, evaluation)["summary"][1]
    assert f"{arena.arm('new')} would cost less, but would have to pass first. The" in cheapest


def test_a_promotion_does_not_hide_the_other_winner(arena, api):
    evaluation = arena.start("new", "other", **SMALL)
    arena.vote(by_rank)
    api.post(f"/api/v1/verdicts/{standings(evaluation)['new'].pk}/promote/")
    for line in choice_of(api, evaluation)["summary"]:
        assert f"The result of {arena.arm('other')} (100%) no longer holds" in line
        assert "No other challenger has passed" not in line


def test_at_the_vote_cap_nothing_says_that_the_prompts_ran_out(arena, race, pages):
    evaluation = race(vote_cap=3)
    arena.vote(by_rank)
    assert set(reasons(pages, evaluation).values()) == {"reached the vote cap"}
    assert "after only 3 pairs, too few to tell" in standings(evaluation)["other"].headline


def test_a_winners_gates_that_wait_for_the_same_say_so_once(arena, race):
    price(arena)
    evaluation = race(sample=40)
    winner = standings(evaluation)["other"]
    winner.preference = "win"
    [note] = [note for note in notes.on_gates(winner) if "too early" in note]
    assert note.startswith("Failures, acceptance")


@pytest.mark.parametrize("field", [FIELD[:2], FIELD])
def test_the_table_takes_as_many_queries_however_many_challengers(
    arena, field, django_assert_num_queries
):
    prompts = [{"text": f"Question {n}", "category": f"kind {n % 2}"} for n in range(12)]
    evaluation = arena.start(*field, prompts=prompts, race=False)
    arena.vote(by_rank)
    verdicts = list(current_verdicts(evaluation=evaluation))
    for verdict in verdicts:  # as before the gate has any figures
        verdict.gates = [gate for gate in verdict.gates if gate.name != "latency"]
    with django_assert_num_queries(5):
        rows = candidates(verdicts).rows
    for row in rows:
        own = measure_sample(row.verdict).challenger.timings("total")
        assert row.p95_seconds == quantile(own, vetoes.TAIL) / 1000
        assert row.worst_category.win_rate == (row.verdict.challenger.model != "weak")
