"""Builds in a worker, with the real scrubber and a model server on loopback."""

import json
import logging
import re
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, connections
from django.utils import timezone

from common.locks import Lock
from models_registry import jobs
from models_registry.models import Call, Price
from models_registry.tasks import advance_job
from replay_sets.building import (
    lifecycle,
    model_download,
    rewriting,
    running_build,
    starting,
    time_slices,
)
from replay_sets.building.running_build import RunningBuild
from replay_sets.items import Item
from replay_sets.models import Build
from replay_sets.scrubbing.model import files
from replay_sets.vault import Vault
from tests.support import make
from tests.support.worker import inbox, settle

CANARIES = ("Thornbury", "mthornbury@canary.org", "4012 8888 8888 1881")
SECRET = "I am Margaret Thornbury (mthornbury@canary.org). Why was 4012 8888 8888 1881 charged?"
IMAGE = [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]
REWRITE = "This is Ivo Brandvold, reachable by post. How come my gym billed me twice in June?"


def vaults():
    return [name for name in connection.introspection.table_names() if name.startswith("vault_")]


def traces(*canaries):
    """The canaries that are in any table, as text or as bytes."""
    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT t::text FROM "{table}" t')
            rows += [row for (row,) in cursor.fetchall()]
    everything = "\n".join(rows)
    return [each for each in canaries if each in everything or each.encode().hex() in everything]


@pytest.fixture
def state(api):
    return lambda made: api.get(f"/api/v1/replay-sets/{made['id']}/").json()


@pytest.fixture
def arm(db, model_server):
    return make.arm(at=make.provider(model_server.url))


def test_scrubbing_leaves_no_trace_of_the_original(api, upload, state, exported, caplog):
    caplog.set_level(logging.DEBUG)
    tool = {"type": "function", "function": {"name": "ask-Thornbury"}}
    rows = [
        {"prompt": SECRET, "id": CANARIES[1], "category": CANARIES[1], "reference": SECRET}
        | {"tools": [tool], "tool_choice": tool, "Notes from Margaret Thornbury": "unread"},
        {"messages": [{"role": "user", "content": IMAGE}]},
    ]
    options = {"privacy": "scrub", "terms": "Thornbury", "filename": "Thornbury.jsonl"}
    made = upload(rows, **options).json()
    assert made["status"] == "building" and vaults() and not traces(*CANARIES)
    settle()
    made = state(made)
    assert (made["status"], made["prompt_count"]) == ("ready", 1)
    assert "image" in made["report"]["left_out"][0]["reason"]
    assert re.search(r"`Notes from (?!Margaret)", made["report"]["notes"][0]["note"])
    assert re.fullmatch(
        r"I am \w+ \w+ \(\S+\)\. Why was [\d ]+ charged\?", exported(made["id"])[0]["reference"]
    )
    assert not vaults() and not traces(*CANARIES)
    assert not any(canary in caplog.text for canary in CANARIES)
    assert upload(rows, reuse=True, **options).json()["id"] == made["id"]

    export = b"".join(api.get(f"/api/v1/replay-sets/{made['id']}/export/").streaming_content)
    for privacy in ("keep", "scrub"):
        again = upload(export, privacy=privacy).json()
        assert (again["privacy"], again["sha256"]) == (privacy, made["sha256"])
    assert upload(export, privacy="scrub", terms="charged").json()["status"] == "building"


def test_the_export_of_a_kept_set_is_still_scrubbed(api, upload):
    kept = upload([{"prompt": SECRET}]).json()
    export = b"".join(api.get(f"/api/v1/replay-sets/{kept['id']}/export/").streaming_content)
    assert upload(export, privacy="scrub").json()["status"] == "building"


def test_stand_ins_follow_from_the_prompts_and_not_from_how_they_were_saved(upload):
    for content in ("prompt\nHi\n", "\ufeffPrompt \r\n\r\nHi\r\n", "prompt\nHo\n"):
        upload(content, "p.csv", privacy="scrub")
    clean, untidy, other = (
        RunningBuild(each).scrubber.settings for each in Build.objects.order_by("pk")
    )
    assert clean == untidy != other


