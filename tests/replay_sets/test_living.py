"""Searching, editing and purging a ready set."""

import pytest

from accounts.models import AuditEntry
from models_registry import jobs
from models_registry.models import Call
from replay_sets.models import Prompt, ReplaySet
from reviews import answers
from reviews.models import Answer
from tests.support import make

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
