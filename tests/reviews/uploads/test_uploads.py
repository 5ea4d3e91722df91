import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from common.spreadsheets import csv_lines
from judging.reports.costs import arm_costs
from models_registry.models import Arm, Call, Price
from reviews.models import Answer
from reviews.uploads import services
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.worker import settle


def upload(api, replay_set, content, filename="answers.csv"):
    file = SimpleUploadedFile(filename, content.encode())
    body = {"name": "pipeline", "replay_set": replay_set.pk, "file": file}
    return api.post("/api/v1/uploaded-arms/", body, format="multipart")


def test_uploaded_answers_are_reviewed_and_gates_without_data_are_skipped(arena, api):
    workload = arena.workload(prompts=20, repeats=3, probes=True, latency_days=7)
    rows = "".join(f"{n};A better reply, no. {n}\r\n" for n in range(25))
    arm = upload(api, workload.replay_set, f"\ufeffID;Answer\r\n{rows}").json()
    body = {"workload": workload.pk, "challengers": [arm["id"]]}
    evaluation = api.post("/api/v1/evaluations/", body).json()
    settle()
    arena.vote()
    verdict = verdict_of(evaluation["id"])
    assert [gate.status for gate in verdict.gates] == ["pass"] * 2 + ["skipped"] * 4
    assert "were uploaded" in verdict.gate("latency").detail
    assert (verdict.decision, len(arena.server.requests)) == ("promote", 20)
    assert "1 repeat" in verdict.summary

    elsewhere = body | {"workload": arena.workload().pk}
    assert "another prompt set" in api.post("/api/v1/evaluations/", elsewhere).text


def contest_of_upload(arena, api, columns, cells):
    """`cells` gives the further columns of each of ten uploaded answers."""
    workload = arena.workload(prompts=10)
    rows = "".join(f"{n},A better reply,{cells(n)}\n" for n in range(10))
    arm = upload(api, workload.replay_set, f"id,text,{columns}\n{rows}").json()["id"]
    for priced in (arm, workload.incumbent_id):
        Price.objects.create(arm_id=priced, input=1, output=1)
    started = api.post("/api/v1/evaluations/", {"workload": workload.pk, "challengers": [arm]})
    settle()
    return verdict_of(started.json()["id"])


@pytest.mark.parametrize(
    ("given", "shown", "lacking", "says"),
    [
        ("total_ms", "total", "first_token", "No time to first token was measured for pipeline"),
        ("ttft_ms", "first_token", "total", "No total time was measured for pipeline"),
    ],
)
def test_only_the_timings_that_were_uploaded_are_shown(arena, api, given, shown, lacking, says):
    verdict = contest_of_upload(arena, api, given, lambda n: 51 if n < 6 else "")
    gate = verdict.gate("latency").as_json()

    assert gate["figures"].keys() == {f"p95_{given}", "failed_first_attempts"}
    assert says in gate["detail"]
    assert "compared on 6 of 10 calls" in gate["detail"]
    assert "first attempt" not in gate["detail"]
    uploaded, _ = api.get(f"/api/v1/verdicts/{verdict.pk}/latency/").json()["arms"]
    assert (uploaded[lacking], uploaded["first_attempt_failure_rate"]) == (None, None)
    assert uploaded[shown]["quantiles"]["p50"] == {"estimate": 51, "lower": 51, "upper": 51, "n": 6}


@pytest.mark.parametrize(
    ("cells", "lacking"), [(lambda n: ",1", 10), (lambda n: "1,1" if n < 3 else ",", 7)]
)
def test_missing_token_counts_do_not_make_an_arm_cheap(arena, api, cells, lacking):
    verdict = contest_of_upload(arena, api, "input_tokens,output_tokens", cells)

    assert verdict.gate("cost").detail.startswith(f"{lacking} of the 10 answers of pipeline")
    assert verdict.costs.ratio is None
    assert verdict.challenger_id not in arm_costs(verdict.evaluation.workload)


def test_an_evaluations_export_is_read_with_its_timings(api):
    line = '{"prompt": 0, "text": "", "outcome": "error", "total_ms": 31.5, "output_tokens": 7}'
    assert upload(api, make.replay_set(1), line, "a.jsonl").status_code == 201
    answer = Answer.objects.get()
    assert (answer.outcome, answer.total_ms, answer.output_tokens) == ("error", 31.5, 7)
    assert not Call.objects.exists()


