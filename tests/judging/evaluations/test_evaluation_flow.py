"""From a started evaluation to a verdict, making only the calls that it needs."""

import re

import pytest

from judging.evaluations import services
from judging.evaluations.advance import VOTES_AHEAD, advance
from judging.stats import replay
from judging.verdicts.receivers import seal_if_crossed
from models_registry.engine.driver import drive
from models_registry.models import Call
from models_registry.tasks import advance_job
from reviews import pairs
from reviews.models import Answer, Grade, Pair, Vote
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import record_vote, skip
from tests.support import make
from tests.support.contests import json_lines, number, status_of, verdict_of
from tests.support.provider import Script
from tests.support.voting import preferring, vote_all
from tests.support.worker import advance_all, commit, settle, sweep


def test_a_clean_sweep_promotes_at_the_tenth_vote_and_asks_for_no_more(arena, api):
    evaluation = arena.start(prompts=30, repeats=3)
    assert len(arena.vote("better")) == 10

    verdict = api.get(f"/api/v1/verdicts/{verdict_of(evaluation).pk}/").json()
    assert (verdict["decision"], verdict["preference"], verdict["human_votes"]) == (
        "promote",
        "win",
        10,
    )
    assert verdict["win_rate"] == pytest.approx(
        {"estimate": 1, "lower": 0.5579, "upper": 1}, abs=1e-4
    )
    assert 0 < verdict["strength_gap"] < 10
    on_a_busy_machine = r"It is (faster|slower) \(.*?\)\. "
    assert re.sub(on_a_busy_machine, "", verdict["summary"]) == (
        f"Promote {arena.arm('new')}. Reviewers preferred it (100%, at least 55%), and nothing"
        f" vetoes it. Cost was not compared. {arena.arm('new')} and {arena.arm('old')} are"
        " unpriced. One person cast all 10 votes."
    )
    progress = api.get(f"/api/v1/evaluations/{evaluation.pk}/").json()
    assert (progress["status"], progress["answers"]) == ("finished", {"total": 180, "done": 180})
    assert len(arena.server.requests) == 180


def test_with_no_votes_the_numbers_are_finite(arena, api):
    verdict = api.get(f"/api/v1/verdicts/{verdict_of(arena.start(prompts=3)).pk}/").json()
    assert verdict["win_rate"] == {"estimate": 0.5, "lower": 0, "upper": 1}
    assert (verdict["decision"], verdict["strength_gap"]) == ("pending", 0)


def test_a_missing_answer_loses_and_a_spent_budget_is_left_out(arena):
    scripts = {0: Script(""), 1: Script("", finish_reason="length"), 2: Script(status=500)}
    arena.override(new=lambda request: scripts.get(number(request.prompt)))
    arena.start(prompts=4)
    pairs = Pair.objects.order_by("prompt").values_list("state", "human_score")
    assert list(pairs) == [("ruled", 0), ("left_out", None), ("left_out", None), ("compared", None)]


def test_a_challenger_that_wins_every_pair_but_fails_half_its_calls_is_kept_out(arena):
    arena.override(new=lambda request: number(request.prompt) % 2 == 0 and Script(status=500))
    evaluation = arena.start(prompts=40)
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.gate("failures").status) == ("keep", "fail")
    assert "is ruled out: it fails to answer 50.0% of the time" in verdict.headline
    assert arena.vote() == []
    assert status_of(evaluation) == "finished"


def test_past_the_sample_only_the_drawn_repeat_is_made_fifty_votes_ahead(arena):
    evaluation = arena.start(prompts=200, sample=10, repeats=3)
    assert arena.calls("new") == arena.calls("old") == 10 * 3 + 40
    arena.vote(lambda left, right: "tie", limit=5)
    assert arena.calls("new") == 10 * 3 + 45
    evaluation.refresh_from_db()
    assert evaluation.answers_done == evaluation.answers_total == 150


def test_without_stopping_early_the_whole_set_is_answered_and_judged(arena):
    arena.start(prompts=60, sample=5, repeats=2, stop_early=False, judge=True)
    assert (arena.calls("new"), arena.calls("judge")) == (120, 60)


