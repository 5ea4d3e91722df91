"""A challenger that wins overall, and how it does in one category."""

from benchmarks.decisions.expectations import expect
from benchmarks.decisions.models import FAIR, GOOD, POOR, STOCK, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import in_categories
from benchmarks.decisions.team import Team

PROMPTS = in_categories(legal=25, billing=60, orders=60, returns=55)


@quick_contest
def collapses_in_a_category(team: Team) -> None:
    """Nova wins overall, and loses 24 of the 25 legal prompts."""
    team.set_up(PROMPTS, nova=first(24, POOR, GOOD))
    team.run(sample=20, repeats=1)
    expect(team, "keep", vetoes=["categories"], says=["preferred Nova", "legal", "limit"])


@contest
def admin_accepts_the_collapse(team: Team) -> None:
    """The same, and an admin accepts that loss."""
    team.set_up(PROMPTS, nova=first(24, POOR, GOOD))
    team.run()
    expect(team, "keep", vetoes=["categories"])
    team.act("waive", gate="categories", reason="Lawyers answer those.")
    team.review()
    expect(team, "promote", says=["legal", "Lawyers answer those"])


@contest
def collapses_in_two_categories(team: Team) -> None:
    """Nova loses every legal and every tax prompt. An admin accepts only the first loss."""
    team.set_up(in_categories(legal=25, tax=25, orders=250), nova=first(50, POOR, GOOD))
    team.run(sample=50)
    summary = expect(team, "keep", vetoes=["categories"])["summary"]
    if unseen := [name for name in ("legal", "tax") if name not in summary]:
        team.act("waive", gate="categories", reason="Specialists answer those.")
        team.review()
        expect(team, "keep", vetoes=["categories"], says=unseen)


@contest
def level_in_a_category(team: Team) -> None:
    """Nova wins overall, and ties on the legal prompts."""
    team.set_up(PROMPTS, nova=first(25, FAIR, GOOD))
    team.run(sample=50)
    expect(team, "promote", never=["loses"])


@contest
def identical_in_a_category(team: Team) -> None:
    """Nova wins overall, and gives the same answers as Base to the legal prompts."""
    team.set_up(PROMPTS, nova=first(25, STOCK, GOOD), base=STOCK)
    team.run(sample=50)
    expect(team, "promote", never=["loses"])


@contest
def loses_a_category_of_two_prompts(team: Team) -> None:
    """Nova wins all but the two legal prompts, which are too few for a veto."""
    team.set_up(in_categories(legal=2, orders=38), nova=first(2, POOR, GOOD))
    team.run()
    expect(team, "promote")