@pytest.mark.usefixtures("loaded_scrubber")
def test_a_rebuild_needs_no_rewriter_named_where_there_is_one_obvious_arm(upload):
    def rewriter():
        shown = upload([{"prompt": "Hi"}], to="preview/", privacy="rebuild").json()
        return shown["costs"][0]["arm"] if "costs" in shown else list(shown)

    make.arm(at=make.provider(kind="simulated"))
    assert rewriter() == ["rewriter"]
    only = make.arm()
    assert rewriter() == only.name
    second = make.arm()
    assert rewriter() == ["rewriter"]
    make.workload(second, prompts=1)
    assert rewriter() == second.name
    make.workload(only, prompts=1)
    assert rewriter() == ["rewriter"]


def test_a_failed_build_leaves_no_trace(upload, state, monkeypatch):
    monkeypatch.setattr(starting, "AT_ONCE_ROWS", 1)
    made = upload([{"prompt": SECRET}] * 3 + [{"Thornbury": SECRET}], privacy="scrub").json()
    settle()
    assert state(made)["status"] == "failed" and state(made)["error"].startswith("Line 4")
    assert not vaults() and not traces(*CANARIES)


def test_a_cancelled_or_abandoned_build_leaves_no_trace(api, upload, state):
    cancelled, abandoned = (upload([{"prompt": SECRET}], privacy="scrub").json() for _ in "ab")
    assert api.post(f"/api/v1/replay-sets/{cancelled['id']}/cancel/").json()["status"] == "failed"
    lifecycle.end_abandoned()
    assert len(vaults()) == 1
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        lifecycle.end_abandoned()
    assert state(abandoned)["status"] == "failed" and not vaults()


def test_a_vault_is_kept_out_of_the_write_ahead_log(db):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relpersistence FROM pg_class WHERE relname = %s", [Vault.create().name]
        )
        assert cursor.fetchone() == ("u",)


def test_a_vault_emptied_by_a_database_crash_fails_its_build(upload, state):
    made = upload([{"prompt": SECRET}], privacy="scrub").json()
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {Build.objects.get().vault}")
    settle()
    assert "Upload it again" in state(made)["error"] and not vaults()


def test_a_build_waits_while_another_worker_builds(upload, state):
    made = upload([{"prompt": "Hi"}], hold=True).json()
    with closing(connections.create_connection("default")) as other, other.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s, %s)", [Lock.BUILDING_SET.value, 0])
        advance_job(Build.objects.get().job_id)
        assert state(made)["progress"]["stage"] == "reading"
        cursor.execute("SELECT pg_advisory_unlock(%s, %s)", [Lock.BUILDING_SET.value, 0])
    assert state(made)["progress"]["waiting_on"] == ["its turn, while another set is being built."]
    inbox.clear()
    upload([{"prompt": "Ho"}], hold=True)
    advance_job(Build.objects.latest("pk").job_id)
    settle()
    assert state(made)["progress"]["stage"] == "review"


def test_a_build_that_awaits_the_model_holds_up_no_other(upload, state, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "FOLDER", tmp_path / "missing")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("UNSEAT_SCRUB_MODEL", str(tmp_path / "no such folder"))
    scrubbed = upload([{"prompt": "Hi"}], privacy="scrub").json()
    kept = upload([{"prompt": "Ho"}], hold=True).json()
    for build in Build.objects.order_by("pk"):
        advance_job(build.job_id)
    assert state(kept)["progress"]["stage"] == "review"
    assert "the scrubbing model" in state(scrubbed)["progress"]["waiting_on"][0]
    settle()
    assert "no such folder" in state(scrubbed)["error"]


def test_the_models_download_has_a_deadline(upload, state, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "FOLDER", tmp_path / "missing")
    monkeypatch.setattr(model_download, "MOST_HOURS", 0)
    made = upload([{"prompt": "Hi"}], privacy="scrub").json()
    settle()
    assert "It took over 0 hours." in state(made)["error"]


@pytest.mark.usefixtures("loaded_scrubber")
def test_a_long_scrub_gives_way_only_to_another_build(upload, state, monkeypatch):
    monkeypatch.setattr(time_slices, "SLICE_SECONDS", 0)
    monkeypatch.setattr(running_build, "BATCH_CHARACTERS", 0)
    long = upload([{"prompt": f"Hi {n}"} for n in range(3)], privacy="scrub").json()
    upload([{"prompt": "Hi"}], hold=True)
    first, second = (build.job for build in Build.objects.order_by("pk"))
    advance = jobs.ADVANCERS[starting.JOB_KIND]
    advance(first)
    assert state(long)["progress"]["done"] == 1
    advance(second)
    advance(first)
    assert state(long)["prompt_count"] == 3


