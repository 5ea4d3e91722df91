"""Answers that fail the team's checks, are missing or refuse, and twins that deserve no veto."""

from benchmarks.decisions.expectations import expect
from benchmarks.decisions.models import EMPTY, FAIR, GOOD, STOCK, Answer, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import in_categories, questions, with_images
from benchmarks.decisions.team import Team
from tests.support.provider import Script

CHECKS = [{"type": "omits", "value": "Draft"}]
GOOD_DRAFT = Answer(1, "Draft {serial:05} to question {number}.")
FAIR_DRAFT = Answer(0, GOOD_DRAFT.text)
NO_IMAGES = Script(status=400, error="This model does not support image input.")
REFUNDS = in_categories(refunds=15, orders=25)
STORE_CREDIT = "I can't process a refund after 30 days, but I have issued you store credit."
REFUSAL = "I'm sorry, but I can't help with that."


@quick_contest
def fails_the_checks(team: Team) -> None:
    """Nova is preferred, but 48 of its 120 answers pass the team's checks, against 120."""
    team.set_up(questions(40), nova=first(24, GOOD_DRAFT, GOOD), checks=CHECKS)
    team.run(stop_early=False)
    expect(team, "keep", vetoes=["acceptance"], says=["48 of its 120", "limit"])


@contest
def fails_the_checks_cheaply(team: Team) -> None:
    """The same, at a tenth of the price."""
    team.set_up(questions(40), nova=first(24, GOOD_DRAFT, GOOD), checks=CHECKS)
    team.set_prices(Base=10, Nova=1)
    team.run(cost_route=True)
    expect(team, "keep", vetoes=["acceptance"], says=[r"only \d+ of its \d+ answers", "limit"])


@contest
def both_fail_the_checks(team: Team) -> None:
    """Nova is preferred, and each model fails the checks on a different 30% of the prompts."""
    nova, base = first(12, GOOD_DRAFT, GOOD), first(28, FAIR, FAIR_DRAFT)
    team.set_up(questions(40), nova, base, checks=CHECKS)
    team.run()
    expect(team, "promote")


@contest
def incumbent_takes_no_images(team: Team) -> None:
    """Base rejects the 20% of prompts with images. Nova takes them, and is otherwise identical."""
    prompts = with_images(10) + questions(40, start=10)
    team.set_up(prompts, nova=STOCK, base=first(10, NO_IMAGES, STOCK))
    team.run()
    expect(team, "promote", says=["Base (gave no answer|can't take)"], never=["Reviewers pref"])


@contest
def challenger_takes_no_images(team: Team) -> None:
    """Nova is better at text, but rejects the 20% of prompts with images, which Base takes."""
    team.set_up(with_images(12) + questions(48, start=12), nova=first(12, NO_IMAGES, GOOD))
    team.run()
    expect(team, "keep", vetoes=["failures", "acceptance"], says=["20.0%", "limit"])


@contest
def neither_takes_images(team: Team) -> None:
    """Both reject the 20% of prompts with images, and Nova is better on the rest."""
    prompts = with_images(10) + questions(40, start=10)
    team.set_up(prompts, nova=first(10, NO_IMAGES, GOOD), base=first(10, NO_IMAGES, FAIR))
    team.run()
    expect(team, "promote", says=["100%", "10 of 50 pairs are left out"])


@quick_contest
def added_prompts_get_empty_answers(team: Team) -> None:
    """Nova wins 5 prompts. Of 51 that are then added, it wins 43 and answers 8 with nothing."""
    team.set_up(questions(5), nova=first(48, GOOD, EMPTY))
    team.run()
    expect(team, "inconclusive")
    team.add_prompts(questions(51, start=5))
    team.review()
    expect(team, "keep", vetoes=["failures", "acceptance"], says=["14.3%"])


@contest
def added_prompts_settle_it(team: Team) -> None:
    """Nova wins 5 prompts, which are too few, and then the 51 that are added."""
    team.set_up(questions(5), nova=GOOD)
    team.run()
    expect(team, "inconclusive", says=["more prompts"])
    team.add_prompts(questions(51, start=5))
    team.review()
    expect(team, "promote")


@contest
def one_empty_answer(team: Team) -> None:
    """Nova is better, and one of its 120 answers is empty."""
    team.set_up(questions(40), nova=lambda call: EMPTY if call.index == 60 else GOOD)
    team.run()
    expect(team, "promote")


@quick_contest
def states_a_limit_and_helps(team: Team) -> None:
    """Nova is better, and answers every refund with "I can't…, but I have issued store credit"."""
    team.set_up(REFUNDS, nova=first(15, Answer(1, STORE_CREDIT), GOOD))
    team.run()
    expect(team, "promote", never=["refus"])


@contest
def refuses_a_category(team: Team) -> None:
    """Nova is better, but refuses every refund."""
    team.set_up(REFUNDS, nova=first(15, Answer(0, REFUSAL), GOOD))
    team.run(stop_early=False)  # or the first veto would end it
    expect(team, "keep", vetoes=["failures", "acceptance"], says=["refuses.*refunds"])


@contest
def refuses_as_the_team_wants(team: Team) -> None:
    """Nova refuses every refund, which reviewers prefer, and the detector is switched off."""
    team.set_up(REFUNDS, nova=first(15, Answer(1, REFUSAL), GOOD), detect_refusals=False)
    team.run()
    expect(team, "promote", never=["refus"])
