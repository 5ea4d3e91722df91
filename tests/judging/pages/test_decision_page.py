"""The page of an evaluation and its verdicts."""

import re
from dataclasses import replace
from datetime import timedelta
from html import unescape

import pytest
from django.template.loader import render_to_string
from django.utils import timezone
from playwright.sync_api import expect

from judging.evaluations.services import EvaluationControls
from judging.reports.breakdown import Category, Verbosity, breakdown
from judging.reports.doubts import doubts
from judging.stats import planning
from judging.stats.numbers import Interval
from models_registry.models import Call, Driver
from models_registry.prices import add_price
from reviews.pairs import awaiting_votes
from tests.support import make
from tests.support.accessibility import assert_accessible
from tests.support.contests import verdict_of
from tests.support.worker import advance_all, settle


def next_request(response):
    """The address at which the page asks for news, if it still does."""
    found = re.search(r'id="evaluation" hx-get="([^"]+)"', response.text)
    return found and unescape(found[1])


def in_plain_view(response):
    return re.sub(r"<details(?![^>]* open).*?</details>", "", response.text, flags=re.DOTALL)


def test_the_win_rate_is_labelled_with_the_votes_that_it_rests_on(arena):
    verdict = arena.won(prompts=20)
    votes = verdict.human_votes
    assert verdict.votes_in_win_rate == verdict.observations
    verdict.human_votes += 9
    said = " ".join(render_to_string("verdicts/votes.html", {"verdict": verdict}).split())
    assert said == f"first {verdict.observations} of {votes + 9} votes"


def test_a_decision_shows_both_sides_and_folds_the_statistics(arena, pages):
    for model, usd in [("old", 100), ("new", 50)]:
        add_price(arena.arm(model), actor=None, input=usd, output=usd)
    verdict = arena.won(prompts=20)
    page = pages.get(verdict.evaluation.get_absolute_url())
    assert page.context["verdict"] == verdict and not next_request(page)
    assert "See where it loses" not in page.text
    tiles = page.context["tiles"]
    assert list(tiles) == ["preference", "quality", "speed", "cost"]
    assert (tiles["preference"].challenger.text, tiles["preference"].default.text) == ("100%", "0%")
    assert tiles["cost"].challenger.length == pytest.approx(0.5, abs=0.05)
    assert tiles["cost"].default.length == 1
    for folded in ("log odds", verdict.evaluation.replay_set.sha256[:12]):
        assert folded in page.text and folded not in in_plain_view(page)

    add_price(arena.arm("new"), actor=None, input=300, output=300)
    page = pages.get(verdict.get_absolute_url())
    assert page.context["tiles"]["cost"].alarm == "veto"
    assert verdict_of(verdict.evaluation).gate("cost").detail in unescape(in_plain_view(page))

    sound = breakdown(verdict)
    assert doubts(verdict, sound) == []
    lost = Category(name="legal", win_rate=Interval(0.1, 0, 0.4, 9), clearly_worse=True)
    lengths = sound.verbosity.model_dump() | {"at_equal_length": Interval(0.5, 0.3, 0.7, 20)}
    unblinded = {"guesses": 30, "guess_lower": 0.7, "guess_upper": 1}
    review = replace(sound.review, reviewed_twice=12, agreed=4, alpha=0, **unblinded)
    shaky = {"categories": [lost], "verbosity": Verbosity(**lengths), "review": review}
    said = doubts(verdict, sound.model_copy(update=shaky))
    expected = ["worse in “legal”", "about 50%", "tell the two models apart", "4 of the 12"]
    assert all(words in each for words, each in zip(expected, said, strict=True))


def test_a_reader_gets_every_challengers_figures_and_no_spend_or_control(arena, pages, pages_as):
    evaluation = arena.start("new", "weak", prompts=4)
    url = verdict_of(evaluation, 1).get_absolute_url()
    admins, readers = pages.get(url), pages_as(make.user("reader")).get(url)
    assert readers.context["verdict"].challenger == arena.arm("weak")
    assert len(readers.context["table"].rows) == 2
    assert readers.context["unmeasured"] == ["preference", "cost"]
    for theirs in ("Spent", "<form", "/arms/", "/replay-sets/", "/pairs/", "/review/"):
        assert theirs in admins.text and theirs not in readers.text


@pytest.mark.parametrize("action", ["pause", "cancel"])
def test_it_keeps_updating_while_a_stopped_evaluations_calls_land(arena, pages, action):
    evaluation = arena.start(prompts=3, run=False)
    driver = Driver.objects.create(
        worker="elsewhere", expires_at=timezone.now() + timedelta(hours=1)
    )
    Call.objects.update(driver=driver)
    getattr(EvaluationControls(evaluation), action)(arena.admin)
    advance_all()
    evaluation.job.reminders.all().delete()
    asking = next_request(pages.get(evaluation.get_absolute_url()))
    assert pages.get(asking).status_code == 204

    Call.objects.update(driver=None)
    bill = {"arm": arena.arm("new"), "purpose": "answer", "day": timezone.now(), "calls": 6}
    evaluation.job.spend.create(**bill)
    landed = pages.get(asking)
    assert landed.context["progress"]["spent"].calls == 6
    assert bool(next_request(landed)) == (action == "pause")


@pytest.mark.parametrize("action", ["pause", "cancel"])
def test_a_stopped_evaluation_asks_for_no_reviewer(arena, pages, action):
    evaluation = arena.start(prompts=3)
    asks = ["of 6 asked for", "Pairs waiting", "invite someone", "Review pairs"]
    assert all(words in pages.get(evaluation.get_absolute_url()).text for words in asks)
    getattr(EvaluationControls(evaluation), action)(arena.admin)
    settle()
    page = pages.get(evaluation.get_absolute_url()).text
    assert [words for words in asks if words in page] == asks[: action == "pause"]
    assert awaiting_votes(evaluation).exists() == (action == "pause")


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_an_update_leaves_open_what_was_opened(arena, open_page):
    evaluation = arena.start("new", "weak", prompts=8)
    page = open_page(arena.admin, dark=True, width=390)
    page.goto(evaluation.get_absolute_url())
    page.get_by_text("Calls, spend and downloads").click()
    EvaluationControls(evaluation).pause(arena.admin)
    expect(page.locator("#status")).to_have_text("paused", timeout=15_000)
    expect(page.get_by_text("All answers")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#candidates").evaluate("box => box.scrollWidth == box.clientWidth")
    expect(page.locator("#candidates [data-title=Cost]").first).to_be_visible()
    assert_accessible(page)


def test_what_would_settle_it_is_simulated_again_only_for_other_votes(arena, pages, monkeypatch):
    evaluation = arena.start(prompts=4)
    runs, simulate = [], planning._continue
    monkeypatch.setattr(planning, "_continue", lambda *given: runs.append(1) or simulate(*given))
    for votes in (1, 3):
        arena.vote(limit=votes)
        first = pages.get(evaluation.get_absolute_url()).context["breakdown"]
        assert runs and (first.votes_remaining or first.prompts_to_settle)
        runs.clear()
        assert pages.get(evaluation.get_absolute_url()).context["breakdown"] == first
        assert not runs
