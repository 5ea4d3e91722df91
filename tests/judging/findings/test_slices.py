import json

import numpy as np
import pytest

from judging.findings.candidates import _as_labels, _cells
from judging.findings.differences import NAMES, measure
from judging.findings.listing import pair_filter, slices_and_themes
from judging.findings.tasks import keep_up
from judging.findings.texts import template_of, without_template
from judging.findings.topics.encoder import encode
from judging.findings.topics.naming import Namer
from judging.gates.category_scores import by_category
from judging.stats import topics
from replay_sets.purging import purge, purge_whole
from reviews.models import Pair
from tests.support import make
from tests.support.contests import RANK, number, verdict_of
from tests.support.stores import stores_holding
from tests.support.worker import settle
from unseat.findings import in_words

SECRET = "<b>Zorvex</b> Ltd"


def is_weak(n):
    return n % 4 == 0


def prompts(count=56):
    return [
        {
            "text": f"Question {n}",
            "category": "odd" if n % 8 > 3 else "even",
            "metadata": {"customer": SECRET if is_weak(n) else "other", "request_id": n % 2},
        }
        for n in range(count)
    ]


def weak_ones(found):
    return [each for each in found["slices"] if each["clearly_worse"]]


def test_a_weak_metadata_value_is_found_kept_from_readers_and_purged(
    judged,
    findings_of,
    no_topic_model,
    api,
    api_as,
    pages,
    pages_as,
    admin,
    django_assert_num_queries,
):
    verdict = judged(prompts(), is_weak)
    url = f"/api/v1/verdicts/{verdict.pk}/findings/"
    assert api.get(url).json()["status"] == "building"
    found = findings_of(verdict)
    assert "See where it loses" in pages.get(verdict.get_absolute_url()).text

    [weak] = weak_ones(found)
    assert (weak["name"], weak["source"]) == (f"customer: {SECRET}", "metadata")
    assert (weak["pairs"], weak["win_rate"]["estimate"], weak["rests_on"]) == (14, 0, "judge")
    assert sorted(map(int, weak["prompts"])) == list(range(0, 56, 4))
    assert {each["name"] for each in found["slices"]} == {
        weak["name"], "customer: other", "odd", "even",
    }  # fmt: skip
    assert "UNSEAT_TOPIC_MODEL" in found["notes"][0]
    lists = next(each for each in found["differences"] if each["name"] == "Lists")
    assert (lists["challenger"], lists["incumbent"], lists["more_in"]) == (0.75, 0, "challenger")
    assert f"{weak['name']}: it wins 0% of 14 pairs, and 100% elsewhere" in in_words(found)
    assert Pair.objects.filter(pair_filter(verdict, weak["id"])).count() == 14
    assert not Pair.objects.filter(pair_filter(verdict, "slice-x")).exists()
    with django_assert_num_queries(2):
        slices_and_themes(verdict, None)
    page = pages.get(url.removeprefix("/api/v1")).text
    assert "&lt;b&gt;Zorvex" in page and "confirm it: 14 votes" in page

    reader = make.user("reader")

    def told_to_reader():
        page = pages_as(reader).get(url.removeprefix("/api/v1"))
        return page.text + json.dumps(findings_of(verdict, api_as(reader)))

    assert "customer: value 2" in told_to_reader()
    assert "Zorvex" not in told_to_reader() and '"prompts"' not in told_to_reader()
    api.post(f"{url}names/", {"shown": True})
    assert "Zorvex" in told_to_reader()

    assert api.post(f"{url}{weak['id']}/confirm/").status_code == 200
    purge(verdict.evaluation.replay_set, "0", admin)
    assert weak_ones(findings_of(verdict))[0]["pairs"] == 13
    purge_whole(verdict.evaluation.replay_set, admin)
    assert not stores_holding("Zorvex")
    assert findings_of(verdict)["slices"] == []


