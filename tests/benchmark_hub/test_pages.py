import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from benchmark_hub.kinds import KINDS
from benchmark_hub.models import BenchmarkResult, BenchmarkRun, HubSettings
from tests.benchmark_hub.support import jsonl, mmlu_rows
from tests.support import make
from tests.support.provider import Script
from tests.support.worker import settle


def order(pages, query=""):
    return [arm.name for arm, _ in pages.get(f"/benchmarks/{query}").context["table"]]


def test_the_leaderboard_sorts_failures_first_and_flags_imports(hub, pages_as):
    benchmark = hub.load()
    cut = Script("The", finish_reason="length")
    hub.run(benchmark, hub.arm(lambda r: "Answer: B" if "n 1" in r.prompt else cut, name="cut"))
    hub.run(benchmark, hub.arm("Answer: A", name="poor"))
    hub.run(benchmark, hub.arm(name="top"))
    hub.import_score(hub.arm(name="borrowed"))
    hub.import_score(hub.arm(name="absent"), benchmark="hle")
    reader = pages_as(make.user("reader"))
    assert order(reader, "?sort=mmlu-pro") == ["top", "borrowed", "poor", "cut", "absent"]
    assert order(reader, "?sort=mmlu-pro&rising=1") == ["cut", "poor", "borrowed", "top", "absent"]
    assert order(reader, "?sort=arm") == ["absent", "borrowed", "cut", "poor", "top"]
    page = reader.get("/benchmarks/").text
    assert (page.count(">imported<"), page.count(">n/a<")) == (2, 5)
    assert "same sample" not in page
    hub.run(benchmark, hub.arm(), size=2)
    assert "same sample and judge on: MMLU-Pro" in reader.get("/benchmarks/").text


def test_the_chart_shows_a_benchmark_that_disagrees_with_the_teams_votes(arena, api, pages):
    arena.won()
    for model, scores in {"old": (80, 10), "new": (60, 20)}.items():
        for kind, score in zip(["mmlu-pro", "hle"], scores, strict=True):
            source = {"source_url": "https://example.org", "imported_on": "2025-01-31"}
            body = {"arm": arena.arm(model).pk, "benchmark": kind, "score": score, **source}
            api.post("/api/v1/imported-scores/", body)
    page = pages.get("/benchmarks/?sort=mmlu-pro").text
    assert f"{arena.arm('new')} is number 2 on MMLU-Pro and number 1 on workload" in page
    assert ("lines that cross" in page, page.count(", imported\n")) == (True, 2)
    assert "no two models are in opposite" in pages.get("/benchmarks/?sort=hle").text


def test_queries_do_not_grow_with_arms_or_items(hub, pages, django_assert_max_num_queries):
    benchmark = hub.load("mmlu-pro", jsonl(mmlu_rows(20)))
    for arm in [hub.arm() for _ in range(3)] * 2:
        run = hub.run(benchmark, arm)
    most = {"": 9, "runs/": 5, "archive/": 7, f"scorecards/{arm.pk}/": 8, f"runs/{run['id']}/": 15}
    for path, queries in most.items():
        with django_assert_max_num_queries(queries):
            assert pages.get(f"/benchmarks/{path}").status_code == 200


def test_a_run_starts_only_after_its_own_cost_was_shown(hub, pages):
    form = {"benchmark": "mmlu-pro", "arm": hub.arm().pk}
    assert "Load the items" in pages.post("/benchmarks/runs/new/", form).text
    pages.post("/benchmarks/load/mmlu-pro/", {"file": SimpleUploadedFile("a", jsonl(mmlu_rows()))})
    shown = pages.post("/benchmarks/runs/new/", form).text
    form["start"] = re.search(r'name="start" value="(\w+)"', shown)[1]
    assert "Likely cost" in pages.post("/benchmarks/runs/new/", form | {"size": 2}).text
    assert not BenchmarkRun.objects.exists()
    url = pages.post("/benchmarks/runs/new/", form).url
    assert "Resume" in pages.post(f"{url}steer/", {"do": "pause"}, follow=True).text
    pages.post(f"{url}steer/", {"do": "resume"})
    settle()
    assert "Correct 6" in pages.get(url).text
    assert "This run is finished" in pages.post(f"{url}steer/", {"do": "pause"}, follow=True).text


def test_a_models_text_stays_text(hub, pages):
    hub.run(hub.load(), hub.arm("<script>alert(1)</script>"), size=1)
    page = pages.get(BenchmarkResult.objects.get().get_absolute_url()).text
    assert "&lt;script&gt;alert(1)" in page


@pytest.mark.parametrize("kind", KINDS)
def test_each_benchmark_explains_its_method_to_readers(pages_as, kind):
    page = pages_as(make.user("reader")).get(f"/benchmarks/about/{kind}/").text
    assert "How it is scored" in page
    assert ("model-written" in page) != ("https://" in page.partition("<article")[2])


def test_saving_the_settings_keeps_the_token_until_it_is_removed(pages):
    pages.post("/benchmarks/settings/", {"hugging_face_token": "hf_a"})
    pages.post("/benchmarks/settings/", {"search_url": "http://searxng:8080"})
    assert HubSettings.current().sealed_token
    assert "errorlist" in pages.post("/benchmarks/settings/", {"private_networks": "lan"}).text
    pages.post("/benchmarks/settings/", {"forget_token": "on"})
    assert not HubSettings.current().sealed_token


def test_a_score_is_imported_on_its_page(hub, pages):
    form = {"arm": hub.arm().pk, "benchmark": "hle", "score": 8, "imported_on": "2025-02-01"}
    assert (
        "must be an address"
        in pages.post("/benchmarks/import/", form | {"source_url": "a board"}).text
    )
    card = pages.post(
        "/benchmarks/import/", form | {"source_url": "https://example.org"}, follow=True
    )
    assert "Not run here" in card.text
