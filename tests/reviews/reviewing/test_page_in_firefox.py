"""The core of the review page, in Firefox. test_page.py has the rest, in Chromium."""

import time

import pytest
from django.db.models.functions import Now

from config.installation.processes import wait_until
from reviews.models import Assignment, Flag, Vote, Workload
from reviews.reviewing import queue
from tests.reviews.reviewing.hard_pairs import ready_hostile_pair, ready_wide_and_long_pair
from tests.support import make
from tests.support.voting import ready_pairs


@pytest.fixture(autouse=True)
def _no_guesses(monkeypatch):
    monkeypatch.setattr(queue, "GUESS_SHARE", 0)


def showing(tab, number):
    """Wait until the pair is there and takes a vote."""
    tab.wait_for(".conversation", f"Question {number}")
    time.sleep(0.26)


def choices():
    return list(Vote.objects.standing().order_by("pk").values_list("choice", flat=True))


def test_a_whole_sitting_from_the_keyboard(open_in_firefox):
    ready_pairs(4)
    Workload.objects.update(guidelines="Prefer **short** answers.")
    tab = open_in_firefox(make.user(), "/review/")
    showing(tab, 0)
    for key, text in {"?": "How to review", "g": "Prefer short", "e": "Waits for you"}.items():
        tab.press(key)
        tab.wait_for("dialog", text)
        tab.press("t", key)  # no vote through a dialog

    new_is_left = "new" in tab.text("[data-side=left]")
    tab.press(*"wln", *"bad sum", "Enter", "ArrowLeft" if new_is_left else "ArrowRight")
    for number, keys in [(1, "b"), (2, "u"), (1, "t"), (2, "f1s"), (3, "4")]:
        showing(tab, number)
        tab.press(*keys)

    tab.wait_for(".idle", "Nothing to review right now")
    first = Vote.objects.earliest("pk")
    assert (first.score, first.tags, first.note) == (1, ["too_long", "wrong"], "bad sum")
    assert (choices()[1:], tab.text("#votes")) == (["tie", "both_bad"], "3")
    assert Flag.objects.get(reason="broken").pair.position == 2


def test_a_double_click_is_one_vote_and_leaving_frees_the_pair(open_in_firefox, live_server):
    ready_pairs(3)
    tab = open_in_firefox(make.user(), "/review/")
    showing(tab, 0)
    tab.click("[data-choice=left]", times=2)
    showing(tab, 1)
    assert wait_until(choices, 10) and choices() == ["left"]

    tab.send("browsingContext.navigate", url=f"{live_server.url}/account/", wait="complete")
    assert wait_until(Assignment.objects.filter(state="held", expires_at__lt=Now()).exists, 10)


def test_votes_outlast_a_lost_connection_and_a_closed_tab(open_in_firefox):
    ready_pairs(3)
    reviewer = make.user()
    tab = open_in_firefox(reviewer, "/review/")
    assert wait_until(Assignment.objects.filter(state="ahead").exists, 10)
    showing(tab, 0)
    tab.go_offline()
    tab.press("t")
    showing(tab, 1)  # it was fetched ahead
    tab.press("b")
    tab.wait_for("[role=alert]", "2 votes are kept on this device")
    tab.send("browsingContext.close")

    showing(open_in_firefox(reviewer, "/review/"), 2)
    assert choices() == ["tie", "both_bad"]


def test_hostile_text_is_shown_as_written_and_nothing_runs(open_in_firefox):
    ready_hostile_pair()
    tab = open_in_firefox(make.user(), "/review/")
    for view in "rdd":
        for text in ["<script>", "List<String> in <text> costs $5 and $10.", "never closed"]:
            tab.wait_for("[data-side=left]", text)
        tab.press(view)
    assert tab.evaluate("document.querySelectorAll('.pair :is(script, img, a)').length") == 0
    assert tab.evaluate("document.title") == "Review · Unseat"


def test_hard_content_fits_a_wide_and_a_narrow_window(open_in_firefox):
    ready_wide_and_long_pair()
    tab = open_in_firefox(make.user(), "/review/")
    showing(tab, 0)
    for width in (1400, 390):
        tab.send("browsingContext.setViewport", viewport={"width": width, "height": 900})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate("document.querySelector('mfrac').getBoundingClientRect().height") > 20
