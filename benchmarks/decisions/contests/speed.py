"""Slow and unreliable providers, and noisy ones that deserve no veto."""

from dataclasses import replace
from itertools import count

from benchmarks.decisions.expectations import expect, expect_words
from benchmarks.decisions.models import FAIR, GOOD, Answer, Behaviour, Call, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import questions
from benchmarks.decisions.team import Team, require
from tests.support import remote
from tests.support.provider import Script

TWELVE_BURSTS = 60 / 86_400  # latency_days
CALLS_IN_A_BURST = 8


def failing(status: int, every: int, answer: Answer, prompts: int = 1000) -> Behaviour:
    """On each of the first `prompts` prompts, the first call fails, and then one in `every`."""
    faulty = first(prompts, Script(status=status), answer)
    return lambda call: answer if call.earlier % every else faulty(call)


def with_a_slow_spell(burst: int, seconds: float, answer: Answer) -> Behaviour:
    samples = count()

    def behave(call: Call) -> Answer:
        is_slow = call.is_latency_sample and next(samples) // CALLS_IN_A_BURST == burst
        return replace(answer, delay=seconds if is_slow else 0.1)

    return behave


@contest
def slow_to_start(team: Team) -> None:
    """Nova is preferred, but takes 1.4 s to start against 0.3 s."""
    team.set_up(questions(30), nova=Answer(1, delay=1.4), base=Answer(0, delay=0.3))
    team.run(timed=True, latency_days=TWELVE_BURSTS)
    says = [r"preferred Nova \(100%\), but it is [\d.]+ times slower to start", "limit is 0.2 s"]
    expect(team, "keep", vetoes=["latency"], says=says)


@contest
def slow_spells_on_both_sides(team: Team) -> None:
    """Nova is better and as fast. Each provider has one slow spell, and Nova's is the worse."""
    team.set_up(questions(30), with_a_slow_spell(3, 2, GOOD), with_a_slow_spell(8, 0.8, FAIR))
    team.run(timed=True, latency_days=TWELVE_BURSTS)
    expect(team, "promote")


@quick_contest
def retries_hide_server_errors(team: Team) -> None:
    """Nova is preferred, but a quarter of its calls fail with HTTP 500 and are retried."""
    team.set_up(questions(30), nova=lambda call: GOOD if call.index % 4 < 3 else Script(status=500))
    team.run()
    expect(team, "keep", vetoes=["latency"], says=[r"[123]\d\.\d% of its calls fail", "limit"])


@contest
def retries_hide_many_server_errors(team: Team) -> None:
    """Nova is preferred, but on 77% of the prompts every other call fails with HTTP 500."""
    team.set_up(questions(30), nova=failing(500, 2, GOOD, prompts=23))
    team.run()
    expect(team, "keep", vetoes=["latency"], says=[r"[5-7]\d\.\d% of its calls fail", "limit"])


@contest
def both_have_server_errors(team: Team) -> None:
    """Nova is better, and a quarter of both models' calls fail with HTTP 500."""
    team.set_up(questions(30), nova=failing(500, 4, GOOD), base=failing(500, 4, FAIR))
    team.run()
    expect(team, "promote")


@contest
def rate_limited(team: Team) -> None:
    """Nova is better, and meets a rate limit on a third of the prompts."""
    team.set_up(questions(30), nova=failing(429, 4, GOOD, prompts=10))
    team.run()
    expect(team, "promote", never=["fail"])


@quick_contest
def uploaded_with_total_times_only(team: Team) -> None:
    """Nova is better, and its answers were uploaded with `total_ms` but no first token."""
    team.replay_set = team.add_set(questions(20))
    team.upload_arm("Base", lambda number: FAIR, total_ms=60)
    team.upload_arm("Nova", lambda number: GOOD, total_ms=51)
    team.add_workload()
    team.run(timed=True)
    gates = expect(team, "promote")["gates"]
    expect_words(" ".join(gate["detail"] for gate in gates), ["51 ms"], ["first token takes"])
    answers = remote.rows(team.api, f"evaluations/{team.evaluation}/answers/")
    require({answer["ttft_ms"] for answer in answers} == {None}, "A first token was made up.")


@contest
def default_policy(team: Team) -> None:
    """Nova is better and otherwise equal. The probes run, and an admin waives the latency week."""
    team.set_up(questions(30), nova=GOOD)
    team.start(timed=True, probes=True, latency_days=7)
    team.review(until=lambda: "Waiting for the latency samples." in team.verdict()["summary"])
    expect(team, "pending", says=["preferred Nova"], never=["Promote"])
    team.act("waive", gate="latency", reason="It runs overnight.")
    expect(team, "promote", says=["It runs overnight"])
