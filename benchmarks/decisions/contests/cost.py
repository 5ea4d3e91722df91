"""Prices, and the route by which a cheaper model that is no worse is promoted."""

from threading import Event

from benchmarks.decisions.expectations import expect
from benchmarks.decisions.models import FAIR, GOOD, POOR, Answer, Call
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import questions
from benchmarks.decisions.team import PATIENCE, Team


@contest
def dearer_while_the_gates_wait(team: Team) -> None:
    """Nova is level at 2.5 times the price. The cost route is on, and its last answer is late."""
    released = Event()
    team.callback(released.set)

    def nova(call: Call) -> Answer:
        if call.index == 3 * 100 - 1:
            released.wait(PATIENCE)
        return FAIR

    team.set_up(questions(100), nova)
    team.set_prices(Base=2, Nova=5)
    team.start(cost_route=True)
    team.review(until=lambda: team.verdict()["preference"] != "open")
    expect(team, "pending", never=["cheaper", "less", "Promote"])
    released.set()
    team.review()
    expect(team, "keep", vetoes=["cost"], says=["2.5 times", "limit"], never=["cheaper"])


@contest
def level_and_cheaper(team: Team) -> None:
    """Nova is level at a quarter of the price, and the cost route is on."""
    team.set_up(questions(80), nova=FAIR)
    team.set_prices(Base=4, Nova=1)
    team.run(cost_route=True)
    expect(team, "promote", says=["no worse", r"7(5|4\.9)\S*% less"], never=["preferred"])


@contest
def level_and_hardly_cheaper(team: Team) -> None:
    """Nova is level at 90% of the price, and the cost route is on."""
    team.set_up(questions(80), nova=FAIR)
    team.set_prices(Base=10, Nova=9)
    team.run(cost_route=True)
    expect(team, "keep")


@contest
def worse_and_cheaper(team: Team) -> None:
    """Nova is worse at a quarter of the price, and the cost route is on."""
    team.set_up(questions(40), nova=POOR)
    team.set_prices(Base=4, Nova=1)
    team.run(cost_route=True)
    expect(team, "keep", says=["Nova loses"], never=["no worse"])


@quick_contest
def price_rises_after_promotion(team: Team) -> None:
    """Nova is better at 1.2 times the price, and is promoted. Then it costs five times as much."""
    team.set_up(questions(20), nova=GOOD)
    team.set_prices(Base=1, Nova=1.2)
    team.run()
    expect(team, "promote", says=["1.2 times as much"])
    team.act("promote")
    team.set_prices(Nova=5)
    team.wait_for(lambda: team.verdict()["decision"] != "promote", "the new price to count")
    expect(team, "keep", vetoes=["cost"], says=["Nova is the default", "limit"], never=["Keep"])