def test_answers_are_stored_in_batches_and_none_if_the_last_row_is_bad(
    api, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(services, "BATCH", 25)
    replay_set = make.replay_set(30)
    rows = "".join(f"Question {n},reply {n}.{repeat}\n" for repeat in "01" for n in range(30))
    assert upload(api, replay_set, f"prompt,text\n{rows}Question 1,extra\n").status_code == 400
    assert not Answer.objects.exists()
    with django_assert_max_num_queries(30):
        assert upload(api, replay_set, f"prompt,text\n{rows}").status_code == 201
    stored = Answer.objects.values_list("prompt__key", "repeat", "text")
    assert set(stored) == {(str(n), r, f"reply {n}.{r}") for n in range(30) for r in (0, 1)}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("id,text,arm\n0,a,1\n1,b,2\n", "several models"),
        ("id,text\n0,a\n", "“1” has 0"),
        ("id,text\n0,a\n0,b\n1,c\n", "needs 2 answers"),
        ("id,text,total_ms\n0,a,5\n1,b,soon\n", "3: `total_ms`"),
        ('{"id": "0", "said": "a"}', "named `text`"),
        ('{"id": "0", "text": ["a"]}', "`text`"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(api, content, complaint):
    assert complaint in upload(api, make.replay_set(2), content).json()["file"][0]
    assert not Arm.objects.exists()


def test_reasoning_and_control_tokens_are_taken_out_of_uploaded_answers(api):
    rows = "0,[THINK]Hm.[/THINK]Oslo.</s>\n1,<think>Hm.</think>\n2,Stop at `</s>`.\n"
    assert upload(api, make.replay_set(3), f"id,text\n{rows}").status_code == 201
    assert list(Answer.objects.order_by("pk").values_list("text", "outcome")) == [
        ("Oslo.", "ok"),
        ("", "empty"),
        ("Stop at `</s>`.", "ok"),
    ]


def test_answers_that_went_through_the_csv_export_come_back_unchanged(arena, api):
    replay_set = arena.workload(prompts=2).replay_set
    calls = [{"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
    rows = [[0, 0, "- one\r\n- two", "", "ok"], [1, 0, "", json.dumps(calls), "ok"]]
    export = "".join(csv_lines(["prompt", "repeat", "text", "tool_calls", "outcome"], rows))
    assert upload(api, replay_set, export).status_code == 201
    assert list(Answer.objects.order_by("pk").values_list("text", "tool_calls", "outcome")) == [
        ("- one\r\n- two", None, "ok"),
        ("", calls, "ok"),
    ]


@pytest.mark.parametrize("unstated", [0, 2])
def test_an_uploaded_pipeline_that_costs_far_more_is_vetoed(arena, api, unstated):
    def arm(name, word, usd, unstated=0):
        rows = [
            {"id": n, "text": f"A {word} reply", "cost_usd": usd if n >= unstated else None}
            for n in range(20)
        ]
        file = SimpleUploadedFile("a.jsonl", "\n".join(map(json.dumps, rows)).encode())
        body = {"name": name, "replay_set": workload.replay_set_id, "file": file}
        return api.post("/api/v1/uploaded-arms/", body, format="multipart").json()["id"]

    workload = arena.workload(prompts=20)
    workload.incumbent_id = arm("v1", "plain", 0.004)
    workload.save()
    body = {"workload": workload.pk, "challengers": [arm("v2", "better", 0.011, unstated)]}
    evaluation = api.post("/api/v1/evaluations/", body).json()
    settle()
    arena.vote()
    verdict = verdict_of(evaluation["id"])
    assert (verdict.decision, verdict.gate("cost").status) == ("keep", "fail")
    assert verdict.costs.ratio.estimate == pytest.approx(2.75)
    assert ("mean of its others" in verdict.gate("cost").detail) == bool(unstated)
    assert arm_costs(workload)[verdict.challenger_id].per_accepted == pytest.approx(0.011)


def test_a_table_gives_sources_and_steps_as_json_and_purging_erases_them(api):
    replay_set, sources = make.replay_set(1), [{"title": "Returns", "text": "30 days"}]
    columns = ["id", "text", "sources", "steps", "version"]
    upload(api, replay_set, "".join(csv_lines(columns, [[0, "a", json.dumps(sources), "ran", 2]])))
    stored = Answer.objects.values_list("sources", "steps", "model_version")
    assert stored.get() == (sources, [{"name": "", "input": "", "output": "ran"}], "2")

    api.post(f"/api/v1/replay-sets/{replay_set.pk}/purge/", {"all": True}, format="json")
    settle()
    assert stored.get() == ([], [], "2")
