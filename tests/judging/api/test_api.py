"""Setting up over REST, bad input, the plan and the exports."""

import csv
import io

import pytest

from reviews.models import Assignment, Evaluation, Workload
from tests.support import make
from tests.support.contests import json_lines, number, verdict_of
from tests.support.provider import Script
from tests.support.voting import preferring, vote_all
from tests.support.worker import settle


@pytest.fixture
def workload(arena):
    return {"name": "Support", "incumbent": arena.arm("old").pk, "replay_set": make.replay_set().pk}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"policy": {"colour": 1}}, "colour: no such field"),
        ({"policy": {"bar": 0.7}}, "above `bar`"),
        ({"policy": {"repeats": 0}}, "repeats"),
        ({"policy": {"alpha": "nan"}}, "alpha"),
        ({"policy": []}, "policy"),
        ({"polcy": {"spend_cap_usd": 5}}, "polcy"),
        ({"incumbent": 10**30}, "incumbent"),
        ({"replay_set": "first"}, "replay_set"),
        ({"name": "a\0b"}, "name"),
    ],
)
def test_a_bad_workload_is_refused_by_field(api, workload, change, named):
    response = api.post("/api/v1/workloads/", workload | change)
    assert (response.status_code, named in response.text) == (400, True)
    assert not Workload.objects.exists()


def test_a_bad_evaluation_is_refused_by_field(arena, api):
    old, new = arena.arm("old").pk, arena.arm("new").pk
    good = {"workload": arena.workload().pk, "challengers": [new]}
    for change, field in [
        ({"challengers": []}, "challengers"),
        ({"challengers": [old]}, "challengers"),
        ({"challengers": [new, new]}, "challengers"),
        ({"policy": {"decided_by": "judge"}}, "judge"),
        ({"workload": 0}, "workload"),
        ({"polcy": {"spend_cap_usd": 5}}, "polcy"),
    ]:
        assert list(api.post("/api/v1/evaluations/", good | change).json()) == [field]
    assert not Evaluation.objects.exists()


def test_what_is_missing_is_named(api):
    assert api.get("/api/v1/replay-sets/0/").json() == {"detail": "There is no such prompt set."}


def test_an_evaluation_freezes_the_policy(arena, api, workload):
    created = api.post("/api/v1/workloads/", workload | {"policy": {"repeats": 2}})
    assert (created.status_code, created.json()["policy"]["bar"]) == (201, 0.55)
    pk = created.json()["id"]
    started = api.post(
        "/api/v1/evaluations/", {"workload": pk, "challengers": [arena.arm("new").pk]}
    )
    assert (started.status_code, started.json()["answers"]) == (201, {"total": 64, "done": 0})
    api.patch(f"/api/v1/workloads/{pk}/", {"policy": {"repeats": 5}})
    assert api.get(f"/api/v1/evaluations/{started.json()['id']}/").json()["policy"]["repeats"] == 2


def test_the_workloads_judge_is_used_unless_the_request_says_otherwise(arena, api):
    workload = arena.workload(prompts=6)
    api.patch(f"/api/v1/workloads/{workload.pk}/", {"judge": arena.arm("judge").pk})
    body = {"workload": workload.pk, "challengers": [arena.arm("new").pk]}
    url = "/api/v1/evaluations/plan/"
    assert api.post(url, body, format="json").json()["judge"]["calls"]
    assert api.post(url, body | {"judge": None}, format="json").json()["judge"] is None


def test_the_plan_starts_nothing_and_its_first_calls_are_exact(arena, api):
    workload = arena.workload(prompts=60, sample=55, repeats=2)
    for model, usd in {"old": 10, "new": 7, "judge": 1}.items():
        api.post(f"/api/v1/arms/{arena.arm(model).pk}/prices/", {"input": usd, "output": usd})
    body = {
        "workload": workload.pk,
        "challengers": [arena.arm("new").pk],
        "judge": arena.arm("judge").pk,
    }
    plan = api.post("/api/v1/evaluations/plan/", body).json()
    assert not Evaluation.objects.exists()
    assert plan["clear"]["chance_of_decision"] > plan["close"]["chance_of_decision"]
    assert plan["proposed_cap_usd"] > plan["close"]["usd"] > 0
    assert (plan["offers_cost_route"], plan["judge"]["votes_saved"]) == (True, 0)

    api.post("/api/v1/evaluations/", body)
    settle()
    assert plan["calls_at_once"] == len(arena.server.requests) == 270
    assert plan["calls_at_once_by_purpose"] == {"answers": 220, "judge": 50}
    assert api.post("/api/v1/evaluations/plan/", body).json()["answers_reused"] > 190