@pytest.mark.slow
def test_people_confirm_a_slice_and_it_becomes_a_category(
    arena, judged, findings_of, no_topic_model, api
):
    verdict = judged(prompts(), is_weak)
    [weak] = weak_ones(findings_of(verdict))
    url = f"/api/v1/verdicts/{verdict.pk}/findings/{weak['id']}/"
    assert api.get(f"{url}confirm/").json() == {"votes": 14, "fresh": False}
    assert api.post(f"{url}confirm/").json()["status"] == "voting"
    assert api.post(f"{url}confirm/").status_code == 409

    assert len(arena.vote("plain")) == 14
    [asked] = findings_of(verdict)["confirmations"]
    assert (asked["status"], asked["slice"]) == ("confirmed", weak["id"])
    assert "confirmed, with 14 of 14 votes" in in_words(findings_of(verdict))
    after = verdict_of(verdict.evaluation)
    assert (after.decision, after.win_rate) == (verdict.decision, verdict.win_rate)
    assert after.contest.category_pairs == []
    assert api.get(f"/api/v1/judges/{arena.arm('judge').pk}/").json()["agreement"] is None
    assert "a weak group by luck" in api.get(f"/api/v1/verdicts/{verdict.pk}/memo/").text

    made = api.post(f"{url}category/", {"name": "key account"}).json()
    assert "25% of the traffic" in made["detail"]
    verdict.evaluation.workload.refresh_from_db()
    again = arena.start(workload=verdict.evaluation.workload, judge=True, run=False)
    assert again.order.categories["key account"] == 0.25

    purge(verdict.evaluation.replay_set, "1", arena.admin)  # which is not in the slice
    assert findings_of(verdict)["confirmations"] == [asked]


@pytest.mark.slow
def test_findings_follow_the_votes_and_confirming_ones_do_not_skew_the_gate(
    arena, findings_of, no_topic_model, api
):
    arena.override(new=lambda r: is_weak(number(r.prompt)) and f"A worse reply to {r.prompt}")
    verdict = verdict_of(arena.start(prompts=prompts(200)))

    def vote(**limit):
        def prefer(left, right):
            return "left" if RANK.index(left.split()[1]) > RANK.index(right.split()[1]) else "right"

        return arena.vote(prefer, **limit)

    vote(limit=10)
    assert not weak_ones(findings_of(verdict))
    vote()
    keep_up()
    settle()
    verdict = verdict_of(verdict.evaluation)
    weak = slices_and_themes(verdict, None).slices[0]
    assert weak.clearly_worse and weak.rests_on == "people"

    before = {name: each.scores for name, each in by_category(verdict).items()}
    asked = api.post(f"/api/v1/verdicts/{verdict.pk}/findings/{weak.id}/confirm/").json()
    assert asked["fresh"] and len(vote()) == asked["votes_asked"] == 23
    verdict = verdict_of(verdict.evaluation)
    assert {name: each.scores for name, each in by_category(verdict).items()} == before
    assert weak_ones(findings_of(verdict))[0]["pairs"] == weak.pairs


