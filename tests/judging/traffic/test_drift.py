"""Whether the standing verdict still speaks for the traffic."""

from dataclasses import replace
from datetime import timedelta
from importlib.resources import files
from random import Random

import numpy as np
import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from judging.findings.topics import model_files
from judging.models import Notice
from judging.stats.shifts import clear_gain
from judging.traffic import facets, tasks
from judging.traffic.facets import Profile
from tests.support import make
from tests.support.traffic import span
from tests.support.worker import settle

ENGLISH = "Could you please tell me where my parcel is, because it has not arrived"
GERMAN = "Können Sie mir bitte sagen, wo mein Paket ist, denn es ist nicht angekommen"
SUBJECTS = files("judging.findings.topics") / "subjects.txt"
USUAL = Profile(ENGLISH, 1, 500, "orders", frozenset())


def shifts(in_set, in_traffic, with_topics=False):
    found = facets.compare(in_set, in_traffic, with_topics=with_topics)
    return {each.name: each.shift.name for each in found if each.shift}


@pytest.mark.parametrize("size", [10, 30, 100, 750])
def test_chance_alone_is_hardly_ever_a_shift(size):
    random, shares = np.random.default_rng(size), np.linspace(0.02, 0.6, 12)[:, None]
    draws = ([random.random((12, n)) < shares for n in (size, 200)] for _ in range(100))
    assert not any(clear_gain(*sides) for sides in draws)


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"text": GERMAN}, {"Language": "In German"}),
        ({"category": "a customer's name"}, {"Category": "Not in the set"}),
        ({"size": 4000}, {"Length": "1,000 characters or more"}),
        ({"size": 150}, {"Length": "Under 300 characters"}),
        ({"turns": 2}, {"Turns": "Two turns"}),
        ({"tools": frozenset({"refund"})}, {"Tools": "A new or rare tool"}),
    ],
)
def test_a_third_of_a_new_kind_is_a_shift_and_a_tenth_is_not(change, found):
    new = replace(USUAL, **change)
    assert shifts([USUAL] * 50, [USUAL] * 200 + [new] * 100) == found
    assert shifts([USUAL] * 750, [USUAL] * 675 + [new] * 75) == {}


def test_prompts_that_differ_only_in_a_number_keep_their_language():
    def numbered(text):
        return [replace(USUAL, text=f"{text}, number {n}?") for n in range(60)]

    assert shifts(numbered(ENGLISH), numbered(GERMAN)) == {"Language": "In German"}


def test_a_stand_in_that_moves_every_prompt_over_a_bound_is_no_shift():
    assert shifts([replace(USUAL, size=995)] * 500, [replace(USUAL, size=1004)] * 500) == {}


def test_the_page_and_one_notice_say_that_the_verdict_no_longer_speaks(
    arena, live_for, pages_as, api_as, no_topic_model
):
    prompts = [f"Question {n}: could you tell me where my parcel {n} is" for n in range(60)]
    verdict = arena.won(workload=make.workload(arena.arm("old"), prompts))
    live, reader = live_for(verdict.evaluation.workload), make.user("reader")

    def after(texts, day=0):
        with time_machine.travel(timezone.now() + timedelta(days=day, hours=day)):
            live.send(map(span, texts))
            tasks.keep_up()
        return api_as(reader).get(f"{live.url}drift/").json()

    assert api_as(reader).get(f"{live.url}drift/").status_code == 204
    assert "takes 30 conversations" in after(prompts[:5])["summary"]
    steady = after(prompts * 4)
    assert (steady["verdict"], steady["shifted"]) == (verdict.pk, False)
    new = [f"{GERMAN}, geheimwort{n}" for n in range(120)]
    shifted = after(new)
    said = "traffic is no longer like the set behind the latest decision"
    assert shifted["shifted"] and "“In German” is 33% of the traffic and 0%" in shifted["summary"]
    for url in (live.workload.get_absolute_url(), verdict.get_absolute_url()):
        assert said in pages_as(reader).get(url).text
    tab = pages_as(reader).get(f"/workloads/{live.workload.pk}/traffic/").text
    assert said in tab and "Span name" not in tab and "geheimwort" not in tab + str(shifted)
    assert not after(prompts * 4, day=8)["shifted"]
    unread = Notice.objects.filter(kind="traffic_shifted", dismissed=False)
    assert not unread.exists()
    assert after(new * 2, day=9)["shifted"]
    assert unread.update(dismissed=True) == 1
    assert after(new * 2, day=10)["shifted"] and not unread.exists()
    verdict.refresh_from_db()
    assert verdict.decision == "promote"


def test_no_comparison_outlives_the_calls_that_it_was_about(live, no_topic_model, monkeypatch):
    live.log({"prompt": f"{ENGLISH} {n}", "model": "main"} for n in range(40))
    live.log({"prompt": f"{GERMAN}, Ada\nQuill {n}", "model": "helper"} for n in range(40))

    def while_an_admin_saves(*sides, compare=facets.compare, **options):
        monkeypatch.setattr(facets, "compare", compare)
        assert live.set(filter=["model != helper"]).status_code == 200
        return compare(*sides, **options)

    monkeypatch.setattr(facets, "compare", while_an_admin_saves)
    for status in (204, 200):
        tasks.keep_up()
        assert live.api.get(f"{live.url}drift/").status_code == status
    assert live.api.post(f"{live.url}erase/", {"text": "ada quill"}).json()["erased"] == 40
    assert live.api.get(f"{live.url}drift/").status_code == 204


@pytest.mark.slow
def test_a_new_topic_is_named_without_the_traffics_words():
    model_files.install()
    random = Random(0)

    def asking(forms, things, count):
        texts = (random.choice(forms).format(random.choice(things)) for _ in range(count))
        return [replace(USUAL, text=text) for text in texts]

    orders = ["Where is my order of {}?", "When will my {} be shipped?", "My {} never arrived."]
    goods = ["shoes", "books", "lamps", "towels", "chairs", "toys", "pens", "cups"]
    cooking = ["How long do I bake {}?", "Give me a recipe with {}.", "What sauce goes with {}?"]
    food = ["salmon", "leeks", "bread", "pears", "rice", "lamb", "tofu", "beans"]
    in_set, usual = asking(orders, goods, 100), asking(orders, goods, 200)
    assert shifts(in_set, usual, with_topics=True) == {}
    assert shifts(in_set, usual + asking(cooking, food, 100), with_topics=True) == {"Topic": "Food"}


@pytest.mark.slow
def test_frequent_prompts_with_other_stand_ins_are_no_new_topic():
    model_files.install()
    asked = [line.split(": ")[1].split(" | ")[0] for line in SUBJECTS.read_text().splitlines()[1:]]
    weights = [1 / n for n in range(1, len(asked) + 1)]

    def side(name, seed):
        texts = Random(seed).choices(asked, weights, k=300)
        return [replace(USUAL, text=f"{name} here, and I ask this, {text}") for text in texts]

    for seed in range(4):
        assert shifts(side("Maria", seed), side("Zofia", seed + 10), with_topics=True) == {}


def test_a_file_is_compared_without_waiting_for_the_clock(live, no_topic_model):
    rows = "".join(f"{GERMAN.replace(',', '')} {n}\n" for n in range(40))
    file = SimpleUploadedFile("log.csv", f"prompt\n{rows}".encode())
    assert live.api.post(live.url, {"file": file}, format="multipart").json()["taken"] == 40
    settle()
    assert live.api.get(f"{live.url}drift/").status_code == 200