def test_a_large_set_is_asked_for_a_part_at_a_time_but_counted_whole(arena, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_WAITING", 20)
    policy = {"prompts": 45, "sample": 4, "repeats": 2, "stop_early": False}
    evaluation = arena.start("new", "other", run=False, **policy)
    assert (Answer.objects.count(), evaluation.answers_total) == (60, 270)

    settle()
    evaluation.refresh_from_db()
    assert (evaluation.answers_done, evaluation.answers_total) == (270, 270)
    assert len(arena.server.requests) == Grade.objects.count() == 270
    assert (Pair.objects.filter(state="compared").count(), evaluation.graded) == (90, 45)


def test_only_the_unbroken_prefix_counts(arena):
    evaluation = arena.start()
    Pair.objects.filter(position__gt=2).update(human_score=1)
    Pair.objects.filter(position__lt=2).update(human_score=0)
    advance_all()
    assert (verdict_of(evaluation).observations, verdict_of(evaluation).estimate) == (2, 0)


def test_later_votes_do_not_reopen_a_sealed_preference(arena):
    verdict = arena.won()
    Pair.objects.filter(human_score=None).update(human_score=0)
    advance_all()
    assert verdict_of(verdict.evaluation).win_rate == verdict.win_rate


def test_the_server_and_replay_agree_with_a_judge_and_blocks(arena):
    """The judge is wrong on every fifth prompt, and people on every seventh."""
    arena.override(new=lambda r: number(r.prompt) % 5 == 0 and f"A worse reply to {r.prompt}")
    evaluation = arena.start(prompts=1500, sample=1, judge=True)

    def prefer(left, right):
        return "left" if ("plain" in right) == bool(number(left) % 7) else "right"

    votes = arena.vote(prefer)
    keys = dict(evaluation.replay_set.prompts.values_list("pk", "key"))
    order = [int(keys[pk]) for pk in evaluation.order.prompts]
    expected = replay([float(n % 7 > 0) for n in order], [float(n % 5 > 0) for n in order])
    verdict = verdict_of(evaluation)
    assert evaluation.order.blocks[:2] == [0, 0]
    assert (verdict.preference, verdict.observations) == (expected.preference, expected.votes)
    assert verdict.lower == pytest.approx(expected.lower)
    assert len(votes) == expected.votes
    assert arena.calls("new") < 400


def test_challengers_share_the_incumbents_answers_and_the_error_budget(arena):
    evaluation = arena.start("new", "weak", prompts=40)
    assert arena.calls("old") == 40
    arena.vote(lambda left, right: "left" if "better" in left or "worse" in right else "right")
    first, second = verdict_of(evaluation, 0), verdict_of(evaluation, 1)
    assert (first.decision, second.decision) == ("promote", "keep")
    assert first.human_votes == replay([1] * 40, alpha=0.025).votes > replay([1] * 40).votes


def test_a_second_evaluation_reuses_the_incumbents_answers(arena):
    workload = arena.workload(prompts=10)
    arena.start("new", workload=workload)
    arena.start("other", workload=workload)
    assert arena.calls("old") == 10


def test_a_run_with_many_errors_is_not_reused(arena):
    workload = arena.workload(prompts=4)
    arena.override(new=lambda request: number(request.prompt) and Script(status=400))
    first = arena.start(workload=workload)
    arena.override()
    again = arena.start(workload=workload)
    assert verdict_of(again).contest.run != verdict_of(first).contest.run
    assert verdict_of(again).gate("failures").status == "pass"


def test_a_low_limit_on_tokens_is_explained_on_the_page_and_in_the_next_plan(arena, api, pages):
    error = "Request too large on tokens per min (TPM): Limit 30000, Requested 32800."
    too_large = Script(status=429, error=error)
    arena.override(new=lambda request: request.body["max_tokens"] > 30_000 and too_large)
    workload = arena.workload(prompts=2)
    body = {"workload": workload.pk, "challengers": [arena.arm("new").pk]}

    def notes():
        return " ".join(api.post("/api/v1/evaluations/plan/", body, format="json").json()["notes"])

    assert "If yours is low, lower max_tokens for" in notes()
    evaluation = arena.start(workload=workload)
    (warning,) = api.get(f"/api/v1/evaluations/{evaluation.pk}/").json()["warnings"]
    assert "from 32,768 tokens, to 29,968" in warning
    assert "limit of 30,000 tokens a minute" in pages.get(evaluation.get_absolute_url()).text
    assert f"{arena.arm('new')} will get about 1 call a minute" in notes()


def test_a_spend_cap_asks_for_every_arms_price_which_may_be_zero(arena, api):
    workload, (old, new, judge) = arena.workload(prompts=2), map(arena.arm, ["old", "new", "judge"])
    for arm in (old, new):
        arm.prices.create(input=0, output=0)
    body = {"workload": workload.pk, "challengers": [new.pk], "judge": judge.pk}
    cap = {"spend_cap_usd": 5}
    started = api.post("/api/v1/evaluations/", body, format="json").json()
    resume = f"/api/v1/evaluations/{started['id']}/resume/"
    for path, sent in [("/api/v1/evaluations/", body | {"policy": cap}), (resume, cap)]:
        refused = api.post(path, sent, format="json")
        assert refused.status_code == 400
        assert refused.json()["spend_cap_usd"][0].startswith(f"{judge} has no price")

    judge.prices.create(input=0, output=0)
    assert api.post(resume, cap, format="json").json()["policy"]["spend_cap_usd"] == 5


def test_an_evaluation_takes_over_the_answers_that_a_paused_one_asked_for(arena):
    workload = arena.workload(prompts=10)
    paused = arena.start("new", workload=workload, run=False)
    services.EvaluationControls(paused).pause(arena.admin)
    running = arena.start("other", workload=workload)
    running.refresh_from_db()
    assert (running.answers_done, arena.calls("old"), arena.calls("new")) == (20, 10, 0)

    services.EvaluationControls(paused).resume(arena.admin)
    settle()
    assert (arena.calls("old"), arena.calls("new"), Answer.objects.count()) == (10, 10, 30)


def test_a_cancelled_evaluation_makes_no_more_calls(arena, api):
    evaluation = arena.start(run=False)
    assert api.post(f"/api/v1/evaluations/{evaluation.pk}/cancel/").json()["status"] == "cancelled"
    sweep()
    assert arena.server.requests == []
    assert verdict_of(evaluation).headline.startswith("Cancelled")
    assert api.post(f"/api/v1/evaluations/{evaluation.pk}/resume/").status_code == 409


def test_a_bad_key_pauses_with_the_reason_and_resume_carries_on(arena, api):
    arena.override(new=lambda request: Script(status=401, error="Incorrect API key"))
    evaluation = arena.start(prompts=5)
    paused = api.get(f"/api/v1/evaluations/{evaluation.pk}/").json()
    assert paused["status"] == "paused"
    assert "Incorrect API key" in paused["reason"]

    arena.override()
    assert api.post(f"/api/v1/evaluations/{evaluation.pk}/resume/").json()["status"] == "running"
    settle()
    answers = json_lines(api.get(f"/api/v1/evaluations/{evaluation.pk}/answers/"))
    assert [answer["outcome"] for answer in answers] == ["ok"] * 10


def test_an_inconclusive_verdict_goes_on_with_more_prompts_and_keeps_its_votes(arena, api):
    evaluation = arena.start(prompts=4)
    arena.vote()
    verdict = verdict_of(evaluation)
    assert (verdict.decision, status_of(evaluation)) == ("inconclusive", "finished")
    assert "is ahead of" in verdict.summary
    assert "more prompts" in verdict.summary

    url = f"/api/v1/evaluations/{evaluation.pk}/add-prompts/"
    assert "already" in api.post(url, {"replay_set": make.replay_set(4).pk}).json()["replay_set"][0]
    assert api.post(url, {"replay_set": make.replay_set(20).pk}).json()["prompt_count"] == 20
    more = len(arena.vote())
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.human_votes) == ("promote", 4 + more)
    assert more < 6


