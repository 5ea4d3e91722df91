import json

from judging.findings.listing import pair_filter
from judging.findings.themes.prompting import read_count, read_themes
from judging.models import ThemeSearch
from models_registry.models import Job
from models_registry.prices import add_price
from replay_sets.purging import purge
from reviews.models import Pair
from tests.support import make
from tests.support.contests import number, shown_answers, verdict_of
from tests.support.stores import stores_holding
from tests.support.worker import settle
from unseat.findings import in_words

LISTS, ALWAYS_FIRST = "uses <i>Zorvex</i> lists", "sounds wise"


def analyst(request):
    if not (shown := shown_answers(request)):
        return "ok"
    if len(shown) > 2:
        return json.dumps({"themes": [LISTS, ALWAYS_FIRST]})
    side = "A" if "- one" in shown[0] else "B" if "- one" in shown[1] else "neither"
    return json.dumps({"theme_1": side, "theme_2": "A"})


def test_themes_are_priced_capped_counted_on_other_pairs_and_purged(
    arena, judged, findings_of, no_topic_model, api, api_as, pages, admin
):
    verdict = judged(36, lambda n: n % 4 == 0)
    arena.override(analyst=analyst)
    arm, url = arena.arm("analyst"), f"/api/v1/verdicts/{verdict.pk}/themes/"
    assert "no price" in api.post(url, {"arm": arm.pk}).text
    add_price(arm, actor=admin, input=1, output=2)
    plan = api.get(f"{url}plan/", {"arm": arm.pk}).json()
    assert (plan["calls"], plan["pairs_to_count"]) == (26, 24)
    assert 0 < plan["usd"] < plan["spend_cap_usd"]
    assert "26 calls" in pages.get(url.removeprefix("/api/v1"), {"arm": arm.pk}).text

    assert api.post(url, {"arm": arm.pk, "spend_cap_usd": 0}).status_code == 201
    assert api.post(url, {"arm": arm.pk}).status_code == 409
    settle()
    assert api.get(url).json()["status"] == "paused" and not arena.calls("analyst")
    api.post(f"{url}resume/", {"spend_cap_usd": 5})
    settle()
    assert api.get(url).json()["status"] == "finished" and arena.calls("analyst") == 26

    asked = [request for request in arena.server.requests if request.model == "analyst"]
    proposed_from = {number(text) for each in asked[:2] for text in shown_answers(each)}
    counted_on = {number(each.prompt) for each in asked[2:]}
    assert "It has more to say." in asked[0].prompt and not proposed_from & counted_on

    [theme] = findings_of(verdict)["themes"]  # a leaning to the first answer holds for neither side
    assert (theme["name"], theme["side"], theme["model_written"]) == (LISTS, "challenger", True)
    showing = Pair.objects.filter(pair_filter(verdict, theme["id"]))
    assert showing.count() == sum(n % 4 > 0 for n in counted_on) == theme["win_rate"]["n"]
    assert theme["share"]["estimate"] == showing.count() / 24
    assert showing.filter(position__in=theme["examples"]).count() == 3
    assert f"{LISTS}: more in the challenger" in in_words(findings_of(verdict))
    assert "&lt;i&gt;Zorvex" in pages.get(f"/verdicts/{verdict.pk}/findings/").text
    assert findings_of(verdict, api_as(make.user("reader")))["themes"][0]["name"] == "Theme 1"
    assert verdict_of(verdict.evaluation).summary == verdict.summary

    purge(verdict.evaluation.replay_set, str(min(counted_on)), admin)
    assert len(findings_of(verdict)["themes"]) == 1
    purge(verdict.evaluation.replay_set, str(min(proposed_from)), admin)
    assert not stores_holding("Zorvex") and not ThemeSearch.objects.exists()

    assert api.post(url, {"arm": arm.pk}).status_code == 201
    assert api.delete(f"/api/v1/evaluations/{verdict.evaluation_id}/").status_code == 204
    assert not Job.objects.filter(status="running").exists()


def test_proposals_are_merged_and_unreadable_replies_count_for_nothing():
    replies = [
        '{"themes": ["Gives the steps in order.", "cites\\n sources", ""]}',
        "I see no themes.",
        f'```json\n{{"themes": ["gives steps in order", "apologises", "{"x" * 200}"]}}\n```',
    ]
    assert read_themes(replies) == ["Gives the steps in order", "cites sources", "apologises"]
    assert read_count('{"theme_1": "answer b", "theme_2": "Both"}', 2, []) == [-1, 0]
    assert read_count('{"theme_1": "A"}', 2, []) is None