@pytest.mark.slow
def test_an_unlabelled_topic_in_several_languages_is_found_and_named(
    judged, findings_of, public_data, api_as, admin
):
    lines = (public_data / "arena-hard/v2.0/question.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    writing = [row["prompt"] for row in rows if row["subcategory"] == "creative_writing"][:40]
    others = [row["prompt"] for row in rows if row["subcategory"] != "creative_writing"][::3]
    texts = [f"Question {n}. {text}" for n, text in enumerate(writing + others)]
    verdict = judged(texts, lambda n: n < 40 or n % 5 == 0)

    topic = next(each for each in weak_ones(findings_of(verdict)) if each["source"] == "topic")
    assert sum(int(key) < 40 for key in topic["prompts"]) > 0.7 * max(len(topic["prompts"]), 40)
    subject, _, keywords = topic["name"].partition(": ")
    assert set(subject.split(" / ")) < {"Creative writing", "Poems and songs", "Role play"}
    assert keywords
    assert keywords not in json.dumps(findings_of(verdict, api_as(make.user("reader"))))
    purge_whole(verdict.evaluation.replay_set, admin)
    assert not stores_holding(keywords)


@pytest.mark.slow
def test_the_model_finds_one_subject_across_languages(judged, findings_of):
    asked = [
        *("How do I bake {} loaves of bread?", "Wie koche ich Suppe für {} Leute?"),
        *("Write SQL for the top {} rows.", "Why is my database index on table {} slow?"),
        *("Find me a hotel for {} nights.", "Cherche un vol pour Rome le {} mai."),
    ]
    texts = [f"Question {n}. {asked[n % 6].format(n // 6 + 2)}" for n in range(48)]
    found = findings_of(judged(texts, lambda n: n % 6 < 2))
    [topic] = [each for each in weak_ones(found) if not each["explained_by"]]
    assert (topic["source"], topic["pairs"]) == ("topic", 16)
    assert topic["name"].startswith("Food")


@pytest.mark.slow
def test_a_topic_is_not_named_after_a_subject_that_few_of_its_prompts_are_on(public_data):
    lines = (public_data / "arena-hard/v0.1/question.jsonl").read_bytes().splitlines()
    technical = [json.loads(line)["prompt"] for line in lines]
    vectors = encode(technical)
    space = topics.fit(vectors)
    namer, broad = Namer(space, technical), space.members(space.place(vectors))[: len(space.broad)]
    subjects = {each for members in broad for each in namer.name(members)[0].split(" / ")}
    assert {"Debugging", ""} <= subjects
    assert not subjects & {"Returns and refunds", "Orders and delivery", "Jobs"}


@pytest.mark.parametrize(
    ("asked", "telling"),
    [
        ("Could you please refund this for me?", ["refund"]),
        ("Bitte schick mir die Rechnung, und wenn nicht, warum?", ["rechnung", "schick"]),
    ],
)
def test_stop_words_do_not_name_a_topic(asked, telling):
    namer = Namer(None, [asked] * 5 + ["Write a poem."] * 25)
    assert namer._telling_words(np.arange(30) < 5) == telling


def test_a_fault_ends_the_building_with_a_note(judged, findings_of, monkeypatch):
    monkeypatch.setattr("judging.findings.updating.step", lambda findings: 1 / 0)
    [note] = findings_of(judged(1, is_weak))["notes"]
    assert "could not be brought up to date" in note


def test_lengths_languages_and_turns_are_slices(judged, findings_of, no_topic_model):
    def conversation(n):
        said = ["Where is my order, and when will it come?", "Wo bleibt meine Bestellung denn nur?"]
        turns = [{"role": "user", "content": f"Question {n}. {said[n % 2]}"}]
        more = [{"role": "assistant", "content": "Soon."}, *turns] if n < 9 else []
        return {"messages": turns + more, "size": 50 if n < 10 else 2_000}

    found = findings_of(judged([conversation(n) for n in range(20)], lambda n: False))
    assert {each["name"]: each["pairs"] for each in found["slices"]} == {
        "In English": 10,
        "In German": 10,
        "One turn": 11,
        "Two turns": 9,
        "Prompts under 100 characters": 10,
        "Prompts of 1,000 to 3,000 characters": 10,
    }


def test_nested_and_listed_metadata_give_columns_and_many_numbers_give_ranges():
    cells = _cells({"user": {"tier": "gold", "vip": True}, "tags": ["a", "b"], "essay": "x" * 99})
    assert list(cells) == [
        ("user.tier", "gold"),
        ("user.vip", "true"),
        ("tags", "a"),
        ("tags", "b"),
    ]
    labels = {label for _, label in _as_labels([(n, str(n)) for n in range(1, 41)])}
    assert labels == {"1 to 10", "11 to 20", "21 to 30", "31 to 40"}


def test_a_template_is_taken_out_of_what_topics_read():
    texts = [f"You are kind. Answer this:\nNo. {n}: is {n} prime?" for n in range(10)]
    assert without_template(texts[3], template_of(texts)) == "is 3 prime?"
    tickets = [f"Ticket {n}: {['My bill rose.', 'It crashes.'][n % 2]}" for n in range(10)]
    assert without_template(tickets[3], template_of(tickets)) == "Ticket 3: It crashes."


@pytest.mark.parametrize(
    ("text", "has"),
    [
        ("Plain, and 2 - 1 is 1.", set()),
        ("1. One\n2. Two", {"Lists"}),
        ("## Steps\nGo.", {"Headings"}),
        ("```py\n# maybe\n- a\n- b\n```", {"Code blocks"}),
        ("It depends on the day.", {"Hedging"}),
        ("I'm sorry, but I can't help with that.", {"Refusals"}),
    ],
)
def test_what_is_measured_in_an_answer(text, has):
    length, *flags = measure(text)
    assert length == len(text)
    assert {name for name, flag in zip(NAMES[1:-1], flags, strict=True) if flag} == has
