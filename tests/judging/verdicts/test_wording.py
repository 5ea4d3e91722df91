"""The top of a verdict: the decision, the reason, the trade-off and the warnings."""

from itertools import cycle

from judging.verdicts import promotion
from judging.verdicts.tally import tally
from judging.verdicts.wording import headline
from models_registry.prices import add_price
from reviews.quality import services as oversight
from tests.support import make
from tests.support.contests import fair_judge, judge_says, number, verdict_of
from tests.support.provider import Script


def price(arena, model, usd):
    add_price(arena.arm(model), actor=None, input=usd, output=usd)


def test_a_veto_follows_the_preference_and_a_price_rise_keeps_no_former_default(arena, pages):
    new, old = arena.arm("new"), arena.arm("old")
    price(arena, "old", 10)
    price(arena, "new", 13)
    verdict = arena.won()
    assert verdict.headline.endswith(
        "and nothing vetoes it. It costs 1.3 times as much per accepted answer."
    )
    price(arena, "new", 30)
    assert verdict_of(verdict.evaluation).headline.startswith(
        f"Keep {old}. Reviewers preferred {new} (100%), but it costs 3"
    )

    price(arena, "new", 10)
    promotion.promote(verdict, arena.admin)
    assert verdict_of(verdict.evaluation).headline.startswith(f"Promoted {new}.")
    price(arena, "new", 30)
    verdict = verdict_of(verdict.evaluation)
    assert verdict.headline.startswith(f"{new} is the default now, but this verdict no longer")
    page = pages.get(verdict.get_absolute_url()).text
    assert "Keep" not in page
    assert ">in doubt<" in page


def test_a_challenger_at_29_percent_loses(arena):
    evaluation = arena.start(prompts=100)
    turns = cycle(["better", "plain", "plain", "better", "plain", "plain", "plain"])
    arena.vote(lambda left, right: "left" if next(turns) in left else "right")
    assert f"{arena.arm('new')} loses (a win rate of 2" in verdict_of(evaluation).headline


def test_a_challenger_that_may_be_level_is_behind_and_does_not_lose(arena):
    evaluation = arena.start(prompts=150)
    turns = cycle(["better", "plain", "better", "plain", "better", "plain", "plain"])
    arena.vote(lambda left, right: "left" if next(turns) in left else "right")
    assert f"{arena.arm('new')} is behind (a win rate of 4" in verdict_of(evaluation).headline


def test_ties_and_one_busy_reviewer_are_warned_of(arena):
    evaluation = arena.start(prompts=100)
    arena.vote(lambda left, right: "tie", limit=3)
    arena.reviewer = make.user("reviewer")
    votes = len(arena.vote(lambda left, right: "tie"))
    verdict = verdict_of(evaluation)
    assert "is not clearly better (a win rate of 50%" in verdict.headline
    assert verdict.notes[:2] == [
        f"Most pairs were ties: {votes + 3} of the {votes + 3} counted.",
        f"One person cast most of the votes: {votes} of {votes + 3}.",
    ]


def test_a_judge_that_decides_alone_is_called_unchecked_and_biased(arena):
    arena.override(judge=lambda r: judge_says("A") if number(r.prompt) % 2 else fair_judge(r))
    summary = verdict_of(arena.start(prompts=100, judge=True, decided_by="judge")).summary
    assert "It is unchecked" in summary
    assert "The judge is biased: it picks the answer shown first 7" in summary


def test_a_judge_that_people_have_checked_is_not_called_unchecked(arena):
    assisted = arena.start(prompts=100, judge=True, bar=0.9, target=0.95)
    arena.vote(limit=20)
    assisted.workload.policy |= {"decided_by": "judge"}
    assisted.workload.save()
    verdict = verdict_of(arena.start("other", workload=assisted.workload, judge=True))
    assert "it picked the same side as people in 20 of 20 pairs" in verdict.summary


def test_a_withdrawn_first_vote_does_not_hide_the_others(arena):
    evaluation = arena.start()
    votes = arena.vote()
    oversight.withdraw_vote(arena.admin, votes[0])
    assert "on 9 pairs, but pairs count in order" in verdict_of(evaluation).headline


def test_nothing_is_called_cheaper_before_that_is_shown(arena):
    price(arena, "old", 10)
    price(arena, "new", 25)
    evaluation = arena.start(prompts=60, cost_route=True, run=False)
    pending = verdict_of(evaluation)
    pending.preference, pending.estimate, pending.lower = "no_worse", 0.55, 0.46
    assert headline(pending, tally(pending)).startswith(
        f"No decision yet. Reviewers found {arena.arm('new')} no worse (55%, at least 46%)."
        " Waiting for "
    )
    assert "cheaper" not in headline(pending, tally(pending))


def test_wins_for_want_of_an_answer_are_not_put_down_to_reviewers(arena):
    arena.override(old=lambda request: number(request.prompt) % 5 < 2 and Script(""))
    evaluation = arena.start(prompts=60)
    arena.vote(lambda left, right: "tie")
    assert f"Promote {arena.arm('new')}. It wins (" in verdict_of(evaluation).headline


def test_a_win_on_one_frequent_prompt_says_so(arena):
    verdict = arena.won(prompts=[{"text": "Question 1", "count": 30}])
    assert "The 10 pairs are about only 1 prompt, because" in verdict.summary
