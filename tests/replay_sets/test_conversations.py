"""Of a conversation's logged calls, one is drawn."""

import io
import json
from collections import Counter
from hashlib import sha256
from random import Random

import pytest

from replay_sets import sampling
from replay_sets.building import starting
from replay_sets.reading.shapes import Layout
from replay_sets.reading.survey import PromptFile
from tests.support.worker import settle

SYSTEM = {"role": "system", "content": "Be brief."}


def call(*said, **fields):
    """A row with these user turns, and the same answer between them."""
    turns = [SYSTEM]
    for text in said:
        turns += [{"role": "user", "content": text}, {"role": "assistant", "content": "I see."}]
    return {"messages": turns[:-1], **fields}


def calls(*said, **fields):
    return [call(*said[:length], **fields) for length in range(1, len(said) + 1)]


def log(*opening):
    """Twenty conversations with five turns of their own, in no order."""
    rows = [r for n in range(20) for r in calls(*opening, *(f"{n}.{turn}" for turn in range(5)))]
    return Random(0).sample(rows, len(rows))


def kept(rows, **options):
    """The last turn of each prompt that is kept, with its count."""
    content = io.BytesIO("\n".join(map(json.dumps, rows)).encode())
    file = PromptFile(content, "", Layout(), images=True, **options)
    found = Counter()
    for _, item in file.items(sampling.everything(file.read().by_category).counts):
        found[item.messages[-1]["content"]] += item.count
    return found


def test_one_call_of_each_conversation_is_kept_and_the_rest_are_reported(upload, exported):
    made = upload(log()).json()
    last = [each["messages"][-1]["content"] for each in exported(made["id"])]
    assert sorted(int(text.split(".")[0]) for text in last) == list(range(20))
    [aside] = made["report"]["left_out"]
    assert aside["count"] == 80 and "all_turns" in aside["reason"]
    assert "related_prompts" not in made["report"]
    assert (
        upload(log()).json()["sha256"] == made["sha256"] != upload(log(), seed=1).json()["sha256"]
    )


def test_each_call_is_as_likely_to_be_drawn():
    drawn = kept([row for n in range(600) for row in calls(f"{n}", "second", "third")])
    assert drawn.total() == 600
    assert [drawn["second"], drawn["third"]] == pytest.approx([200, 200], abs=35)


LLM = {"run_type": "llm", "session_id": "project"}
WITH_ID = {
    "column": lambda text, id: {"prompt": text, "Conversation ID": id},
    "number": lambda text, id: {"prompt": text, "thread_id": int(id)},
    "metadata": lambda text, id: {"prompt": text, "metadata": json.dumps({"session_id": id})},
    "Langfuse trace": lambda text, id: {"input": text, "sessionId": id},
    "Langfuse call": lambda text, id: {"input": text, "traceId": id, "sessionId": None},
    "LangSmith trace": lambda text, id: {"inputs": {"q": text}, "trace_id": id, **LLM},
    "LangSmith thread": lambda text, id: (
        {"inputs": {"q": text}, "trace_id": text, "extra": {"metadata": {"thread_id": id}}} | LLM
    ),
    "LiteLLM": lambda text, id: call(text, call_type="acompletion", session_id=id),
    "OpenTelemetry": lambda text, id: {
        "input": text,
        "traceId": text,
        "metadata": {"attributes": {"gen_ai.conversation.id": id}},
    },
    "Braintrust": lambda text, id: {"input": text, "project_id": "p", "root_span_id": id},
}


@pytest.mark.parametrize("shape", WITH_ID)
def test_a_conversation_is_known_by_its_id(shape):
    rows = [WITH_ID[shape](f"{n}.{turn}", str(n)) for turn in range(3) for n in range(4)]
    assert sorted(text[0] for text in kept(rows).elements()) == list("0123")


def each(make_rows, times=20):
    return [row for n in range(times) for row in make_rows(str(n))]


def answered(row, text):
    return {"messages": [*row["messages"], {"role": "assistant", "content": text}]}


