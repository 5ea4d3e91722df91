"""A challenger that wins overall and collapses in one category."""

from judging.verdicts import promotion
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import record_vote, skip
from tests.support.contests import number, status_of, verdict_of
from tests.support.worker import settle

NAMES = ["billing", *["code"] * 3, *["chat"] * 3, *["search"] * 3]


def prompts(count):
    return [{"text": f"Question {n}", "category": NAMES[n % 10]} for n in range(count)]


def by_rank(left, right):
    return "left" if "better" in left or "worse" in right else "right"


def bad_at_billing(arena):
    arena.override(new=lambda r: number(r.prompt) % 10 == 0 and f"A worse reply to {r.prompt}")


def test_it_is_vetoed_by_name_until_an_admin_accepts_the_loss(arena, api, pages, admin):
    bad_at_billing(arena)
    evaluation = arena.start(prompts=prompts(200))
    arena.vote(by_rank)
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.preference) == ("keep", "win")
    assert "but it loses 10 of 10 pairs in “billing” (the limit is" in verdict.headline
    assert "Accept this loss" in pages.get(verdict.get_absolute_url()).text

    waiver = {"gate": "categories", "reason": "Billing stays on the old model."}
    accepted = api.post(f"/api/v1/verdicts/{verdict.pk}/waive/", waiver).json()
    assert (accepted["decision"], accepted["win_rate"]) == ("promote", verdict.win_rate)
    assert (
        f"It loses 10 of 10 pairs in “billing”. {admin} accepted that: “Billing stays"
        in accepted["summary"]
    )


def test_sound_categories_take_few_further_votes_which_leave_the_win_rate_alone(arena, api):
    evaluation = arena.start(prompts=prompts(100))
    votes = arena.vote()
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.gate("categories").status) == ("promote", "pass")
    assert verdict.observations < len(votes) <= verdict.observations + 6
    figures = api.get(f"/api/v1/verdicts/{verdict.pk}/breakdown/").json()
    assert (figures["wins"], figures["uncounted"]) == (13, len(votes) - 13)
    assert sum(category["win_rate"]["n"] for category in figures["categories"]) == len(votes)
    assert status_of(evaluation) == "finished"


def test_answers_are_made_past_the_sample_until_the_category_is_settled(arena):
    bad_at_billing(arena)
    evaluation = arena.start(prompts=prompts(600), sample=5)
    arena.vote(by_rank)
    assert "pairs in “billing”" in verdict_of(evaluation).gate("categories").veto
    assert arena.calls("new") < 300


def test_a_category_that_runs_out_of_pairs_is_named_and_warned_of(arena):
    bad_at_billing(arena)
    evaluation = arena.start(prompts=prompts(50))
    arena.vote(by_rank)
    verdict = verdict_of(evaluation)
    assert "Too few pairs or votes to tell in “billing”" in verdict.gate("categories").detail
    assert "It loses 5 of 5 pairs in “billing”, which is not enough for a veto." in verdict.notes


def test_a_judge_that_decides_alone_scores_the_further_pairs(arena):
    bad_at_billing(arena)
    verdict = verdict_of(arena.start(prompts=prompts(200), judge=True, decided_by="judge"))
    assert (verdict.preference, verdict.gate("categories").status) == ("win", "fail")
    assert arena.calls("judge") < 2 * 120
    assert arena.vote() == []


def test_a_judge_points_people_to_a_small_category(arena):
    rare = [{"text": f"Question {n}", "category": "rest" if n % 25 else "tax"} for n in range(350)]
    arena.override(new=lambda r: number(r.prompt) % 25 == 0 and f"A worse reply to {r.prompt}")
    evaluation = arena.start(prompts=rare, judge=True, stop_early=False)
    arena.vote(by_rank)
    assert "in “tax”" in verdict_of(evaluation).gate("categories").veto


def test_a_waiver_while_it_is_pending_asks_for_no_more_votes(arena):
    bad_at_billing(arena)
    evaluation = arena.start(prompts=prompts(200))
    while not verdict_of(evaluation).preferred:
        arena.vote(by_rank, limit=5)
    promotion.waive(verdict_of(evaluation), "categories", "No time.", arena.admin)
    settle()
    assert (verdict_of(evaluation).decision, arena.vote()) == ("promote", [])


def test_a_category_that_reviewers_skip_is_called_untested(arena):
    evaluation = arena.start(prompts=prompts(40))
    while pair := next_pair(arena.reviewer):
        if number(pair.left) % 10 == 0:
            skip(arena.reviewer, pair.lease)
        else:
            record_vote(arena.reviewer, pair.lease, by_rank(pair.left, pair.right))
        settle()
    notes = verdict_of(evaluation).notes
    assert "Reviewers skipped most pairs in “billing”, so it is untested there." in notes
    assert "Reviewers skipped 4 pairs." in notes
