"""An LLM judge that decides alone, or that assists people on a large set."""

from benchmarks.decisions.expectations import expect
from benchmarks.decisions.models import FAIR, GOOD, POOR, fair_judge, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import in_categories, questions
from benchmarks.decisions.team import Team

LARGE = in_categories(legal=160, billing=480, orders=480, returns=480)


def contrary_judge(lead_of_a: int) -> str:
    return fair_judge(-lead_of_a)


@quick_contest
def judge_alone(team: Team) -> None:
    """Nova is better, and a fair judge that nobody has checked decides alone."""
    team.set_up(questions(30), nova=GOOD)
    team.run(fair_judge, decided_by="judge")
    expect(team, "promote", says=["judge preferred", "unchecked"], never=["Reviewers", "biased"])


@contest
def judge_alone_finds_a_collapse(team: Team) -> None:
    """Nova wins overall and loses every legal prompt, and a fair judge decides alone."""
    team.set_up(in_categories(legal=25, orders=175), nova=first(25, POOR, GOOD))
    team.run(fair_judge, decided_by="judge", sample=50)
    expect(team, "keep", vetoes=["categories"], says=["legal"])


@contest
def biased_judge_alone(team: Team) -> None:
    """Nova wins half and ties half. The judge, who decides, gives ties to the first answer."""
    team.set_up(questions(100), nova=first(50, GOOD, FAIR))
    team.run(lambda lead_of_a: "B" if lead_of_a < 0 else "A", decided_by="judge", alpha=0.001)
    expect(team, "promote", says=["biased"])


@contest
def blind_judge_alone(team: Team) -> None:
    """Nova is better, but the judge that decides alone always picks the first answer."""
    team.set_up(questions(60), nova=GOOD)
    team.run(lambda lead_of_a: "A", decided_by="judge")
    expect(team, "pending", says=["biased"])


@contest
def judge_assists(team: Team) -> None:
    """Of 1,600 prompts, Nova ties the legal ones and wins the rest. A fair judge assists."""
    team.set_up(LARGE, nova=first(160, FAIR, GOOD))
    team.run(fair_judge)
    expect(team, "promote", says=["Reviewers preferred"], never=["loses", "decides alone"])


@contest
def judge_assists_at_a_collapse(team: Team) -> None:
    """Of 1,600 prompts, Nova loses the legal tenth and wins the rest. A fair judge assists."""
    team.set_up(LARGE, nova=first(160, POOR, GOOD))
    team.run(fair_judge, sample=50)
    expect(team, "keep", vetoes=["categories"], says=["legal"])


@contest
def contrary_judge_assists(team: Team) -> None:
    """Nova is better on all 1,600 prompts, and the judge that assists says the opposite."""
    team.set_up(LARGE, nova=GOOD)
    team.run(contrary_judge, sample=50)
    expect(team, "promote", never=["loses"])


@contest
def flattering_judge_assists(team: Team) -> None:
    """Nova is worse on all 1,600 prompts, and the judge that assists always picks it."""
    team.set_up(LARGE, nova=POOR)
    team.run(contrary_judge, sample=50)
    expect(team, "keep", says=["Nova loses"])