def test_exports_keep_text_whole_and_inert(arena, api):
    text = '=HYPERLINK("x") better\u2028, "quoted"\nand a NUL: \0'
    arena.override(new=lambda request: Script(f"thinking…</think>{text}"))
    evaluation = arena.start(prompts=2, repeats=2)
    arena.vote()
    base = f"/api/v1/evaluations/{evaluation.pk}"

    answers = json_lines(api.get(f"{base}/answers/"))
    assert len({(a["arm"], a["prompt"], a["repeat"]) for a in answers}) == len(answers) == 8
    new = next(answer for answer in answers if answer["arm"] == arena.arm("new").pk)
    assert (new["text"], new["accepted"], new["prompt"]) == (
        text.replace("\0", "\ufffd"),
        True,
        "0",
    )

    sheet = b"".join(api.get(f"{base}/answers/?type=csv").streaming_content).decode("utf-8-sig")
    assert f"'{new['text']}" in [row["text"] for row in csv.DictReader(io.StringIO(sheet))]
    assert [vote["score"] for vote in json_lines(api.get(f"{base}/votes/"))] == [1, 1]
    (verdict,) = json_lines(api.get("/api/v1/verdicts/export/"))
    assert verdict["human_votes"] == 2
    assert b"estimate" in b"".join(api.get("/api/v1/verdicts/export/?type=csv").streaming_content)


def test_a_category_where_the_challenger_is_clearly_worse_is_flagged(arena, api):
    prompts = [
        {"text": f"Question {n}", "category": "code" if n < 8 else "chat"} for n in range(16)
    ]
    evaluation = arena.start(prompts=prompts)
    arena.vote(lambda left, right: "left" if ("better" in left) == (number(left) >= 8) else "right")
    url = f"/api/v1/verdicts/{verdict_of(evaluation).pk}"
    categories = api.get(f"{url}/breakdown/").json()["categories"]
    assert {c["name"]: c["clearly_worse"] for c in categories} == {"chat": False, "code": True}
    assert len(api.get(f"{url}/pairs/?category=code&result=loss").json()["results"]) == 8


def test_lists_take_the_same_queries_however_long(arena, api, django_assert_num_queries):
    for _ in range(3):
        arena.start("new", "other", prompts=2, run=False)
    for path, queries in {"verdicts": 4, "evaluations": 2, "workloads": 1}.items():
        with django_assert_num_queries(queries):
            assert api.get(f"/api/v1/{path}/").json()["next"] is None


def test_reading_one_verdict_writes_no_other(arena, api, pages):
    ours, other = (verdict_of(arena.start(challenger)) for challenger in ("new", "other"))
    vote_all(arena.reviewer, preferring("better"), limit=6)
    assert api.get(f"/api/v1/verdicts/{ours.pk}/").json()["human_votes"] == 3
    pages.get(ours.get_absolute_url())
    assert other.evaluation.verdicts.get().human_votes == 0


def test_the_votes_export_says_on_which_side_the_challenger_was(arena, api):
    workload = arena.workload()
    first = arena.start(workload=workload)
    arena.vote(limit=3)
    arena.vote(lambda left, right: "tie", limit=5)
    leases = Assignment.objects.exclude(vote=None).order_by("vote")
    shown = ["left" if lease.challenger_left else "right" for lease in leases]

    def sides(evaluation):
        votes = json_lines(api.get(f"/api/v1/evaluations/{evaluation.pk}/votes/"))
        return [vote["challenger_side"] for vote in votes]

    assert len(shown) == 8 and sides(first) == shown
    api.post(f"/api/v1/evaluations/{first.pk}/cancel/")
    assert sides(arena.start(workload=workload)) == shown  # the votes that it goes on from
    Assignment.objects.update(vote=None)  # as an undo does
    assert sides(first) == [*shown[:3], *[None] * 5]


def test_the_verdicts_export_has_no_win_rate_before_the_first_vote(arena, api):
    def exported():
        (line,) = json_lines(api.get("/api/v1/verdicts/export/"))
        sheet = b"".join(api.get("/api/v1/verdicts/export/?type=csv").streaming_content)
        (row,) = csv.DictReader(io.StringIO(sheet.decode("utf-8-sig")))
        figures = line["win_rate"] | {"strength_gap": line["strength_gap"]}
        return list(figures.values()), [row[name] for name in figures]

    arena.start()
    assert exported() == ([None] * 4, [""] * 4)
    arena.vote(limit=2)
    numbers, cells = exported()
    assert numbers == list(map(float, cells)) and numbers[0] > 0.5
