import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from benchmark_hub import library
from benchmark_hub.kinds import PUBLIC
from benchmark_hub.models import Benchmark, BenchmarkItem, HubSettings
from common import errands
from models_registry.models import Job
from tests.benchmark_hub.support import (
    Site,
    arc_task,
    gaia_row,
    gpqa_rows,
    hle_rows,
    jsonl,
    mmlu_rows,
    parquet,
    table,
    zipped,
)
from tests.support.worker import settle

GAIA = "/datasets/gaia-benchmark/GAIA/resolve/main/2023/validation"


def test_the_publishers_own_files_load(hub, public_data):
    folder = public_data / "benchmarks"
    tasks = {f"ARC-main/data/evaluation/{f.name}": f.read_bytes() for f in folder.glob("arc*/*")}
    files = {
        "arc-agi-2": zipped(tasks | {"ARC-main/data/training/a.json": arc_task([[1]])}),
        "mmlu-pro": (folder / "mmlu-pro/sample.jsonl").read_bytes(),
        "simplebench": (folder / "simplebench/simple_bench_public.json").read_bytes(),
    }
    counts = {kind: hub.upload(kind, file).json()["item_count"] for kind, file in files.items()}
    assert counts == {"arc-agi-2": 3, "mmlu-pro": 28, "simplebench": 10}


def test_the_same_items_in_any_format_are_one_benchmark(hub):
    rows = mmlu_rows()
    files = [
        jsonl(rows),
        parquet(rows),
        json.dumps(rows[::-1]).encode(),
        zipped({"a": jsonl(rows)}),
    ]
    files.append(table([row | {"options": json.dumps(row["options"])} for row in rows]))
    files.append(parquet([row | {"question_id": float(row["question_id"])} for row in rows]))
    assert len({hub.load("mmlu-pro", file) for file in files}) == 1


def test_a_csv_as_a_spreadsheet_saves_it_is_the_same(hub):
    clean = table(gpqa_rows())
    saved = b"\xef\xbb\xbfGPQA export;;;;\r\n\r\n" + clean.replace(b",", b";").replace(b"Qu", b"qu")
    assert hub.load("gpqa-diamond", saved) == hub.load("gpqa-diamond", clean)


def with_third(**fields):
    rows = mmlu_rows()
    rows[2] |= fields
    return jsonl(rows)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("mmlu-pro", with_third(answer="Z"), "Line 3: the answer is not the letter"),
        ("mmlu-pro", with_third(answer_index=0), "Line 3: answer and answer_index"),
        ("mmlu-pro", with_third(question=None), "Line 3: `question` is missing"),
        ("mmlu-pro", with_third(options={"a": 1}), "Line 3: `options`"),
        ("mmlu-pro", with_third(question_id=1), "2 items have the id 1"),
        ("mmlu-pro", jsonl(mmlu_rows(2)) + b"{broken\n", "Line 3"),
        ("mmlu-pro", b"[]", "no items"),
        ("mmlu-pro", b"[1]", "not an object"),
        ("mmlu-pro", b"PAR1 cut short", "damaged"),
        ("mmlu-pro", b"PK\x03\x04 cut short", "damaged"),
        ("gpqa-diamond", table(gpqa_rows()).replace(b"Why", b"Wh\xe9"), "UTF-8"),
        ("simplebench", jsonl(mmlu_rows()), "`prompt` is missing"),
        ("arc-agi-2", zipped({"bad.json": arc_task([[1], [1, 2]])}), "bad.json"),
        ("arc-agi-2", arc_task([[12]]), "test.0.output"),
        ("hle", jsonl([hle_rows()[0] | {"image": "https://example.org/a.png"}]), "`image`"),
        ("gaia", jsonl([gaia_row(**{"Final answer": "?"})]), "test split"),
        ("gaia", jsonl([gaia_row(Level=2)]), "no Level 1"),
        ("gaia", jsonl([gaia_row(file_name="../x")]), "`file_name`"),
        ("abstention", b"x", "generates its own"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_place_and_nothing_is_stored(hub, kind, content, message):
    response = hub.upload(kind, content)
    assert response.status_code == 400
    assert message in response.json()["file"][0]
    assert not Benchmark.objects.exists()


def test_nul_and_lone_surrogates_are_replaced(hub):
    hub.load("mmlu-pro", with_third(question="a\0b\ud800"))
    assert BenchmarkItem.objects.get(key="2").content["question"] == "a\ufffdb\ufffd"


@pytest.fixture
def publisher(site, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    return site


def downloaded(hub, kind):
    started = hub.upload(kind).json()
    assert started["status"] == "building"
    assert hub.post("benchmark-runs", benchmark=started["id"], arm=hub.arm()).status_code in (
        400,
        409,
    )
    settle()
    return hub.api.get(f"/api/v1/benchmarks/{started['id']}/").json()


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("arc-agi-2", zipped({"ARC-AGI-2-main/data/evaluation/a.json": arc_task([[1]])})),
        ("simplebench", b'{"eval_data": [{"question_id": 1, "prompt": "?", "answer": "A"}]}'),
    ],
    ids=["zip", "json"],
)
def test_an_open_download_is_sent_no_token(hub, site, monkeypatch, kind, file):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setattr(type(PUBLIC[kind]), "download", f"{site.url}/file")
    site.pages["/file"] = file
    assert downloaded(hub, kind)["item_count"] == 1
    assert site.requests[0][1]["Authorization"] is None


