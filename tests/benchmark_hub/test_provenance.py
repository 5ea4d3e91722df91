import json
import re
from zlib import crc32

import pytest

from benchmark_hub.kinds import KINDS
from tests.benchmark_hub.support import jsonl, mmlu_rows
from tests.support import make


def flags(row):
    return [note["flag"] for note in row["notes"]]


def lines(response):
    return [json.loads(line) for line in b"".join(response.streaming_content).splitlines()]


def test_the_same_parameters_with_another_score_are_flagged_with_the_items(
    hub, pages, django_assert_max_num_queries
):
    benchmark, arm = hub.load(), hub.arm()
    first = hub.run(benchmark, arm)
    assert hub.run(benchmark, arm)["differs_from"] == []
    hub.models[arm.model] = lambda r: f"The answer is ({'A' if 'Question 4' in r.prompt else 'B'})"
    warmer = make.arm(arm.model, hub.provider, temperature=1)
    assert hub.run(benchmark, warmer)["differs_from"] == []
    renamed = make.arm(arm.model, hub.provider)
    last = hub.run(benchmark, renamed)
    assert last["differs_from"][0] == {"run": first["id"], "score": 100, "items": ["4"]}
    with django_assert_max_num_queries(23):
        page = pages.get(f"/benchmarks/runs/{last['id']}/").text
    assert re.search(r'1 item differs.*?<th scope="row">4</th>.*?wrong.*?correct', page, re.DOTALL)
    assert flags(hub.rows(arm)[0]) == flags(hub.rows(renamed)[0]) == ["differs"]


def test_a_new_quarter_draws_anew_and_shows_who_memorised_the_old_sample(hub, time_machine):
    def number(request):
        return re.search(r"\d+", request.prompt)[0]

    def steady(request):
        return f"The answer is ({'AB'[crc32(number(request).encode()) % 2]})"

    time_machine.move_to("2026-12-31 12:00Z")
    benchmark, honest = hub.load("mmlu-pro", jsonl(mmlu_rows(400))), hub.arm(steady)
    old = hub.run(benchmark, honest, size=30)
    seen = set(map(number, hub.server.requests))
    time_machine.move_to("2027-01-01 12:00Z")
    assert flags(hub.rows(honest)[0]) == ["2026-Q4"]
    crammer = hub.arm(lambda r: "The answer is (B)" if number(r) in seen else steady(r))
    new = hub.run(benchmark, crammer, size=30)
    assert (
        hub.run(benchmark, crammer, size=30, quarter="2026-Q4")["sample_hash"] == old["sample_hash"]
    )
    assert (
        hub.run(benchmark, honest, size=30)["sample_hash"]
        == new["sample_hash"]
        != old["sample_hash"]
    )
    assert (hub.rows(crammer)[0]["run"], flags(hub.rows(crammer)[0])) == (
        new["id"],
        ["possible leakage"],
    )
    assert flags(hub.rows(honest)[0]) == []


def test_a_small_trial_does_not_displace_the_full_run(hub):
    benchmark, arm = hub.load(), hub.arm()
    hub.run(benchmark, arm)
    hub.run(benchmark, arm, size=2)
    assert hub.rows(arm)[0]["n"] == 6


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("source_url", None),
        ("source_url", "javascript:alert(1)"),
        ("imported_on", None),
        ("imported_on", "2999-01-01"),
        ("score", 101),
        ("score", "nan"),
        ("n", 10**30),
        ("benchmark", "abstention"),
    ],
)
def test_a_bad_import_names_its_field(hub, field, value):
    response = hub.import_score(hub.arm(), **{field: value})
    assert (response.status_code, list(response.json())) == (400, [field])


def test_our_run_replaces_an_import_which_stays_in_the_archive(hub, monkeypatch):
    monkeypatch.setattr(KINDS["mmlu-pro"], "size", 6)
    arm = hub.arm(model="../lab/model:7b")
    hub.import_score(arm, n=12032)
    (row,) = hub.rows(arm)
    assert (row["source"], row["sample_hash"], row["date"]) == ("imported", None, "2025-01-31")
    assert (row["lower"], flags(row)) == (pytest.approx(70.69, abs=0.01), ["imported"])
    assert hub.api.get("/api/v1/audit-raw/").json()["results"] == []

    run = hub.run(hub.load(), arm)
    assert [(row["source"], row["score"]) for row in hub.rows(arm)] == [("run", 100)]
    replaced, raw = (file["path"] for file in hub.api.get("/api/v1/audit-raw/").json()["results"])
    assert raw == run["archive"]
    assert raw.startswith("audit-raw/-.-lab-model-7b/benchmarks/mmlu-pro/")
    assert lines(hub.api.get(f"/api/v1/{replaced}"))[0]["source_url"] == "https://example.org/board"
    head, *items = lines(hub.api.get(f"/api/v1/{raw}"))
    assert head["sample_hash"] == run["sample_hash"]
    assert [item["calls"][0]["text"] for item in items] == ["The answer is (B)"] * 6


def test_raw_outputs_are_for_admins_and_the_readers_they_choose(hub, api_as, pages_as):
    run = hub.run(hub.load(), hub.arm())
    reader, other = make.user("reader"), make.user("reader")

    def grant(*users):
        return hub.api.patch(
            "/api/v1/benchmark-settings/", {"archive_readers": [u.pk for u in users]}
        )

    def statuses(user):
        pages = [f"/{run['archive']}", f"/benchmarks/runs/{run['id']}/"]
        found = [api_as(user).get(f"/api/v1/{run['archive']}"), *map(pages_as(user).get, pages)]
        return {response.status_code for response in found}

    assert grant(make.user("reviewer")).status_code == 400
    grant(reader)
    assert (statuses(reader), statuses(other)) == ({200}, {403})
    grant(other)
    other.role = "reviewer"
    other.save()
    assert statuses(reader) == statuses(other) == {403}


def test_an_import_of_no_stated_size_is_not_replaced_by_a_run_on_a_few_items(hub):
    arm = hub.arm()
    hub.run(hub.load(), arm)
    hub.import_score(arm, score=66, n=None)
    assert [(row["source"], row["score"]) for row in hub.rows(arm)] == [("imported", 66)]


def test_the_same_run_asked_for_twice_is_started_once(hub, api):
    body = {"benchmark": hub.load(), "arm": hub.arm().pk}
    first, second = (api.post("/api/v1/benchmark-runs/", body).json()["id"] for _ in range(2))
    assert first == second


def test_the_latest_import_is_shown_and_no_trial_run_replaces_it(hub):
    arm, benchmark = hub.arm(), hub.load()
    hub.import_score(arm, n=200)
    hub.import_score(arm, score=60, n=6, imported_on="2024-01-01")
    hub.run(benchmark, arm, size=1)
    assert [(row["source"], row["score"]) for row in hub.rows(arm)] == [("imported", 60)]
    hub.run(benchmark, arm)
    assert [row["source"] for row in hub.rows(arm)] == ["run"]
