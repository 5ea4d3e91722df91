from collections import Counter
from datetime import timedelta
from itertools import count

import pytest
from django.db.models import F
from django.utils import timezone
from pytest_django.asserts import assertContains

from judging.evaluations.advance import advance
from judging.latency import bursts
from judging.models import Notice, Verdict
from judging.upkeep.waived_gates import sample_after_waivers
from judging.verdicts import promotion
from judging.verdicts.causes import Cause
from judging.verdicts.refresh import refresh
from models_registry.engine.driver import drive
from models_registry.models import Call, Price
from models_registry.wire.types import REJECTED, Request
from reviews.answers import worth_reusing
from reviews.models import Answer, Evaluation, Pair
from tests.support.contests import number, status_of, verdict_of
from tests.support.provider import Script
from tests.support.worker import settle, sweep


def slow_down(arm, **added):
    for rows in (Answer.objects.filter(run__arm=arm), Call.objects.filter(arm=arm)):
        rows.update(**{name: F(name) + ms for name, ms in added.items()})


def answers_of(arena, model):
    return list(
        Answer.objects.filter(run__arm=arena.arm(model)).order_by("pk").values_list("pk", flat=True)
    )


def latency_gate(evaluation):
    return refresh(verdict_of(evaluation).pk, Cause.RECHECK).gate("latency").as_json()


@pytest.fixture
def pass_hours(time_machine):
    def pass_hours(hours, up=True):
        for _ in range(hours // 2):
            time_machine.move_to(timezone.now() + timedelta(hours=2))
            if up:
                bursts.sync_latency_calls(Evaluation.objects.get(), [Verdict.objects.get()])
                drive("test", linger=0)
        if up:
            sweep()

    return pass_hours


@pytest.mark.parametrize(
    ("incumbent", "challenger", "status"),
    [
        ((100, 1000), (250, 1400), "pass"),
        ((100, 1000), (350, 1000), "fail"),
        ((100, 1000), (100, 1600), "fail"),
        ((50, 100), (50, 280), "pass"),
    ],
)
def test_the_gate_on_the_runs_own_timings(arena, incumbent, challenger, status):
    evaluation = arena.start(prompts=40)
    for model, (ttft_ms, total_ms) in {"old": incumbent, "new": challenger}.items():
        Answer.objects.filter(run__arm=arena.arm(model)).update(ttft_ms=ttft_ms, total_ms=total_ms)
    refresh(verdict_of(evaluation).pk, Cause.RECHECK)
    assert verdict_of(evaluation).gate("latency").status == status


@pytest.mark.parametrize(("slow", "status"), [(slice(10, 16), "pass"), (slice(None), "fail")])
def test_one_slow_spell_warns_and_steady_slowness_vetoes(arena, slow, status):
    evaluation = arena.start(prompts=40)
    Answer.objects.update(ttft_ms=280, total_ms=2000)
    Answer.objects.filter(pk__in=answers_of(arena, "new")[slow]).update(ttft_ms=1400)

    gate = latency_gate(evaluation)
    clause = "t is 5 times slower to start (1.4 s against 0.28 s; the limit is 0.2 s more)"
    assert (gate["status"], gate["veto"], gate["warning"]) in [
        ("fail", f"i{clause}", ""),
        ("pass", "", f"I{clause}, though that could be chance."),
    ]
    assert gate["status"] == status


def failing_first(attempts, on=lambda request: True):
    seen = Counter()

    def answer(request):
        seen[request.prompt] += 1
        return on(request) and seen[request.prompt] <= attempts and Script(status=500)

    return answer


# Where every call fails at first, the one that is answered first seems to end an outage.
@pytest.mark.parametrize(("attempts", "every", "rate"), [(1, 4, 0.25), (3, 1, 47 / 48)])
def test_errors_that_retries_hide_are_shown_and_veto(arena, api, pages, attempts, every, rate):
    arena.override(new=failing_first(attempts, lambda r: number(r.prompt) % every == 0))
    evaluation = arena.start(prompts=48)

    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.gate("failures").status) == ("keep", "pass")
    assert verdict.gate("latency").veto == (
        f"{rate:.1%} of its calls fail at the first attempt (against 0.0%; the limit is 5 points"
        " more), most often with “HTTP 500: Scripted error 500”"
    )
    arms = api.get(f"/api/v1/verdicts/{verdict.pk}/latency/").json()["arms"]
    assert [(arm["first_attempt_failure_rate"], arm["error_rate"]) for arm in arms] == [
        (rate, 0),
        (0, 0),
    ]
    cell = f'<td class="number">{rate:.1%}</td>'
    assertContains(pages.get(f"/verdicts/{verdict.pk}/latency/"), cell, html=True)
    assert [worth_reusing(run) for run in (verdict.contest.run, evaluation.incumbent_run)] == [
        False,
        True,
    ]