def test_a_gated_download_needs_a_token_and_keeps_it_from_other_hosts(hub, publisher):
    assert "gated" in hub.upload("gaia").json()["file"][0]
    saved = hub.api.patch("/api/v1/benchmark-settings/", {"hugging_face_token": "hf_secret"})
    assert "hf_secret" not in saved.text + HubSettings.current().sealed_token
    with Site() as storage:
        storage.pages["/blob"] = parquet([gaia_row(file_name="notes.txt")])
        publisher.pages[f"{GAIA}/metadata.level1.parquet"] = (
            302,
            {"Location": f"{storage.url}/blob"},
            b"",
        )
        publisher.pages[f"{GAIA}/notes.txt"] = b"It is 1200 m."
        assert downloaded(hub, "gaia")["status"] == "ready"
    assert [sent["Authorization"] for _, sent in publisher.requests] == ["Bearer hf_secret"] * 2
    assert storage.requests[0][1]["Authorization"] is None
    assert "1200 m" in BenchmarkItem.objects.get().content["attached"]


@pytest.mark.parametrize(
    ("page", "message"),
    [((403, {}, b""), "refused"), ((500, {}, b""), "500"), (b"<html>\nHi", "missing")],
)
def test_a_failed_download_says_why(hub, publisher, page, message):
    publisher.pages[
        "/datasets/TIGER-Lab/MMLU-Pro/resolve/main/data/test-00000-of-00001.parquet"
    ] = page
    failed = downloaded(hub, "mmlu-pro")
    assert failed["status"] == "failed"
    assert message in failed["error"]


@pytest.fixture
def dripping(monkeypatch):
    """A publisher that sends a byte now and then. The event is set once its client has left."""
    left = threading.Event()

    def drip(listener):
        with listener.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            while client.send(b" "):
                time.sleep(0.01)
        left.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        yield left


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("IN_SECONDS", 0.2, "less than 500 kB came in 0.2 seconds"),
        ("LIMITS", replace(library.LIMITS, seconds=0.2), "over an hour"),
    ],
)
def test_a_download_that_drips_is_given_up(hub, dripping, monkeypatch, limit, value, message):
    monkeypatch.setattr(library, limit, value)
    failed = downloaded(hub, "mmlu-pro")
    assert (failed["status"], message in failed["error"]) == ("failed", True)
    assert Job.objects.get().status == "finished"


def test_a_download_that_keeps_its_pace_goes_on(hub, dripping, monkeypatch):
    monkeypatch.setattr(library, "LEAST_BYTES", 1)
    monkeypatch.setattr(library, "IN_SECONDS", 0.4)
    monkeypatch.setattr(library, "LIMITS", replace(library.LIMITS, seconds=0.6))
    assert "over an hour" in downloaded(hub, "mmlu-pro")["error"]


@pytest.mark.parametrize(
    "path", ["/api/v1/benchmarks/{}/cancel/", "/benchmarks/downloads/{}/cancel/"]
)
def test_a_download_is_cancelled_while_it_drips(hub, pages, dripping, monkeypatch, path):
    pk = hub.upload("mmlu-pro").json()["id"]
    assert f"/benchmarks/downloads/{pk}/cancel/" in pages.get("/benchmarks/about/").text
    wait_for = errands.wait_for

    def cancel_meanwhile(work, is_wanted):
        def is_wanted_after_a_while():
            if not next(looks):
                (hub.api if "api" in path else pages).post(path.format(pk))
            return is_wanted()

        looks = count(-10)
        return wait_for(work, is_wanted_after_a_while)

    monkeypatch.setattr(errands, "ASK_EVERY", 0.02)
    monkeypatch.setattr(errands, "wait_for", cancel_meanwhile)
    settle()
    assert dripping.wait(10)
    shown = hub.api.get(f"/api/v1/benchmarks/{pk}/").json()
    assert (shown["status"], "was cancelled by admin" in shown["error"]) == ("failed", True)
    assert hub.api.post(f"/api/v1/benchmarks/{pk}/cancel/").status_code == 409
    assert hub.upload("mmlu-pro").json()["id"] != pk


def test_arc_tasks_that_are_loaded_one_by_one_add_up(hub):
    def load(name, output):
        return hub.upload("arc-agi-2", arc_task(output), name).json()

    files = [("a.json", 0), ("b.json", 1), ("a.json", 0), ("copy of a.json", 0)]
    assert [load(name, [[n]])["item_count"] for name, n in files] == [1, 2, 2, 2]
    assert "Another item is called a." in load("a.json", [[2]])["file"][0]
