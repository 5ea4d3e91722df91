"""A provider's or an account's trouble, which must not count, and a model's own, which must."""

import time
from random import Random

from benchmarks.decisions.expectations import expect, expect_words
from benchmarks.decisions.models import GOOD, Answer, Behaviour, Call
from benchmarks.decisions.playing import contest
from benchmarks.decisions.prompts import questions
from benchmarks.decisions.team import Team, require
from tests.support import remote
from tests.support.provider import Script

OUTAGE_SECONDS = 20
OVERLOADED = Script(status=529, error="Overloaded")
ON_HOLD = Script(status=400, error="This organization is on hold.")


def with_an_outage(failure: Script, from_call: int) -> Behaviour:
    began: list[float] = []

    def behave(call: Call) -> Answer | Script:
        if call.index < from_call:
            return GOOD
        began.append(time.monotonic())
        return failure if began[-1] - began[0] < OUTAGE_SECONDS else GOOD

    return behave


def expect_a_clean_win(team: Team) -> None:
    expect(team, "promote", never=["fail(?!ed then are in no figure)"])
    answers = remote.rows(team.api, f"evaluations/{team.evaluation}/answers/")
    marks = {(answer["outcome"], answer["first_attempt_failed"]) for answer in answers}
    require(marks == {("ok", False)}, f"The trouble left its mark on the answers: {marks}")


@contest
def outage_from_the_start(team: Team) -> None:
    """Nova is better, and its provider answers HTTP 529 for the first 20 s."""
    team.set_up(questions(30), nova=with_an_outage(OVERLOADED, from_call=0))
    team.start()
    path = f"evaluations/{team.evaluation}/"
    team.wait_for(lambda: "Overloaded" in str(team.get(path)["waiting_on"]), "the provider's words")
    team.review()
    expect_a_clean_win(team)


@contest
def streams_break_midway(team: Team) -> None:
    """Nova is better at the same price. After 40 calls, its streams are cut for 20 s."""
    team.set_up(questions(30), nova=with_an_outage(Script("Half " * 200, cut=True), from_call=40))
    team.set_prices(Base=1, Nova=1)
    team.run()
    expect_a_clean_win(team)


@contest
def account_put_on_hold(team: Team) -> None:
    """Nova is better. After 40 calls, all get HTTP 400 until an admin mends the account."""
    team.set_up(questions(30), nova=lambda call: GOOD if call.index < 40 else ON_HOLD)
    team.start()
    team.wait_for(team.has_ended, "the pause")
    expect_words(team.get(f"evaluations/{team.evaluation}/")["reason"], ["is on hold"])
    team.models.behaviours["Nova"] = GOOD
    team.post(f"evaluations/{team.evaluation}/resume/")
    team.review()
    expect_a_clean_win(team)


@contest
def fails_half_its_calls_at_random(team: Team) -> None:
    """Nova is preferred, but each of its calls is as likely as not to get HTTP 529."""
    chance = Random(0)
    team.set_up(questions(40), nova=lambda call: OVERLOADED if chance.random() < 0.5 else GOOD)
    team.run()
    verdict = team.verdict()
    team.outcome = verdict["decision"]
    require(team.outcome == "keep", f"The decision should be keep: {verdict['summary']}")
    expect_words(verdict["summary"], ["fail"])