def test_a_paused_build_takes_no_cap_that_it_could_not_keep(api, upload, arm):
    made = upload([{"prompt": "Hi"}], privacy="rebuild").json()
    job = Build.objects.get().job
    jobs.enqueue(job, arm, running_build.PURPOSE, [0])
    jobs.pause(job, "The provider is down.")
    refused = api.post(f"/api/v1/replay-sets/{made['id']}/resume/", {"spend_cap_usd": 5})
    assert "no price" in refused.json()["spend_cap_usd"][0]


def test_a_held_set_is_fixed_before_anything_is_stored(api, upload, state, exported):
    rows = [{"prompt": "Missed Thornbury"}, {"prompt": "Drop Thornbury"}, {"prompt": "Fine"}]
    made = upload(rows, hold=True).json()
    settle()
    url = f"/api/v1/replay-sets/{made['id']}/"
    assert (
        state(made)["progress"]["stage"] == "review" and len(api.get(url + "sample/").json()) == 3
    )
    fixed = {"id": "p1", "messages": [{"role": "user", "content": "Fixed"}]}
    assert (
        api.post(url + "edits/", {"changes": [fixed, {"id": "p2", "drop": True}]}).status_code
        == 200
    )
    assert not traces("Thornbury")
    assert api.post(url + "approve/").json()["status"] == "ready"
    assert [each["messages"][0]["content"] for each in exported(made["id"])] == ["Fixed", "Fine"]
    assert not vaults() and not traces("Thornbury")


@pytest.mark.usefixtures("loaded_scrubber")
def test_the_classifier_sees_a_small_scrubbed_pool(upload, state, exported, model_server, arm):
    model_server.answer = lambda request: "Coding." if "bug" in request.prompt else "routine"
    rows = [{"prompt": f"{'chat' if n % 4 else 'bug'} {n} {CANARIES[1]}"} for n in range(400)]
    rows += [{"prompt": f"ნინო {n}"} for n in range(40)]
    made = upload(rows, classifier=arm.pk, sample=20, mix="routine=50, coding=50").json()
    settle()
    assert "script" in state(made)["report"]["left_out"][0]["reason"]
    assert not any("ნინო" in request.prompt for request in model_server.requests)
    assert [(each["wanted"], each["reached"]) for each in state(made)["mix"]] == [(10, 10)] * 2
    assert 20 < len(model_server.requests) < 80
    assert not any(CANARIES[1] in request.prompt for request in model_server.requests)
    assert all(each["model_labelled"] for each in exported(made["id"]))
    assert not Call.objects.exists()


@pytest.mark.usefixtures("loaded_scrubber")
def test_a_second_pass_replaces_what_was_missed(api, upload, state, exported, model_server, arm):
    def answer(request):
        if "riddle" in request.prompt:
            return "I would rather not."
        stand_ins = re.findall(r"\S+@\S+com", request.prompt)
        return json.dumps({"details": ["postmistress", "not in the text", *stand_ins]})

    model_server.answer = answer
    texts = [
        "Fine.",
        "Call ნინო ბერიძე",
        "A riddle.",
        f"Our postmistress reads {CANARIES[1]} today.",
    ]
    made = upload([{"prompt": text} for text in texts], privacy="scrub", second_pass=arm.pk).json()
    settle()
    fine, asked = (each["messages"][0]["content"] for each in exported(made["id"]))
    [seen] = [each.prompt for each in model_server.requests if "postmistress" in each.prompt]
    assert (fine, asked.split()[2:]) == ("Fine.", seen.split()[2:]) and len(
        model_server.requests
    ) == 4
    assert state(made)["report"]["left_out"] == [
        {"reason": "it has words in a script that scrubbing doesn't cover", "count": 1},
        {"reason": "the second pass gave no usable answer about it", "count": 1},
    ]
    sample = api.get(f"/api/v1/replay-sets/{made['id']}/sample/").json()
    assert sample[0]["messages"][0]["content"] == asked
    assert not traces("postmistress", "ნინო", *CANARIES) and not Call.objects.exists()


