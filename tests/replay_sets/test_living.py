"""Searching, editing, purging and deleting a set."""

import pytest
from django.db import connection

from accounts.models import AuditEntry
from models_registry import jobs
from models_registry.models import Call
from replay_sets.models import Prompt, ReplaySet
from reviews import answers
from reviews.models import Answer
from tests.support import make
from tests.support.stores import stores_holding
from tests.support.worker import settle

ROWS = [
    {"id": "a", "prompt": 'Say "Grüße" to Thornbury', "category": "chat"},
    {"id": "b", "prompt": "Fix 100% of\nbugs", "category": "code"},
    {"id": "c", "prompt": "Plan a long, long, long trip", "category": "chat"},
]


@pytest.fixture
def made(upload):
    return upload(ROWS).json()


@pytest.fixture
def act(api):
    return lambda replay_set, verb, **body: api.post(
        f"/api/v1/replay-sets/{replay_set['id']}/{verb}/", body
    )


def turns(text):
    return [{"role": "user", "content": text}]


@pytest.mark.parametrize(
    ("filters", "keys"),
    [
        ({"q": '"grüße"'}, "a"),
        ({"q": "% of\nb"}, "b"),
        ({"q": "user"}, ""),
        ({"q": "content"}, ""),
        ({"q": ":"}, ""),
        ({"q": "THORNBURY"}, "a"),
        ({"q": "to"}, "a"),
        ({"category": "chat"}, "ac"),
        ({"category": "chat", "min_size": 25}, "c"),
    ],
)
def test_search(api, made, filters, keys):
    found = api.get(f"/api/v1/replay-sets/{made['id']}/prompts/", filters).json()["results"]
    assert [each["id"] for each in found] == list(keys)


def test_an_edit_makes_a_version_and_leaves_the_old_one(made, act, exported):
    before = exported(made["id"])
    response = act(made, "edits", changes=[{"id": "a", "drop": True}, {"id": "b", "category": "x"}])
    second = response.json()
    assert (response.status_code, second["version"], second["origin"]) == (201, 2, made["id"])
    assert second["sha256"] != made["sha256"]
    assert exported(second["id"]) == [before[1] | {"category": "x"}, before[2]]
    assert exported(made["id"]) == before


@pytest.mark.parametrize(
    "changes",
    [
        [{"id": "z", "drop": True}],
        [{"id": "a", "category": "chat"}],
        [{"id": "a", "messages": 5}],
        [{"id": "a", "messages": turns(ROWS[1]["prompt"])}],
        [{"id": "a", "messages": turns("")}],
        [{"id": key, "drop": True} for key in "abc"],
    ],
)
def test_a_bad_edit_makes_no_version(made, act, changes):
    assert list(act(made, "edits", changes=changes).json()) == ["changes"]
    assert ReplaySet.objects.count() == 1


def test_a_purge_erases_every_copy_and_its_answers(made, act, upload, exported):
    second = act(made, "edits", changes=[{"id": "a", "messages": turns("Hi, Thornbury")}]).json()
    upload([{"prompt": ROWS[0]["prompt"]}, {"prompt": "Other"}])
    prompt = Prompt.objects.get(replay_set=made["id"], key="a")
    run = answers.current_run(make.arm(), prompt.replay_set)
    answers.ask(jobs.start("test"), run, {(prompt.pk, 0): 0, (prompt.pk, 1): 0})
    Call.objects.filter(answer__repeat=0).update(outcome="ok", provider_state="Thornbury")
    Answer.objects.filter(repeat=0).update(
        outcome="ok", text="Dear Thornbury", tool_calls=["Thornbury"], detail="Thornbury"
    )

    assert act(made, "purge", id="a").json() == {"purged": 3}
    assert "Thornbury" not in str([list(each.objects.values()) for each in (Prompt, Call, Answer)])
    outcomes = Answer.objects.values_list("outcome", "call__outcome")
    assert sorted(outcomes) == [("error", "error"), ("ok", "ok")]
    assert [each["id"] for each in exported(second["id"])] == ["b", "c"]
    assert AuditEntry.objects.get(action="prompt.purged").details["answers"] == 2
    assert act(made, "purge", id="a").status_code == 400
    assert upload(ROWS, reuse=True).status_code == 201


def test_a_purge_can_spare_a_later_fix(made, act, exported):
    second = act(made, "edits", changes=[{"id": "a", "messages": turns("Hi")}]).json()
    assert act(made, "purge", id="a", keep_edited=True).json() == {"purged": 1}
    assert exported(second["id"])[0]["messages"] == turns("Hi")


def chat(*texts, system=None):
    opening = [{"role": "system", "content": system}] if system else []
    said = [{"role": ["user", "assistant"][n % 2], "content": t} for n, t in enumerate(texts)]
    return {"messages": opening + said}


def test_a_purge_finds_copies_in_other_conversations_and_unapproved_sets(
    api, upload, act, exported
):
    secret = 'My card is "Thornbury" 4111\\\nwhy was it refused?'
    made = upload([chat(secret, "Which card?", "The blue one") | {"id": "a"}, chat("Hi")]).json()
    copies = [
        chat(secret),
        chat(secret, "Which one?", "The blue one", system="Be brief."),
        chat("Hello", "Yes?", secret, "Which card?", "The blue one", "I see.", "Thanks"),
    ]
    strangers = [chat("The blue one"), chat("Hello", "Yes?", "The blue one")]
    other = upload(copies + strangers, all_turns=True).json()
    held = upload(copies + strangers, all_turns=True, hold=True).json()
    only_copies = upload(copies[:1], hold=True).json()
    settle()
    assert stores_holding("Thornbury") == {"replay_sets_prompt", "drafts"}

    assert act(made, "purge", id="a").json() == {"purged": 8}
    assert stores_holding("Thornbury") == set()
    assert [each["messages"] for each in exported(other["id"])] == [
        s["messages"] for s in strangers
    ]
    assert act(held, "approve").json()["prompt_count"] == 2
    assert api.get(f"/api/v1/replay-sets/{only_copies['id']}/").json()["status"] == "failed"