def test_errors_are_compared_even_where_reused_timings_are_not(arena, time_machine):
    workload = arena.workload(prompts=10)
    arena.start("other", workload=workload)
    time_machine.move_to(timezone.now() + timedelta(hours=5))
    arena.override(new=failing_first(1))
    assert verdict_of(arena.start(workload=workload)).gate("latency").status == "fail"


def test_an_outage_does_not_count_in_a_runs_own_calls(arena):
    evaluation = arena.start(prompts=40)
    Answer.objects.update(ttft_ms=100, total_ms=200)
    Answer.objects.filter(pk__in=answers_of(arena, "new")[5:30]).update(first_attempt_failed=True)

    gate = latency_gate(evaluation)
    assert (gate["status"], gate["figures"]["failed_first_attempts"]["challenger"]) == ("pass", 0)
    assert f"25 calls to {arena.arm('new')} failed in an outage" in gate["detail"]


@pytest.mark.parametrize(("bad_bursts", "status"), [(3, "pass"), (12, "fail")])
def test_each_burst_with_errors_counts_once(arena, pass_hours, bad_bursts, status):
    sent = count()

    def half_fail(request):
        if not request.prompt.startswith("["):
            return None
        return (call := next(sent)) % 2 and call < 4 * bad_bursts and Script(status=500)

    arena.override(new=half_fail)
    slack = {"ttft_tolerance_ms": 5000, "total_time_tolerance_ms": 5000}
    evaluation = arena.start(prompts=14, latency_days=1, latency_concurrency=4, **slack)
    Pair.objects.update(human_score=1)
    pass_hours(24)

    gate = verdict_of(evaluation).gate("latency").as_json()
    assert (gate["status"], "could be chance" in gate["warning"]) == (status, status == "pass")
    assert gate["figures"]["failed_first_attempts"]["challenger"] == pytest.approx(bad_bursts / 26)


def test_errors_in_part_of_the_run_are_not_put_down_to_chance(arena):
    evaluation = arena.start(prompts=60)
    early = [pk for place, pk in enumerate(answers_of(arena, "new")[:40]) if place % 4]
    Answer.objects.filter(pk__in=early).update(first_attempt_failed=True)

    gate = latency_gate(evaluation)
    assert (gate["status"], gate["warning"]) == (
        "pass",
        "50.0% of its calls fail at the first attempt (against 0.0%; the limit is 5 points more),"
        " though only in part of the run, which may have been its provider's bad spell.",
    )
    assert "chance" not in gate["detail"]


def test_the_samples_hidden_errors_are_told_while_the_week_runs(arena):
    arena.override(new=failing_first(1))
    gate = verdict_of(arena.start(prompts=10, latency_days=7)).gate("latency").as_json()
    assert gate["status"] == "pending"
    assert gate["warning"].startswith("So far, 90.0% of its calls fail at the first attempt")


def test_prompts_that_one_arm_cannot_take_make_the_other_neither_slow_nor_dear(arena):
    evaluation = arena.start(prompts=40)
    Answer.objects.update(ttft_ms=100, total_ms=200, input_tokens=10, output_tokens=10)
    for model in ("old", "new"):
        Price.objects.create(arm=arena.arm(model), input=1, output=1)
    Answer.objects.filter(pk__in=answers_of(arena, "old")[::2]).update(
        outcome="error", finish_reason=REJECTED
    )
    Answer.objects.filter(pk__in=answers_of(arena, "new")[::2]).update(
        ttft_ms=900, total_ms=5000, input_tokens=9000
    )

    verdict = refresh(verdict_of(evaluation).pk, Cause.RECHECK)
    assert verdict.gate("latency").figures.p95_total_ms.challenger == 200
    assert verdict.costs.ratio.estimate == pytest.approx(1)
    assert "leaves out 20 answers" in verdict.gate("cost").detail


