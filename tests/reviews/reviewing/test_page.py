"""The review page, in Chromium."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db.models.functions import Now
from playwright.sync_api import expect

from accounts.models import AuditEntry
from accounts.services.people import change_user
from reviews.models import Assignment, Contest, Flag, Pair, Vote, Workload
from reviews.reviewing import queue
from tests.reviews.reviewing.hard_pairs import ready_hostile_pair, ready_wide_and_long_pair
from tests.support import make
from tests.support.accessibility import assert_accessible
from tests.support.voting import preferring, ready_pairs, vote_all


@pytest.fixture(autouse=True)
def _no_guesses(monkeypatch):
    monkeypatch.setattr(queue, "GUESS_SHARE", 0)


@pytest.fixture
def review(open_page):
    def start(user=None, **options):
        page = open_page(user or make.user(), **options)
        page.goto("/review/", wait_until="networkidle")  # fetching ahead also renews the lease
        expect(page.locator(".conversation")).to_contain_text("Question 0")  # votable at once
        return page

    return start


def showing(page, number):
    """Wait until the pair is there and takes a vote."""
    expect(page.locator(".conversation")).to_contain_text(f"Question {number}")
    page.wait_for_timeout(260)


def eventually(page, condition):
    for _ in range(200):
        if condition():
            return
        page.wait_for_timeout(25)
    raise AssertionError("it never happened")


def choices():
    return list(Vote.objects.standing().order_by("pk").values_list("choice", flat=True))


def test_a_whole_sitting_from_the_keyboard(review):
    ready_pairs(5)
    Workload.objects.update(guidelines="Prefer **short** answers.")
    page = review()
    press = page.keyboard.press

    for key, text in {"?": "How to review", "g": "Prefer short", "e": "Waits for you"}.items():
        press(key)
        expect(page.get_by_role("dialog")).to_contain_text(text)
        press("t")  # no vote through a dialog
        press(key)

    new_is_left = "new" in page.locator("[data-side=left]").inner_text()
    for key in "wln":
        press(key)
    page.keyboard.type("bad sum, 1 + 2\n")
    press("ArrowLeft" if new_is_left else "ArrowRight")
    showing(page, 1)
    press("b")
    showing(page, 2)
    press("u")
    showing(page, 1)
    press("t")
    showing(page, 2)
    for key in "f1s":
        press(key)
    for number in (3, 4):
        showing(page, number)
        press("4")

    expect(page.get_by_text("Nothing to review right now")).to_be_visible()
    expect(page.locator("#votes")).to_have_text("4")
    first = Vote.objects.earliest("pk")
    assert (first.score, first.tags, first.note) == (1, ["too_long", "wrong"], "bad sum, 1 + 2")
    assert choices()[1:] == ["tie", "both_bad", "both_bad"]
    assert Vote.objects.exclude(note="").count() == 1
    assert Flag.objects.get(reason="broken").pair == Pair.objects.get(skipped=True, position=2)
    assert AuditEntry.objects.filter(action="vote.undone").count() == 1


def test_on_a_phone_answers_are_first_and_second_and_guidelines_show_until_read(review):
    ready_pairs(3)
    Workload.objects.update(guidelines="Prefer **short** answers.")
    page = review(width=375, has_touch=True, is_mobile=True)
    expect(page.locator(".briefing")).to_be_visible()
    assert_accessible(page)
    new_is_second = "new" in page.get_by_role("region", name="Second answer").inner_text()
    page.get_by_role("button", name="Second is better").tap()
    showing(page, 1)
    expect(page.locator("#status")).to_have_text("Voted second.")
    expect(page.locator(".briefing")).to_be_hidden()
    eventually(page, choices)
    assert Vote.objects.get().score == new_is_second

    Workload.objects.update(guidelines="Prefer long answers.")
    page.reload()
    expect(page.locator(".briefing")).to_be_visible()


@pytest.mark.parametrize("width", [320, 390])
def test_on_a_small_phone_every_control_below_is_in_sight_and_takes_a_tap(review, width):
    ready_pairs(1, new=["new\n\n" * 30], old=["old\n\n" * 30])
    page = review(has_touch=True, is_mobile=True)
    page.set_viewport_size({"width": width, "height": 720})
    controls = page.locator(".bottom :is(button, input):visible").all()
    assert len(controls) == 12
    for control in controls:
        expect(control).to_be_in_viewport(ratio=1)
        # With the second answer's heading scrolled to just where the control is.
        assert control.evaluate("""control => {
            const {x, y, width, height} = control.getBoundingClientRect();
            scrollBy(0, document.getElementById("right-title").getBoundingClientRect().y - y);
            return control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }""")


def test_j_reads_on_through_the_conversation_and_then_the_page_and_k_goes_back(review):
    ready_pairs(["Question 0" + "\n\nmore" * 20], new=["new\n\n" * 60], old=["old\n\n" * 60])
    page = review()

    def scrolled_after(keys):
        page.keyboard.type(keys)
        return page.evaluate("[document.querySelector('.window').scrollTop > 0, scrollY > 0]")

    assert scrolled_after("j") == [True, False]
    assert scrolled_after("jjj") == [True, True]
    assert scrolled_after("kkkkk") == [False, False]


def test_hostile_text_is_shown_as_written_and_nothing_runs_or_is_fetched(open_page):
    ready_hostile_pair()
    page, requests = open_page(make.user()), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto("/review/")
    for view in "rdd":
        for text in ["<script>", "List<String> in <text> costs $5 and $10.", "never closed"]:
            expect(page.locator("[data-side=left]")).to_contain_text(text, use_inner_text=True)
        page.keyboard.press(view)
    expect(page.locator(".at-hand li:visible")).to_have_count(0)
    page.keyboard.press("c")
    expect(page.locator(".at-hand li:visible")).to_contain_text(["<script>"] * 4)
    assert page.locator(".pair :is(script, img, a)").count() == 0
    assert page.locator(".answers > section").count() == 2
    assert page.title() == "Review · Unseat"
    assert not [url for url in requests if "fetched" in url]


def test_a_double_click_or_a_held_key_is_one_vote(review):
    ready_pairs(4)
    page = review()
    page.get_by_role("button", name="Left is better").dblclick(delay=150)
    showing(page, 1)
    for _ in range(4):
        page.keyboard.down("t")
        page.wait_for_timeout(150)
    showing(page, 2)
    assert choices() == ["left", "tie"]


def test_votes_outlast_a_lost_connection_and_a_closed_tab(review):
    ready_pairs(4)
    page = review(strict=False)
    eventually(page, Assignment.objects.filter(state="ahead").exists)
    page.wait_for_timeout(200)
    page.context.set_offline(True)
    page.keyboard.press("t")
    showing(page, 1)  # it was fetched ahead
    page.keyboard.press("b")
    expect(page.get_by_role("alert")).to_contain_text("2 votes are kept on this device")

    page.close()
    page.context.set_offline(False)
    page = page.context.new_page()
    page.goto("/review/")
    showing(page, 2)
    assert choices() == ["tie", "both_bad"]
    expect(page.locator("#status")).to_have_text("Sent the 2 votes that were kept on this device.")
    expect(page.locator("#votes")).to_have_text("2")


def test_a_note_typed_before_a_skip_reaches_the_admins(review, pages):
    ready_pairs(2)
    page = review()
    page.keyboard.press("n")
    page.keyboard.type("I can't read Dutch")
    page.keyboard.press("Escape")
    page.keyboard.press("s")
    eventually(page, Assignment.objects.filter(state="skipped").exists)
    assert "read Dutch" in pages.get("/reviewers/skips/").text


def test_after_an_expired_sign_in_the_same_pair_is_shown_with_its_vote(review):
    ready_pairs(3)
    reviewer = make.user()
    reviewer.set_password("a long password")
    reviewer.save()
    page = review(reviewer, strict=False)
    left = page.locator("[data-side=left]").inner_text()
    Session.objects.all().delete()
    page.keyboard.press("w")
    page.keyboard.press("2")
    page.get_by_role("link", name="Sign in again").click()
    page.locator("[name=username]").fill(reviewer.username)
    page.locator("[name=password]").fill("a long password")
    page.keyboard.press("Enter")

    showing(page, 0)
    assert page.locator("[data-side=left]").inner_text() == left
    expect(page.get_by_role("alert")).to_contain_text("your vote (right)")
    page.keyboard.press("Enter")
    showing(page, 1)
    eventually(page, lambda: choices() == ["right"])
    assert Vote.objects.get().tags == ["wrong"]


def test_a_reviewer_who_is_made_a_reader_is_told_that(review, admin):
    ready_pairs(3)
    reviewer = make.user()
    page = review(reviewer, strict=False)
    change_user(reviewer, actor=admin, role="reader")
    page.keyboard.press("2")
    expect(page.get_by_text("An admin has changed your role")).to_be_visible()
    expect(page.get_by_text("Your sign-in has expired")).to_be_hidden()
    expect(page.locator("#status")).to_be_empty()
    assert choices() == []


def test_a_pair_fetched_ahead_but_taken_by_someone_else_gives_way_with_a_word(review):
    ready_pairs(3)
    page = review()
    Assignment.objects.filter(state="ahead").update(expires_at=Now())
    assert "Question 1" in str(queue.next_pair(make.user()).prompt.messages)
    page.keyboard.press("t")
    showing(page, 2)
    expect(page.get_by_role("alert")).to_contain_text("This is another one", use_inner_text=True)

    page.goto("/account/")  # leaving frees the pair at once
    eventually(page, lambda: Assignment.objects.filter(expires_at__lt=Now(), state="held"))
    assert "Question 2" in str(queue.next_pair(make.user()).prompt.messages)


def test_a_key_meant_for_a_pair_that_was_just_replaced_is_no_vote_on_the_new_one(review):
    ready_pairs(3)
    page, slow = review(), []
    Assignment.objects.filter(state="ahead").update(expires_at=Now())
    queue.next_pair(make.user())
    page.route("**/vote/", lambda route: slow.append(route), times=1)
    page.keyboard.press("t")
    page.wait_for_timeout(1200)  # reading the pair that was fetched ahead
    slow[0].continue_()
    page.get_by_text("This is another one").wait_for()
    showing(page, 2)
    page.keyboard.press("b")
    expect(page.locator("#status")).to_have_text("Voted tie.")


def test_an_undone_second_review_stays_until_its_corrected_vote(review):
    ready_pairs(4, overlap_share=1)
    vote_all(make.user(), preferring("new"), limit=1)
    page = review()
    page.keyboard.press("t")
    showing(page, 1)
    with page.expect_response(lambda reply: "ahead" in (reply.request.post_data or "")):
        page.keyboard.press("u")
    expect(page.locator("#status")).to_have_text("Undone.")
    showing(page, 0)
    page.keyboard.press("b")
    showing(page, 1)
    eventually(page, lambda: choices()[1:] == ["both_bad"])
    corrected = Vote.objects.latest("pk")
    assert (corrected.pair.position, corrected.kind) == (0, "second")
    expect(page.locator("#votes")).to_have_text("1")
    expect(page.get_by_role("alert")).to_have_text("", use_inner_text=True)


def test_a_refused_undo_and_a_closed_contest_say_so(review):
    ready_pairs(3)
    page = review(strict=False)
    alert, status = page.get_by_role("alert"), page.locator("#status")
    page.keyboard.press("t")
    eventually(page, choices)
    Assignment.objects.filter(state="voted").update(expires_at=Now() - timedelta(minutes=11))
    page.keyboard.press("u")
    assert status.inner_text() != "Undone."
    expect(alert).to_contain_text("Nothing was undone. Only your last vote")
    showing(page, 1)
    assert (status.inner_text(), page.locator("#votes").inner_text()) == ("", "1")

    Contest.objects.update(reviewing=False)
    eventually(page, lambda: page.keyboard.press("b") or len(choices()) == 2)
    expect(page.get_by_text("Nothing to review right now")).to_be_visible()
    expect(alert).to_contain_text("no longer needs your vote", use_inner_text=True)
    assert Vote.objects.latest("pk").pair.position == 1


def test_a_tab_left_open_loses_its_pair_but_not_its_late_vote(review):
    ready_pairs(2)
    page = review()
    Assignment.objects.update(expires_at=Now())
    assert "Question 0" in str(queue.next_pair(make.user()).prompt.messages)
    page.keyboard.press("b")
    eventually(page, lambda: Vote.objects.first_votes().filter(pair__position=0))


def test_a_guess_follows_the_vote_and_is_never_answered(review, monkeypatch):
    monkeypatch.setattr(queue, "GUESS_SHARE", 1)
    ready_pairs(2)
    page = review()
    new_is_left = "new" in page.locator("[data-side=left]").inner_text()
    page.keyboard.press("t")
    expect(page.get_by_text("Which answer was the challenger's?")).to_be_visible()
    showing(page, 0)
    page.keyboard.press("ArrowLeft")
    showing(page, 1)
    eventually(page, lambda: Vote.objects.get().guessed_right is new_is_left)
    expect(page.locator("#status")).to_have_text("Voted tie.")


@pytest.mark.parametrize(("dark", "width"), [(False, 1400), (True, 390)])
def test_hard_content_fits_and_is_accessible(review, dark, width):
    ready_wide_and_long_pair()
    page = review(dark=dark, width=width)

    assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".conversation > :last-child .speaker")).to_be_in_viewport()
    expect(page.locator(".prose p", has_text="مرحبا").first).to_have_css("direction", "rtl")
    expect(page.locator(".prose blockquote").first).to_have_css("direction", "rtl")
    expect(page.locator("math mfrac").first).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("d")
    assert sorted(page.locator("mark:visible").all_inner_texts()) == [" Sums", " Totals"]
    page.keyboard.press("?")
    assert_accessible(page)
