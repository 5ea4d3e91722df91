"""A set keeps how often each prompt came, however it is made or changed."""

import json
from collections import Counter
from random import Random

import pytest

from replay_sets import sampling
from replay_sets.building import starting
from replay_sets.models import Prompt
from tests.support import make
from tests.support.worker import settle

FREQUENT = [{"prompt": f"faq {n % 12}", "category": "faq"} for n in range(233)]
RARE = [{"prompt": f"rare {n}", "category": "rare"} for n in range(100)]
LOG = Random(0).sample(FREQUENT + RARE, 333)
TRAFFIC = "333 rows, 112 different prompts; the 12 most frequent are 70% of the traffic"


def counts(records):
    return {each["messages"][-1]["content"]: each.get("count", 1) for each in records}


def rows_by_category(records):
    return Counter(each["category"] for each in records for _ in range(each.get("count", 1)))


def notes(made):
    return {each["note"]: (each["count"], each.get("first")) for each in made["report"]["notes"]}


def test_repeats_become_counts_that_an_export_keeps(upload, exported, imported_again):
    made = upload(LOG).json()
    records = exported(made["id"])
    assert counts(records) == Counter(row["prompt"] for row in LOG)
    assert sum("count" in each for each in records) == 12
    assert (made["report"]["traffic"], made["report"]["left_out"]) == (TRAFFIC, [])
    assert {each["category"]: each["reached"] for each in made["mix"]} == {"faq": 233, "rare": 100}
    assert [each["sha256"] for each in imported_again(made)] == [made["sha256"]] * 2


def test_the_page_and_the_preview_say_what_the_traffic_is(pages, upload):
    assert upload(LOG, to="preview/").json()["report"]["traffic"] == TRAFFIC
    page = pages.get(f"/replay-sets/{upload(LOG).json()['id']}/").text
    assert TRAFFIC in page and "came 20 times" in page and "(70%)" in page


def test_a_worker_and_an_approval_keep_the_counts(api, upload, monkeypatch):
    at_once = upload(LOG).json()
    monkeypatch.setattr(starting, "AT_ONCE_ROWS", 10)
    url = f"/api/v1/replay-sets/{upload(LOG, hold=True).json()['id']}/"
    settle()
    assert api.get(url).json()["mix"] == at_once["mix"]
    assert api.post(f"{url}approve/").json()["sha256"] == at_once["sha256"]


def test_a_files_own_counts_add_up_with_its_repeats(upload, exported):
    made = upload("prompt,Count\na,3\nb,\na,2.0\nc,0\na, \nGrand Total,7\n", "p.csv").json()
    assert counts(exported(made["id"])) == {"a": 6, "b": 1}
    assert [each["reason"] for each in made["report"]["left_out"]] == [
        "its `count` is 0",
        "it is the total of the counts above it",
    ]
    assert "If it means something else" in next(iter(notes(made)))


@pytest.mark.parametrize("value", ["many", -1, 2.5, "1.000", "1,200", True, [2], 10**9 + 1, 1e300])
def test_a_count_that_is_no_count_is_refused(upload, value):
    [message] = upload([{"prompt": "a"}, {"prompt": "b", "count": value}]).json()["file"]
    assert message.startswith("Line 2: `count`") and "rename the column" in message


def test_huge_counts_are_sampled_but_their_sum_has_a_limit(upload):
    rows = [{"prompt": f"{n}", "count": 10**8} for n in range(11)]
    assert upload(rows[:10], sample=3).json()["prompt_count"] == 3
    assert "Line 11: the counts add up" in upload(rows).json()["file"][0]


def test_a_count_column_with_another_use_is_not_the_count(imported):
    content = "thing,count\ncats,3\ndogs,a few\n"
    made = imported(content, "p.csv", template="Name {{ count }} {{ thing }}")
    assert counts(made) == {"Name 3 cats": 1, "Name a few dogs": 1}
    made = imported(content, "p.csv", prompt_column="thing", reference_column="count")
    assert counts(made) == {"cats": 1, "dogs": 1}
    assert counts(imported("thing,count\ncats,3\n", "p.csv", template="{{ thing }}")) == {"cats": 3}


