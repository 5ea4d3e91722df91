"""What admins see and do, on pages and over REST."""

import pytest

from accounts.models import AuditEntry
from replay_sets.signals import prompt_purged
from reviews.models import Flag, GoldPair, MaskedTerm, Pair, Vote
from reviews.quality import services
from reviews.reviewing import voting
from reviews.reviewing.queue import next_pair
from reviews.reviewing.tasks import mark_skipped_pairs
from tests.support import make
from tests.support.accessibility import assert_accessible
from tests.support.voting import preferring, ready_pairs, vote_all

TABS = ["", "votes/", "skips/", "disagreements/", "flags/", "gold/", "terms/"]


@pytest.fixture
def reviewers(admin):
    """Ada votes on four pairs; Bo disagrees on the first, with a note and a flag, and skips one."""
    ready_pairs(6, overlap_share=1)
    ada, bo = make.user(username="ada"), make.user(username="bo")
    vote_all(ada, preferring("new"), limit=4)
    pair = next_pair(bo)
    voting.flag(bo, pair.lease, "broken", "<cut off>")
    voting.record_vote(bo, pair.lease, "both_bad", ["wrong"], "<both wrong>")
    voting.skip(bo, next_pair(bo).lease)
    services.mark_gold(admin, Pair.objects.get(position=3), "challenger")
    services.add_term(admin, "Heron")
    return ada, bo


def scores():
    return list(Pair.objects.order_by("position").values_list("human_score", flat=True))


def test_excluding_vacates_pairs_which_are_reviewed_first(reviewers, pages):
    ada, bo = reviewers
    pages.post(f"/reviewers/{ada.pk}/", {"reason": "Knew the models"})
    assert scores() == [0.5, *[None] * 5]  # the second review has taken over
    assert Vote.objects.first_votes().get().reviewer == bo
    assert next_pair(ada) is None
    assert AuditEntry.objects.get(action="reviewer.excluded").details["first_votes"] == 4
    assert vote_all(bo, preferring("old"), limit=1)[0].pair.position == 1


def test_reinstated_votes_fill_only_the_pairs_that_are_still_vacant(reviewers, api):
    url = f"/api/v1/reviewers/{reviewers[0].pk}/"
    assert list(api.post(url + "exclude/").json()) == ["reason"]
    assert api.post(url + "exclude/", {"reason": "Too quick"}).json()["excluded"]
    assert api.post(url + "exclude/", {"reason": "Again"}).status_code == 409
    assert not api.post(url + "reinstate/").json()["excluded"]
    assert scores() == [0.5, 1, 1, 1, None, None]
    assert (Vote.objects.first_votes().count(), Vote.objects.opinions().count()) == (4, 5)


def test_an_admin_withdraws_one_vote(reviewers, api):
    url = f"/api/v1/votes/{Vote.objects.get(pair__position=2).pk}/withdraw/"
    assert [api.post(url).status_code for _ in range(2)] == [204, 409]
    assert scores()[:4] == [1, 1, None, 1]
    assert AuditEntry.objects.filter(action="vote.withdrawn").count() == 1


def test_votes_are_filtered_by_reason_reviewer_and_disagreement(reviewers, api, pages):
    def count(query):
        return len(api.get(f"/api/v1/votes/?{query}").json()["results"])

    queries = ["", "tag=wrong", "tag=too_long", f"reviewer={reviewers[0].pk}", "disputed=true"]
    assert [count(query) for query in queries] == [5, 1, 0, 4, 2]
    assert count(f"pair={10**30}") == 0
    assert list(api.get("/api/v1/votes/?tag=rude").json()) == ["tag"]
    for url in ["votes/?tag=wrong", "disagreements/"]:
        html = pages.get(f"/reviewers/{url}").text
        assert "&lt;both wrong&gt;" in html
        assert "Question 1" not in html


def test_records_over_rest(reviewers, api):
    bo, ada = api.get("/api/v1/reviewers/").json()["results"]
    assert (ada["name"], ada["votes"], ada["compared"], ada["agreement"]) == ("ada", 4, 1, 0)
    assert (bo["tie_share"], bo["left_share"]) == (1, None)


def test_a_prompt_with_private_data_goes_to_nobody_else_until_an_admin_has_looked(api):
    ready_pairs(2, challengers=2)
    finder, other = make.user(), make.user()
    voting.flag(finder, lease := next_pair(finder).lease, "private_data")
    voting.skip(finder, lease)
    assert {vote.pair.position for vote in vote_all(other, preferring("new"))} == {1}
    mark_skipped_pairs()
    assert Pair.objects.filter(skipped=True).count() == 2
    api.post(f"/api/v1/flags/{Flag.objects.get().pk}/resolve/")
    assert len(vote_all(other, preferring("new"))) == 2


def test_purging_a_prompt_erases_the_notes_on_it(reviewers):
    prompt_purged.send(None, prompt_ids=list(Pair.objects.values_list("prompt", flat=True)))
    assert not Vote.objects.exclude(note="")
    assert not Flag.objects.exclude(note="")
    assert not GoldPair.objects.exists()


def test_terms_are_added_once_and_removed(pages, api):
    pages.post("/reviewers/terms/", {"text": " Project   Heron "})
    term = api.post("/api/v1/masked-terms/", {"text": "project heron"}).json()
    assert term["text"] == "Project Heron"
    assert list(api.post("/api/v1/masked-terms/", {"text": "42"}).json()) == ["text"]
    pages.post(f"/reviewers/terms/{term['id']}/remove/")
    assert not MaskedTerm.objects.exists()


def test_only_a_compared_pair_can_be_gold(pages, api):
    ready_pairs(2)
    compared, ruled = Pair.objects.order_by("position")
    Pair.objects.filter(pk=ruled.pk).update(state="ruled", human_score=1)
    pages.post(f"/reviewers/pairs/{compared.pk}/gold/", {"winner": "tie"})
    for pair in [ruled.pk, 10**30, 1.5, {}]:
        response = api.post("/api/v1/gold-pairs/", {"pair": pair, "winner": "tie"})
        assert list(response.json()) == ["pair"]
    (gold,) = api.get("/api/v1/gold-pairs/").json()["results"]
    assert (gold["pair"], gold["winner"]) == (compared.pk, "tie")
    assert api.delete(f"/api/v1/gold-pairs/{gold['id']}/").status_code == 204


@pytest.mark.parametrize("tab", TABS)
def test_a_list_takes_few_queries_empty_or_not(tab, pages, request, django_assert_max_num_queries):
    assert pages.get(f"/reviewers/{tab}").status_code == 200
    request.getfixturevalue("reviewers")
    with django_assert_max_num_queries(9):
        assert "card empty" not in pages.get(f"/reviewers/{tab}").text


def test_the_pages_are_accessible(open_page, reviewers, admin):
    page = open_page(admin, dark=True, width=390)
    for path in [*TABS, f"{reviewers[1].pk}/"]:
        page.goto(f"/reviewers/{path}")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