def test_a_time_out_counts_as_slow(arena):
    evaluation = arena.start(prompts=40, failure_tolerance=1, category_failure_tolerance=1)
    timed_out = answers_of(arena, "new")[::4]
    Answer.objects.filter(pk__in=timed_out).update(
        outcome="error", timed_out=True, ttft_ms=None, total_ms=600_000
    )
    refresh(verdict_of(evaluation).pk, Cause.RECHECK)
    assert verdict_of(evaluation).gate("latency").status == "fail"


def test_a_week_with_an_outage_grows_until_it_has_most_of_its_bursts(arena, api, pages, pass_hours):
    evaluation = arena.start(
        prompts=14,
        latency_days=7,
        latency_concurrency=1,
        ttft_tolerance_ms=5000,
        total_time_tolerance_ms=5000,
    )
    Pair.objects.update(human_score=1)
    pass_hours(48)
    assert (
        verdict_of(evaluation).gate("latency").detail
        == "2 of 7 days, with 25 of 84 planned bursts."
    )
    pass_hours(40, up=False)
    pass_hours(80)
    verdict = verdict_of(evaluation)
    assert (verdict.decision, verdict.preference) == ("pending", "win")
    assert "65 of 84" in verdict.gate("latency").detail
    pass_hours(6)
    assert (verdict_of(evaluation).decision, status_of(evaluation)) == ("promote", "finished")

    report = api.get(f"/api/v1/verdicts/{verdict.pk}/latency/").json()
    assert (report["bursts_seen"], len(report["gaps"])) == (68, 1)
    assert [arm["calls"] for arm in report["arms"]] == [68, 68]
    assert set(report["arms"][0]["total"]["quantiles"]) == {"p50", "p95", "p99"}
    assert len(report["arms"][0]["total"]["p95_by_day"]) >= 6
    assert pages.get(f"/verdicts/{verdict.pk}/latency/").text.count('class="line challenger"') == 4


def test_sampling_goes_on_after_a_waiver_and_admins_hear_of_a_failure(arena, time_machine):
    verdict = arena.won(latency_days=0.5, latency_concurrency=4)
    promotion.waive(verdict, "latency", "No time.", arena.admin)
    promotion.promote(verdict, arena.admin)
    for _ in range(12):
        slow_down(arena.arm("new"), ttft_ms=2000, total_ms=2000)
        time_machine.move_to(timezone.now() + timedelta(hours=1))
        sample_after_waivers()
        sweep()
    assert verdict_of(verdict.evaluation).decision == "keep"
    assert "slower to start" in Notice.objects.get().text


def test_cancelling_stops_the_sampling_after_a_waiver(arena, api, time_machine):
    verdict = arena.won(latency_days=0.5, latency_concurrency=4)
    promotion.waive(verdict, "latency", "No time.", arena.admin)
    settle()
    assert api.post(f"/api/v1/evaluations/{verdict.evaluation_id}/cancel/").status_code == 200
    made = len(arena.server.requests)
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    sample_after_waivers()
    sweep()
    assert (len(arena.server.requests), verdict_of(verdict.evaluation).decision) == (
        made,
        "promote",
    )


def test_a_burst_gives_both_arms_the_same_prompts_and_is_not_retried(arena):
    arena.override(new=lambda request: request.prompt.startswith("[") and Script(status=500))
    evaluation = arena.start(latency_days=7, latency_concurrency=5)
    advance(evaluation.job)
    burst = [request for request in arena.server.requests if request.prompt.startswith("[")]
    old, new = (
        sorted(r.prompt.split("\n")[1] for r in burst if r.model == m) for m in ("old", "new")
    )
    assert old == new
    assert len({request.prompt for request in burst}) == len(burst) == 10


def test_no_sample_shares_a_prefix_that_a_provider_could_have_cached():
    tool = {"type": "function", "function": {"name": "look_up"}}
    request = Request([{"role": "system", "content": [{"type": "text", "text": "Long."}]}], [tool])
    sent = bursts.uncached(request, "abc")
    assert "abc" in sent.messages[0]["content"][0]["text"]
    assert "abc" in sent.tools[0]["function"]["description"]
    assert request.tools == [{"type": "function", "function": {"name": "look_up"}}]


def test_timings_reused_from_another_day_are_not_compared(arena, time_machine):
    workload = arena.workload(prompts=10)
    arena.start("other", workload=workload)
    time_machine.move_to(timezone.now() + timedelta(hours=5))
    gate = verdict_of(arena.start(workload=workload)).gate("latency").as_json()
    assert (gate["status"], "different times" in gate["detail"]) == ("skipped", True)
