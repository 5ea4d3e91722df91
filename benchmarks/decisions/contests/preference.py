"""What the win rate is a rate of: traffic, conversations, and the prompts where answers differ."""

from benchmarks.decisions.expectations import expect
from benchmarks.decisions.models import FAIR, GOOD, POOR, STOCK, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import conversations, questions
from benchmarks.decisions.team import Team, require

LOG = questions(12) * 20 + questions(100, start=12)  # twelve prompts are 71% of the rows


@contest
def clear_win(team: Team) -> None:
    """Nova is better on 85% of 200 prompts, and worse on the rest."""
    team.set_up(questions(200), nova=first(170, GOOD, POOR))
    team.run()
    expect(team, "promote", says=["Reviewers preferred", "One person cast all"], never=["ties"])


@contest
def clear_loss(team: Team) -> None:
    """Nova is worse on 42% of the prompts and level on the rest: a win rate of 29%."""
    team.set_up(questions(100), nova=first(42, POOR, FAIR))
    team.run(alpha=0.001)  # enough votes to see the losses, in any order
    expect(team, "keep", says=["Nova loses"])


@contest
def level(team: Team) -> None:
    """Reviewers can't tell the two apart."""
    team.set_up(questions(60), nova=FAIR)
    team.run()
    expect(team, "keep", says=["50%", "Most pairs were ties"], never=["loses"])


@quick_contest
def mostly_identical_and_better(team: Team) -> None:
    """92% of the answers are identical, and Nova wins all the others."""
    team.set_up(questions(200), nova=first(16, GOOD, STOCK), base=STOCK)
    team.run(repeats=1)
    expect(team, "promote", says=["differ on only"])


@contest
def mostly_identical_and_worse(team: Team) -> None:
    """92% of the answers are identical, and Nova loses all the others."""
    team.set_up(questions(200), nova=first(16, POOR, STOCK), base=STOCK)
    team.run()
    expect(team, "keep", says=["Nova loses", "differ on only"])


@contest
def all_identical(team: Team) -> None:
    """The two give the same answer to every prompt."""
    team.set_up(questions(40), nova=STOCK, base=STOCK)
    team.run()
    expect(team, "inconclusive", says=["same answer"], never=["not been compared"])
    require(not team.votes, "Reviewers were shown identical answers.")


@quick_contest
def loses_the_common_prompts(team: Team) -> None:
    """Nova wins 100 prompts, but loses the 12 that are 70% of the log's rows."""
    team.set_up(LOG, nova=first(12, POOR, GOOD))
    team.run(sample=20, alpha=0.01)
    expect(team, "keep")


@contest
def wins_the_common_prompts(team: Team) -> None:
    """Nova loses 100 prompts, but wins the 12 whose counts are 86% of the traffic."""
    team.set_up(questions(12, count=50) + questions(100, start=12), nova=first(12, GOOD, POOR))
    team.run(sample=50)
    expect(team, "promote")


@contest
def uploaded_answers_lose_the_common_prompts(team: Team) -> None:
    """Uploaded answers win 100 prompts, but lose the 12 that are 70% of the log's rows."""
    team.replay_set = team.add_set(LOG)
    team.upload_arm("Base", lambda number: FAIR)
    team.upload_arm("Nova", lambda number: POOR if number < 12 else GOOD)
    team.add_workload()
    team.run(alpha=0.01, overlap_share=0)
    expect(team, "keep")


@quick_contest
def few_conversations(team: Team) -> None:
    """A log of 200 turns holds 20 conversations. Nova wins 4 and ties 16: too few to tell."""
    team.set_up(conversations(20, turns=10), nova=first(4, GOOD, FAIR))
    team.run(alpha=0.02)  # or 16 ties in a row could turn it down
    verdict = expect(team, "inconclusive", says=["more prompts"])
    require(verdict["human_votes"] == 20, f"It took {verdict['human_votes']} votes, not 20.")


@contest
def many_conversations(team: Team) -> None:
    """A log of 240 turns holds 60 conversations. Nova wins 50 and ties 10."""
    team.set_up(conversations(60, turns=4), nova=first(50, GOOD, FAIR))
    team.run()
    expect(team, "promote", never=["conversations"])


@contest
def small_set(team: Team) -> None:
    """Of only 20 prompts, Nova wins 12 and ties 8."""
    team.set_up(questions(20), nova=first(12, GOOD, FAIR))
    team.run()
    expect(team, "promote")


@contest
def small_set_with_every_repeat(team: Team) -> None:
    """On each of 30 prompts, two of Nova's three answers are better and one is worse."""
    team.set_up(questions(30), nova=lambda call: POOR if call.earlier == 0 else GOOD)
    team.run(vote_each_repeat=True)
    expect(team, "promote", says=["67%"])


@contest
def repeats_are_not_prompts(team: Team) -> None:
    """Nova wins all twelve votes, but they are on the repeats of only four prompts."""
    team.set_up(questions(4), nova=GOOD)
    team.run(vote_each_repeat=True)
    verdict = expect(team, "inconclusive", says=["more prompts"])
    require(verdict["human_votes"] == 12, f"It took {verdict['human_votes']} votes, not 12.")


@contest
def several_challengers(team: Team) -> None:
    """Nova is better, Echo is level and Dusk is worse."""
    team.set_up(questions(60), nova=first(50, GOOD, FAIR))
    team.add_arm("Echo", FAIR)
    team.add_arm("Dusk", POOR)
    team.run(race=False)
    expect(team, "keep", challenger="Dusk", says=["Dusk loses"])
    expect(team, "keep", challenger="Echo", never=["loses"])
    expect(team, "promote")
