"""A judge that assists people is paid only while it saves votes."""

import pytest

from judging.evaluations import judge_trade
from judging.evaluations.judge_trade import JudgeTrade
from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from judging.judge.services import edit_briefing
from judging.models import Verdict
from judging.stats import replay
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import refresh
from models_registry import jobs
from models_registry.models import Price
from reviews.models import Contest
from reviews.policy import Policy
from tests.support.contests import judge_says, number, verdict_of
from tests.support.voting import minutes_later, vote_all
from tests.support.worker import commit, settle

DROPPED_AT = 2 * (24 + 8)  # blocks of two: the trial, and those in hand


def people_like(n):
    return n % 4 > 0


def prefer(left, right):
    return "left" if ("better" in left) == people_like(number(left)) else "right"


def start(arena, **options):
    """With a judge that always picks the first answer."""
    arena.override(judge=lambda request: judge_says("A"))
    return arena.start(prompts=1150, sample=1, max_block=2, judge=True, **options)


def replayed(evaluation):
    keys = dict(evaluation.replay_set.prompts.values_list("pk", "key"))
    human = [float(people_like(int(keys[pk]))) for pk in evaluation.order.prompts]
    scores = dict(verdict_of(evaluation).contest.pairs.values_list("position", "judge_score"))
    judge = [scores.get(at) if at < DROPPED_AT else None for at in range(len(human))]
    return replay(human, judge, max_block=2)


def assert_as_replayed(evaluation):
    verdict, expected = verdict_of(evaluation), replayed(evaluation)
    assert verdict.contest.judge_dropped_at == DROPPED_AT <= verdict.last_position
    assert (verdict.preference, verdict.observations) == ("win", expected.votes)
    assert verdict.lower == pytest.approx(expected.lower)


def vote_slowly(arena, most):
    """Four votes every three minutes."""
    for turn in range(most // 4):
        with minutes_later(3 * turn):
            if not arena.vote(prefer, limit=4):
                return


@pytest.mark.slow
def test_a_useless_judge_is_dropped_and_people_get_the_pairs_that_were_made_for_it(arena):
    evaluation = start(arena)
    assert arena.calls("judge") == 3 * 50
    vote_slowly(arena, 200)
    assert_as_replayed(evaluation)
    verdict = verdict_of(evaluation)
    assert verdict.human_votes == verdict.observations
    assert arena.calls("judge") == 3 * 50
    assert arena.calls("new") <= 2 * (36 + 50)  # those that were ready for reviewers at the drop
    assert "It picked the answer shown first in 96 of 96 replies." in " ".join(verdict.notes)

    again = arena.start(workload=evaluation.workload, judge=True)
    assert_as_replayed(again)
    assert arena.calls("judge") == 3 * 50


@pytest.mark.slow
def test_reviewers_who_outrun_the_judge_change_nothing(arena):
    evaluation = start(arena)
    assert len(vote_all(arena.reviewer, prefer)) == 50
    commit()
    settle()
    arena.vote(prefer)
    assert_as_replayed(evaluation)


@pytest.mark.slow
def test_new_instructions_give_the_judge_another_chance_and_keep_the_votes(arena):
    evaluation = start(arena)
    vote_slowly(arena, 36)
    jobs.cancel(evaluation.job)
    proposal = Proposal(evaluation.workload, [arena.arm("new")], arena.arm("judge"))
    assert "judge" not in plan(proposal).calls_at_once_by_purpose
    edit_briefing(evaluation.workload, arena.admin, "Read both answers.")
    verdict = verdict_of(arena.start(workload=evaluation.workload, judge=True))
    assert (verdict.contest.judge_dropped_at, verdict.observations) == (None, 36)
    assert verdict.evaluation.order.blocks[DROPPED_AT:][:8] == [32, 33, 34, 35, 36, 36, 37, 37]


@pytest.mark.slow
def test_a_verdict_from_before_judges_were_dropped_stays_as_it_is(arena, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr("judging.verdicts.dropped_judge.drop_if_useless", lambda *_: False)
        evaluation = start(arena)
        arena.vote(prefer)
    before = verdict_of(evaluation)
    assert before.observations > 32
    refresh(before.pk, Cause.WITHDRAWAL)
    arena.start(workload=evaluation.workload, judge=True)
    assert not Contest.objects.exclude(judge_dropped_at=None).exists()
    figures = set(Verdict.objects.values_list("preference", "observations", "lower"))
    assert figures == {("win", before.observations, before.lower)}


def test_the_judge_leads_reviewers_by_their_pace(arena, monkeypatch):
    monkeypatch.setattr("judging.evaluations.judge_pace.FIRST_BLOCKS", 0)
    monkeypatch.setattr("judging.evaluations.advance.VOTES_AHEAD", 14)
    evaluation = start(arena)
    assert arena.calls("judge") == 3 * 8
    arena.vote(prefer, limit=10)
    assert arena.calls("judge") == 3 * (10 + 10)
    with minutes_later(3):
        arena.vote(prefer, limit=3)
    assert arena.calls("judge") == 3 * (13 + 8)
    assert verdict_of(evaluation).observations == 13


def notes_on_judge(arena, workload):
    found = plan(Proposal(workload, [arena.arm("new")], arena.arm("judge")))
    return found.judge, " ".join(note for note in found.notes if "judge" in note)


def test_the_plan_says_what_the_judge_costs_and_saves(arena):
    for model in ("old", "new", "judge"):
        Price.objects.create(arm=arena.arm(model), input=30, output=150)
    _, said = notes_on_judge(arena, arena.workload(prompts=40))
    assert "saves no votes, because the set has under 1,000 prompts. Leave it out" in said
    trade, said = notes_on_judge(arena, arena.workload(prompts=1500, sample=1))
    assert trade.votes_saved > 0
    assert trade.further_answers_usd > 0
    assert f"The judge costs {trade.calls:,} calls" in said
    assert f"saves about {trade.votes_saved} votes" in said
    assert "Each vote that the judge saves costs $" in said


def test_in_a_race_it_says_what_a_judge_that_saves_no_votes_is_for():
    trade = JudgeTrade(calls=600, usd=None, further_answers_usd=None, votes_saved=0)
    (said,) = judge_trade.notes_on_judge(trade, None, Policy(), 300, screens_a_race=True)
    assert "It screens the challengers" in said and "because the set has under 1,000" in said


@pytest.mark.slow
def test_the_plan_goes_by_the_judges_record(arena):
    evaluation = start(arena)
    fresh = Proposal(evaluation.workload, [arena.arm("other")], arena.arm("judge"))
    unknown = plan(fresh).judge
    vote_slowly(arena, 32)
    known = plan(fresh)
    assert known.judge.votes_saved < unknown.votes_saved
    assert known.judge.calls < unknown.calls
    assert "Going by 32 earlier votes, its correlation with people is about 0.1" in str(known.notes)
