import pytest

from judging.models import Watch
from judging.stats import screening
from judging.watch import names
from reviews.models import Workload
from tests.support import make


@pytest.mark.parametrize(
    ("pattern", "model", "wanted"),
    [
        ("", "nova", True),
        ("", "text-embedding-4", False),
        ("", "gpt-image-2", False),
        ("", "vendor/nova:free", False),
        ("Claude*", "anthropic/claude-6", True),
        ("sonnet, gpt-*", "claude-sonnet-6", True),
        ("“gpt-*”", "gpt-7", True),
        ("gpt-*", "chatgpt-7", False),
        ("!*-nano", "gpt-7-nano", False),
        ("!*-nano", "gpt-7", True),
    ],
)
def test_names(pattern, model, wanted):
    assert names.matches(pattern, model) == wanted


def test_a_judge_that_follows_people_loosely_turns_fewer_away():
    assert [screening.cutoff(0.6, each) for each in (0.9, 0.6, 0.3, 0)] == [0.6, 0.6, 0.52, 0.41]


def test_rest(market, api):
    url = f"/api/v1/workloads/{market.workload.pk}/watch/"
    assert api.get(url).json()["enabled"] is False
    assert api.post(f"{url}look/").status_code == 409
    good = {
        "enabled": True,
        "providers": [market.arena.provider.pk],
        "judge": market.arena.arm("judge").pk,
        "monthly_budget_usd": 5,
    }
    unpriced = make.arm("judge", market.arena.provider).pk
    for field, bad in [
        ("providers", {"providers": []}),
        ("providers", {"providers": [make.provider(kind="http").pk]}),
        ("monthly_budget_usd", {"monthly_budget_usd": -1}),
        ("monthly_budget_usd", {"judge": unpriced}),
        ("price_ceiling", {"price_ceiling": 3}),
    ]:
        refused = api.patch(url, good | bad, format="json")
        assert (refused.status_code, field in str(refused.json())) == (400, True)
    assert api.patch(url, good, format="json").status_code == 200
    market.go_on()
    market.offer("new-1")
    assert api.post(f"{url}look/").status_code == 202
    market.go_on()
    shown = api.patch(url, {"pattern": "new*"}, format="json").json()
    assert shown["providers"] == good["providers"]
    assert 0 < shown["spent_this_month_usd"] < 5
    assert [(m["model"], m["state"], m["win_rate"]) for m in shown["models"]] == [
        ("new-1", "promising", pytest.approx(1, abs=0.01))
    ]


def test_the_page(market, pages, django_assert_max_num_queries):
    url = f"/workloads/{market.workload.pk}/watch/"
    assert "Turn on" in pages.get(url).text
    form = {
        "providers": [market.arena.provider.pk],
        "judge": market.arena.arm("judge").pk,
        "monthly_budget_usd": 5,
    }
    for number in range(30):
        market.offer(f"weak-{number}")
    assert pages.post(url, form).status_code == 302
    market.go_on()
    market.offer("new-<b>1</b>")
    market.look()
    with django_assert_max_num_queries(22):
        page = pages.get(url).text
    assert "new-&lt;b&gt;1&lt;/b&gt; looks better" in page
    assert "<b>1" not in page
    assert "31 other matching models" in page
    redrawn = pages.get(url, headers={"HX-Trigger": "seen"}).text
    assert "looks better" in redrawn and "other matching" not in redrawn
    seen = market.seen("new-<b>1</b>")
    screened = pages.get(seen.verdict.get_absolute_url(), follow=True).text
    assert "screening" in screened
    for wrong in ("no regression", "Evaluate it in full", "Add prompts", "Caps and cost route"):
        assert wrong not in screened
    assert "Decide nothing" in pages.get(f"/verdicts/{seen.verdict_id}/memo/").text
    assert pages.post(f"/sightings/{seen.pk}/confirm/").url.startswith("/evaluations/")
    pages.post(url, {"off": ""})
    assert "Turn on" in pages.get(url).text


def test_a_mistyped_price_is_named_and_a_watch_with_no_judge_left_can_be_turned_off(market, pages):
    Workload.objects.update(judge=market.arena.arm("judge"))
    market.watch(judge=None)
    market.offer("new-1", output=None)
    market.look()
    url = f"/sightings/{market.seen('new-1').pk}/screen/"
    assert "plain numbers" in pages.post(url, {"input": "0,5", "output": "2"}, follow=True).text
    assert "No list has its price. Enter it, which" in pages.post(url, follow=True).text
    Workload.objects.update(judge=None)
    pages.post(f"/workloads/{market.workload.pk}/watch/", {"off": ""})
    assert not Watch.objects.get().enabled
