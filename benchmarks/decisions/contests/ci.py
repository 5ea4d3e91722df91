"""`unseat check`: 0 is a pass, 10 a regression, and 11 too few prompts to tell."""

from benchmarks.decisions.contests.answers import CHECKS, GOOD_DRAFT
from benchmarks.decisions.expectations import expect_exit
from benchmarks.decisions.models import FAIR, GOOD, POOR, STOCK, Answer, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import in_categories, questions
from benchmarks.decisions.team import Team


@quick_contest
def check_five_prompts_all_lost(team: Team) -> None:
    """Nova loses all of five prompts."""
    expect_exit(team, team.check(questions(5), nova=POOR), 10, 11, never=["No regression"])


@contest
def check_drop_on_twenty_prompts(team: Team) -> None:
    """Nova loses 8 of 20 prompts and ties the rest: a drop to 0.30."""
    done = team.check(questions(20), nova=first(8, POOR, FAIR))
    expect_exit(team, done, 10, 11, never=["No regression"])


@contest
def check_drop_on_enough_prompts(team: Team) -> None:
    """Nova loses 40 of 100 prompts and ties the rest: a drop to 0.30."""
    expect_exit(team, team.check(questions(100), nova=first(40, POOR, FAIR)), 10)


@contest
def check_failed_checks(team: Team) -> None:
    """The judge prefers Nova, but it fails 60% of the checks."""
    done = team.check(questions(40, checks=CHECKS), nova=first(24, GOOD_DRAFT, GOOD))
    # The veto can come after 12, 30 or all 40 prompts, each answered three times.
    expect_exit(team, done, 10, says=[r"only (\d+ of its (36|90)|48 of its 120) answers pass"])


@contest
def check_mostly_identical_and_worse(team: Team) -> None:
    """92% of the answers are identical, and Nova loses all the others."""
    expect_exit(team, team.check(questions(200), first(16, POOR, STOCK), base=STOCK), 10)


@contest
def check_collapse_in_a_category(team: Team) -> None:
    """Nova wins overall, and loses every legal prompt."""
    done = team.check(in_categories(legal=15, orders=85), nova=first(15, POOR, GOOD))
    expect_exit(team, done, 10, says=["legal"])


@quick_contest
def check_identical(team: Team) -> None:
    """The two give the same answers to all 40 prompts."""
    done = team.check(questions(40), nova=STOCK, base=STOCK)
    expect_exit(team, done, 0, says=["No regression", "identical"])


@contest
def check_level_on_enough_prompts(team: Team) -> None:
    """The two are level on 60 prompts."""
    expect_exit(team, team.check(questions(60), nova=FAIR), 0, says=["No regression"])


@contest
def check_level_on_five_prompts(team: Team) -> None:
    """The two are level on five prompts, which can't rule out a drop."""
    expect_exit(team, team.check(questions(5), nova=FAIR), 11, says=[r"\d+ would do"])


@contest
def check_level_and_slower(team: Team) -> None:
    """The two are level on 60 prompts, and Nova takes 1.5 s longer to start."""
    done = team.check(questions(60), nova=Answer(0, delay=1.5))
    expect_exit(team, done, 0, says=["No regression", "Note: .*slower"])