def test_the_arms_system_prompt_replaces_the_prompts_own_and_text_is_sent_as_written(arena):
    text = "Hello {{ name }} {% raw %} {0} $user"
    arena.arm("new").system_prompt = "Be brief."
    arena.arm("new").save()
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": text}]
    arena.start(prompts=[{"messages": messages}])
    sent = {request.model: request.messages for request in arena.server.requests}
    assert sent == {
        "old": messages,
        "new": [{"role": "system", "content": "Be brief."}, messages[1]],
    }


def test_a_task_delivered_twice_makes_each_answer_once(arena):
    evaluation = arena.start(prompts=5, repeats=3, judge=True, run=False)
    for _ in range(3):
        advance_job(evaluation.job_id)
        advance_job(evaluation.job_id)
        drive("test", linger=0)
    assert (Answer.objects.count(), len(arena.server.requests)) == (30, 35)


def test_every_vote_cast_three_times_gives_the_same_interval(arena):
    evaluation = arena.start(prompts=40)
    votes = arena.vote(limit=9)
    once = verdict_of(evaluation).win_rate
    for vote in votes:
        for _ in range(2):
            record_vote(arena.reviewer, vote.assignment.pk, vote.choice)
            Vote.objects.create(
                pair=vote.pair, reviewer=make.user(), kind="second", choice="left", score=1
            )
    sweep()
    assert (verdict_of(evaluation).win_rate, verdict_of(evaluation).human_votes) == (once, 9)