def test_what_a_repeat_does_not_share_is_reported(upload, exported):
    first = {"prompt": "a", "id": "x", "category": "one", "reference": "yes"}
    check = [{"type": "contains", "value": ["b"]}]
    rows = [first, {"prompt": "a"}, first | {"id": "y", "category": "two"}]
    made = upload([*rows, first | {"reference": "no", "checks": check}]).json()
    [record] = exported(made["id"])
    assert [record[name] for name in ("id", "category", "reference", "count")] == [
        "x", "one", "yes", 4,
    ]  # fmt: skip
    assert notes(made) == {
        f"repeated a prompt, but not its {name}: the first row's is used": (1, [f"Line {line}"])
        for name, line in {"id": 3, "category": 3, "checks": 4, "reference answer": 4}.items()
    }


def test_a_sample_has_the_prompts_asked_for_and_the_logs_shares():
    log = {"": sampling.Counted(range(3012), [583] * 12 + [1] * 3000)}
    drawn = [sampling.draw(log, 100, {}, seed).counts for seed in range(40)]
    assert {len(each) for each in drawn} == {100}
    shares = [sum(each.get(n, 0) for n in range(12)) / sum(each.values()) for each in drawn]
    assert sum(shares) / 40 == pytest.approx(0.70, abs=0.015)


def test_a_log_without_repeats_gives_the_sample_that_it_always_did():
    drawn = sampling.draw({"a": sampling.Counted(range(99), [1] * 99)}, 5, {}, 3)
    assert drawn.counts == dict.fromkeys(Random("3:a").sample(range(99), 5), 1)


@pytest.mark.parametrize(("mix", "share"), [("measured", 0.7), ("faq=40, rare=60", 0.4)])
def test_a_mix_holds_over_the_counts(upload, exported, mix, share):
    made = upload(LOG, sample=50, mix=mix).json()
    rows = rows_by_category(exported(made["id"]))
    assert made["prompt_count"] == 50 and abs(rows["faq"] - share * rows.total()) <= 1
    assert {each["category"]: each["wanted"] for each in made["mix"]} == rows
    assert upload(LOG, to="preview/", sample=50, mix=mix).json()["mix"] == made["mix"]


def test_the_mix_is_not_given_up_to_find_more_prompts(imported):
    records = imported(FREQUENT + RARE[:60], sample=100, mix="faq=50, rare=50")
    assert rows_by_category(records) == {"faq": 60, "rare": 60}


@pytest.mark.parametrize(
    ("mix", "share", "slack"), [("", 0.7, 0.1), ("routine=50, coding=50", 0.5, 0.02)]
)
@pytest.mark.usefixtures("loaded_scrubber")
def test_a_classifiers_sample_is_of_rows(upload, exported, model_server, mix, share, slack):
    model_server.answer = lambda request: "routine" if "faq" in request.prompt else "coding"
    arm = make.arm(at=make.provider(model_server.url))
    made = upload([{"prompt": r["prompt"]} for r in LOG], classifier=arm.pk, sample=40, mix=mix)
    settle()
    records = exported(made.json()["id"])
    rows = rows_by_category(records)
    assert len(records) == 40
    assert rows["routine"] / rows.total() == pytest.approx(share, abs=slack)


@pytest.mark.usefixtures("loaded_scrubber")
def test_prompts_that_are_rebuilt_alike_add_their_counts(api, upload, exported, model_server):
    def answer(request):
        if "Reply with one word" in request.messages[0]["content"]:
            return "equivalent"
        return "" if "hats" in request.prompt else "List some birds."

    model_server.answer = answer
    make.arm(at=make.provider(model_server.url))
    rows = [{"prompt": f"Describe {x}.", "count": n} for x, n in [("a", 2), ("b", 5), ("hats", 9)]]
    made = upload(rows, privacy="rebuild").json()
    settle()
    assert counts(exported(made["id"])) == {"List some birds.": 7}
    report = api.get(f"/api/v1/replay-sets/{made['id']}/").json()["report"]
    assert [each["count"] for each in report["left_out"]] == [9]
    assert report["traffic"] == "7 rows, 1 different prompt"


def test_an_edit_keeps_the_counts_and_describes_the_new_traffic(api, upload):
    def edit(made, **change):
        return api.post(f"/api/v1/replay-sets/{made['id']}/edits/", {"changes": [change]}).json()

    first = upload([{"prompt": "a", "count": 9}, {"prompt": "b"}]).json()
    second = edit(first, id="p1", messages=json.dumps([{"role": "user", "content": "c"}]))
    assert Prompt.objects.get(replay_set=second["id"], key="p1").count == 9
    assert second["report"]["traffic"].endswith("the most frequent is 90% of the traffic")
    assert "traffic" not in edit(second, id="p1", drop=True)["report"]