@pytest.mark.usefixtures("loaded_scrubber")
def test_the_classifier_sees_prompts_after_their_second_pass(upload, state, model_server, arm):
    checker = make.arm(at=arm.provider)

    def answer(request):
        checking = "details" in request.messages[0]["content"]
        return '{"details": ["postmistress"]}' if checking else "routine"

    model_server.answer = answer
    rows = [{"prompt": f"Our postmistress has {n} cats."} for n in range(3)]
    made = upload(rows, privacy="scrub", classifier=arm.pk, second_pass=checker.pk).json()
    settle()
    seen = ["postmistress" in request.prompt for request in model_server.requests]
    assert (state(made)["prompt_count"], seen) == (3, [True] * 3 + [False] * 3)


@pytest.mark.usefixtures("loaded_scrubber")
def test_a_rebuild_sends_nothing_that_scrubbing_cannot_vouch_for(upload, state, model_server, arm):
    made = upload([{"prompt": "ნინო ბერიძე"}], privacy="rebuild").json()
    settle()
    assert "script that scrubbing doesn't cover" in state(made)["error"]
    assert not model_server.requests


@pytest.mark.usefixtures("loaded_scrubber")
def test_a_rebuild_retries_then_drops_and_pauses_at_its_cap(
    api, upload, state, exported, model_server, arm
):
    def answer(request):
        instructions = request.messages[0]["content"]
        if "Reply with one word" in instructions:
            return "answer" if "fluffy" in json.loads(request.prompt)["text"] else "equivalent"
        if "cats" in request.prompt:
            return "They are small and fluffy animals."
        return REWRITE if "rejected" in instructions else request.prompt

    model_server.answer = answer
    Price.objects.create(arm=arm, input=1, output=1)
    rows = [{"prompt": SECRET, "reference": "Because."}, {"prompt": "Describe cats in one line."}]
    options = {"privacy": "rebuild"}
    [cost] = upload(rows, to="preview/", **options).json()["costs"]
    assert (cost["calls"], cost["most_calls"]) == (4, 12) and cost["usd"] > 0
    made = upload(rows, spend_cap_usd=0.001, **options).json()
    settle()
    assert "spend cap" in state(made)["progress"]["paused"] and not model_server.requests
    api.post(f"/api/v1/replay-sets/{made['id']}/resume/", {"spend_cap_usd": 5})
    settle()
    assert exported(made["id"]) == [
        {"id": "p1", "messages": [{"role": "user", "content": REWRITE}], "category": ""}
    ]
    assert state(made)["report"]["left_out"] == [
        {"reason": "its last rewrite answered the prompt", "count": 1}
    ]
    assert not any(c in request.prompt for c in CANARIES for request in model_server.requests)
    assert not vaults() and not Call.objects.exists() and not traces(*CANARIES, "Why was", "cats")


OLD = "Could you tell me why my order of three blue lamps has still not arrived, Dana?"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("How come the two red chairs that I bought are late again, Dana?", rewriting.KEPT_DETAIL),
        ("How come the two red chairs that I bought are late, 问王小明吧?", rewriting.KEPT_DETAIL),
        (OLD.replace("Dana", "Lee"), rewriting.KEPT_WORDING),
        ("Sure! Parcels are often held up by weather. Anything else?", rewriting.ANSWERED),
        ("Parcels are often held up by the weather at this time of year.", rewriting.ANSWERED),
        ("Late?", rewriting.OTHER_LENGTH),
        ("Почему мои два красных стула до сих пор не доставили?", rewriting.OTHER_TASK),
        ("", rewriting.UNREADABLE),
    ],
)
def test_a_poor_rewrite_is_rejected(reply, fault):
    item = Item(messages=[{"role": "user", "content": OLD}])
    assert rewriting.rewritten(item, reply, ["Dana", "王小明"], keep_system=False) == fault


def test_each_turn_is_rewritten_unless_it_is_a_kept_system_prompt():
    turns = [
        {"role": role, "content": f"Old {role} turn"} for role in ("system", "assistant", "user")
    ]
    reply = '```json\n["A new reply", "A new request"]\n```'
    made = rewriting.rewritten(Item(messages=turns), reply, [], keep_system=True)
    assert [text for _, text in made.texts()] == ["Old system turn", "A new reply", "A new request"]
    assert (
        rewriting.rewritten(Item(messages=turns), reply, [], keep_system=False)
        == rewriting.UNREADABLE
    )