def test_a_purged_prompt_without_a_vote_drops_out_and_holds_nothing_up(arena, api):
    evaluation = arena.start(judge=True)
    first = Pair.objects.get(position=0).prompt
    api.post(f"/api/v1/replay-sets/{first.replay_set_id}/purge/", {"id": first.key})
    assert len(arena.vote()) == verdict_of(evaluation).observations
    assert verdict_of(evaluation).decision == "promote"
    assert "purged" in verdict_of(evaluation).summary


def test_pairs_settled_by_rule_past_the_prefix_skew_no_figure(arena, api):
    arena.override(new=lambda request: number(request.prompt) % 2 == 0 and Script(""))
    verdict = verdict_of(arena.start(prompts=40))
    figures = api.get(f"/api/v1/verdicts/{verdict.pk}/breakdown/").json()
    assert figures["losses"] == verdict.observations < 10


def test_a_vote_that_cannot_decide_is_followed_by_one_query(arena, django_assert_num_queries):
    verdict = verdict_of(arena.start())
    vote_all(arena.reviewer, preferring("better"), limit=3)
    with django_assert_num_queries(1):
        seal_if_crossed(verdict.contest_id)
    vote_all(arena.reviewer, preferring("better"), limit=10)
    seal_if_crossed(verdict.contest_id)
    assert verdict_of(verdict.evaluation).preference == "win"


def test_a_late_vote_on_a_skipped_pair_can_be_the_deciding_one(arena):
    evaluation = arena.start()
    skip(arena.reviewer, next_pair(arena.reviewer).lease)
    arena.vote(limit=9)
    assert verdict_of(evaluation).preference == "open"
    latecomer = make.user("reviewer")
    vote_all(latecomer, preferring("better"), limit=1)
    commit()
    assert (verdict_of(evaluation).preference, verdict_of(evaluation).human_votes) == ("win", 10)


def test_a_verdict_that_is_read_holds_the_vote_just_cast(arena, api):
    verdict = verdict_of(arena.start())
    vote_all(arena.reviewer, lambda left, right: "tie", limit=2)
    commit()
    assert api.get(f"/api/v1/verdicts/{verdict.pk}/").json()["human_votes"] == 2


def test_answers_that_reviewers_wait_for_go_ahead_of_another_evaluations(arena):
    arena.start("other", judge=True, decided_by="judge", prompts=60, run=False)
    reviewed = arena.start(prompts=60, repeats=3, run=False)
    advance(reviewed.job)
    first = Pair.objects.filter(contest__evaluation=reviewed, position__lt=VOTES_AHEAD)
    awaited = {c for both in first.values_list("challenger__call", "incumbent__call") for c in both}
    assert set(Call.objects.filter(priority__lt=0).values_list("pk", flat=True)) == awaited
    assert len(awaited) == 2 * VOTES_AHEAD