CONVERSATIONS = {
    "a common opening": (log("Hi"), 20),
    "a scripted opening": (log("Hi", "Billing", "A refund"), 20),
    "an opening logged once": ([call("Hi"), *each(lambda n: [call("Hi", n)])], 20),
    "a long opening logged once": (
        [*calls("Hi", "Help", "Billing"), *each(lambda n: [call("Hi", "Help", "Billing", n)])],
        20,
    ),
    "few-shot turns": (each(lambda n: [call("Example 1", "Example 2", n)]), 20),
    "a repeated prompt": ([call("Hi")] * 30, 30),
    "a repeated prompt that some go on from": ([call("Hi")] * 30 + [call("Hi", "Help")] * 5, 30),
    "a counted prompt that one goes on from": ([call("Hi", count=30), call("Hi", "Help")], 31),
    "missing turns": (each(lambda n: [call(n), call(n, "b", "c", "d")]), 20),
    "a retry and an edit": (
        each(lambda n: [*calls(n, "b", "c"), call(n, "b", "c"), call(n, "b", "edited")]),
        20,
    ),
    "logged answers": (each(lambda n: [answered(row, "I see.") for row in calls(n, "b")]), 20),
    "another logged answer": ([answered(call("Hi"), "Hello."), call("Hi", "Help")], 2),
    "ids that tell openings apart": (
        [call("Hi", conversation_id="a"), call("Hi", "Help", conversation_id="b")],
        2,
    ),
    "an id only from the second turn": (
        each(lambda n: [call(n), *calls(n, "b", "c", session_id=n)[1:]]),
        20,
    ),
    "a trace for each turn": ([row | {"trace_id": n} for n, row in enumerate(log("Hi"))], 20),
    "traces that open alike": (
        each(lambda n: [call("Hi", trace_id=n)])
        + each(lambda n: [call("Hi", n, trace_id=n)])[::-1],
        20,
    ),
    "traces numbered in each conversation": (
        each(lambda n: [call(f"{n}.{t}", conversation_id=n, trace_id=t) for t in range(3)]),
        20,
    ),
    "a session named on part of a trace": (
        each(lambda n: [call(f"a{n}", trace_id=n), call(f"b{n}", trace_id=n, session_id=n)]),
        20,
    ),
    "LiteLLM's session for each call": (
        [row | {"call_type": "completion", "session_id": n} for n, row in enumerate(log())],
        20,
    ),
    "LangSmith's projects": (
        each(lambda n: [{"inputs": {"q": n}, **LLM, "session_id": int(n) % 2}]),
        20,
    ),
    "placeholders": (each(lambda n: [call(n, session_id=["", "N/A", None][int(n) % 3])]), 20),
    "a few servers": (each(lambda n: [call(n, thread_id=int(n) % 3)], 900), 900),
}


@pytest.mark.parametrize("case", CONVERSATIONS)
def test_conversations_are_neither_merged_nor_split(case):
    rows, conversations = CONVERSATIONS[case]
    assert kept(rows).total() == conversations


def test_an_id_that_the_whole_file_has_is_ignored_with_a_word(upload):
    made = upload([row | {"session_id": "production"} for row in log()]).json()
    [note] = made["report"]["notes"]
    assert (made["prompt_count"], note["count"]) == (20, 100) and "`session_id`" in note["note"]


BY_ID = each(lambda n: [{"prompt": f"{n}.{turn}", "session_id": n} for turn in range(5)])


@pytest.mark.parametrize("rows", [log(), BY_ID], ids=["by turns", "by id"])
def test_a_set_of_all_turns_knows_its_conversations_wherever_it_goes(upload, imported_again, rows):
    made = upload([*rows, {"prompt": "alone"}], all_turns=True).json()
    for one in (made, *imported_again(made)):
        assert (one["prompt_count"], one["report"]["related_prompts"]) == (101, 21)
        assert one["sha256"] == made["sha256"]


def test_a_sample_or_a_new_version_counts_its_own_conversations(api, upload, exported, monkeypatch):
    monkeypatch.setattr(starting, "AT_ONCE_ROWS", 10)
    url = f"/api/v1/replay-sets/{upload(BY_ID, all_turns=True, sample=15).json()['id']}/"
    settle()
    made = api.get(url).json()
    origins = {r["id"]: r["messages"][0]["content"].split(".")[0] for r in exported(made["id"])}
    assert made["report"]["related_prompts"] == len(set(origins.values())) < 15
    moved = api.post(f"{url}edits/", {"changes": [{"id": k, "category": "x"} for k in origins]})
    assert moved.json()["report"]["related_prompts"] == made["report"]["related_prompts"]
    spare = origins.keys() - {origin: key for key, origin in origins.items()}.values()
    url = f"/api/v1/replay-sets/{moved.json()['id']}/"
    thinned = api.post(f"{url}edits/", {"changes": [{"id": key, "drop": True} for key in spare]})
    assert "related_prompts" not in thinned.json()["report"]


def test_a_chance_likeness_in_an_export_is_no_conversation(upload, imported_again):
    made = upload([call("Hi", session_id="a"), call("Hi", "Help", session_id="b")]).json()
    for again in imported_again(made):
        assert again["sha256"] == made["sha256"] and "related_prompts" not in again["report"]


def test_an_export_without_conversation_ids_opens_whole_but_a_like_log_does_not(api, upload):
    def lines(*, sort_keys):
        turns = (json.dumps(row["messages"], sort_keys=sort_keys) for row in log())
        each_line = '{{"id": "p{}", "messages": {}, "category": ""}}\n'
        return "".join(each_line.format(*numbered) for numbered in enumerate(turns))

    made = upload(export := lines(sort_keys=True)).json()
    assert made["sha256"] == sha256(export.encode()).hexdigest()
    edit = {"changes": [{"id": "p1", "drop": True}]}
    edited = api.post(f"/api/v1/replay-sets/{made['id']}/edits/", edit).json()
    assert made["report"]["related_prompts"] == edited["report"]["related_prompts"] == 20
    assert upload(lines(sort_keys=False)).json()["prompt_count"] == 20


def test_the_page_offers_all_turns(pages):
    file = io.BytesIO("\n".join(map(json.dumps, log())).encode())
    options = {"name": "Log", "privacy": "keep"}
    url = pages.post("/replay-sets/new/", options | {"file": file}).url
    assert "80 rows: another call of its conversation was drawn" in pages.get(url).text
    made = pages.post(url, options | {"all_turns": "on", "build": ""}, follow=True)
    assert "100 prompts" in made.text and "come from only 20" in made.text