@pytest.mark.parametrize("privacy", ["keep", "scrub"])
def test_a_purge_reaches_a_set_that_is_being_built(
    api, made, upload, act, exported, loaded_scrubber, privacy
):
    building = upload(ROWS, privacy=privacy, hold=True).json()
    assert building["status"] == "building"
    act(made, "purge", id="a")
    settle()
    assert stores_holding("Grüße") == set()
    [left_out] = act(building, "approve").json()["report"]["left_out"]
    assert left_out["count"] == 1 and "purged" in left_out["reason"]
    assert [each["id"] for each in exported(building["id"])] == ["b", "c"]


def test_a_purge_asks_before_it_takes_a_stock_request_for_a_copy(upload, act, exported, pages):
    rows = [chat("Summarise this.", system=f"Record {n}") | {"id": n} for n in range(10)]
    made = upload(rows).json()
    refused = act(made, "purge", id="0").json()["other_system_prompts"][0]
    assert refused.startswith("9 other prompts have the same user turns")
    assert act(made, "purge", id="0", other_system_prompts=False).json() == {"purged": 1}

    url = f"/replay-sets/{made['id']}/purge/?id=1"
    assert "8 more prompts" in pages.post(url).text
    assert len(exported(made["id"])) == 9
    pages.post(url, {"other_system_prompts": "yes"})
    assert exported(made["id"]) == []


def test_a_purge_takes_the_other_calls_of_a_conversation(upload, act, exported):
    rows = [
        chat("I am Thornbury") | {"id": "a", "conversation_id": "one"},
        chat("And now?", system="So far: Thornbury") | {"conversation_id": "one"},
        chat("And now?") | {"id": "c", "conversation_id": "two"},
    ]
    made = upload(rows, all_turns=True).json()
    act(made, "purge", id="a")
    assert [each["id"] for each in exported(made["id"])] == ["c"]


def mix(shown):
    return {each["category"]: each["reached"] for each in shown["mix"]}


def test_counts_follow_a_purge_and_changes_before_approval(api, made, upload, act):
    act(made, "purge", id="a")
    shown = api.get(f"/api/v1/replay-sets/{made['id']}/").json()
    assert (shown["prompt_count"], mix(shown)) == (2, {"chat": 1, "code": 1})

    held = upload(ROWS, hold=True).json()
    settle()
    changes = [{"id": "b", "drop": True}, {"id": "c", "category": "travel"}]
    shown = act(held, "edits", changes=changes).json()
    assert (shown["progress"]["total"], mix(shown)) == (2, {"chat": 1, "travel": 1})


def test_an_edit_of_an_older_version_keeps_the_earlier_fixes(made, act, exported):
    act(made, "edits", changes=[{"id": "a", "messages": turns("Say hello")}])
    third = act(made, "edits", changes=[{"id": "b", "drop": True}]).json()
    assert third["version"] == 3
    kept = [each["messages"] for each in exported(third["id"])]
    assert kept == [turns("Say hello"), turns(ROWS[2]["prompt"])]
    for key, done in [("a", "changed"), ("b", "dropped")]:
        refused = act(made, "edits", changes=[{"id": key, "category": "other"}])
        assert refused.status_code == 409
        assert f"Prompt {key} has since been {done}" in refused.text


def test_purging_a_set_whole_spares_other_sets(api, made, act, upload, exported, pages):
    second = act(made, "edits", changes=[{"id": "b", "drop": True}]).json()
    scrubbed = upload(ROWS[1:]).json()
    assert "has 2 of the same prompts" in pages.get(f"/replay-sets/{made['id']}/purge/all/").text
    assert act(made, "purge").status_code == act(made, "purge", all=True, id="a").status_code == 400

    ReplaySet.objects.filter(pk=made["id"]).update(report={"notes": ["A column, Thornbury"]})
    assert act(second, "purge", all=True).json() == {"purged": 5}
    assert stores_holding("Thornbury") == set()
    assert len(exported(scrubbed["id"])) == 2
    body = {"name": "Support", "incumbent": make.arm().pk, "replay_set": made["id"]}
    assert "have been purged" in api.post("/api/v1/workloads/", body).text
    assert "3 prompts have been purged" in pages.get(f"/replay-sets/{made['id']}/").text


def test_deleting_a_version_leaves_the_others_linked(api, made, act, pages):
    second = act(made, "edits", changes=[{"id": "a", "drop": True}]).json()
    third = act(second, "edits", changes=[{"id": "b", "drop": True}]).json()
    assert api.delete(f"/api/v1/replay-sets/{made['id']}/").status_code == 204
    assert stores_holding("Thornbury") == set()
    assert act(second, "purge", id="c").json() == {"purged": 2}
    pages.post(f"/replay-sets/{third['id']}/delete/")
    assert [each.pk for each in ReplaySet.objects.all()] == [second["id"]]
    assert AuditEntry.objects.filter(action="replay_set.deleted").count() == 2


def test_deleting_a_set_that_is_not_ready_destroys_its_vault(api, upload):
    held = upload(ROWS, hold=True).json()
    settle()
    assert api.delete(f"/api/v1/replay-sets/{held['id']}/").status_code == 204
    assert not [name for name in connection.introspection.table_names() if "vault_" in name]
    assert not ReplaySet.objects.exists()
