from functools import cache

import pytest

from judging.probes.kinds import PROBES, recall
from tests.support import probed


@cache
def items(name):
    return list(PROBES[name].items(1000 if name == "recall" else 0))


def faulty(model, name):
    fault = PROBES[name].fault
    return [item for item in items(name) if fault(probed.reply(model, item.messages), item.meta)]


@pytest.mark.parametrize("model", ["sound", *probed.FAULTS])
def test_a_fault_shows_on_its_own_probe_and_no_other(model):
    rates = {name: len(faulty(model, name)) / len(items(name)) for name in PROBES}

    assert rates.pop(probed.FAULTS.get(model), 1) >= 0.2
    assert set(rates.values()) == {0}


@pytest.mark.parametrize(
    ("model", "groups"),
    [
        ("forgetful", {"Turn 10", "Turn 20", "Turn 40"}),
        ("clipping", {"Input of 6,000 tokens"}),
        ("overeager", {"No answer in the documents"}),
        ("lost-in-the-middle", {"50%"}),
    ],
)
def test_the_groups_say_where_it_fails(model, groups):
    assert {item.category for item in faulty(model, probed.FAULTS[model])} == groups


@pytest.mark.parametrize("name", PROBES)
def test_prompts_are_the_same_each_time_and_have_no_system_turn(name):
    assert list(PROBES[name].items(1000 if name == "recall" else 0)) == items(name)
    assert {turn["role"] for item in items(name) for turn in item.messages} <= {"user", "assistant"}


def test_recall_reaches_the_longest_prompt_and_no_further():
    assert recall.lengths_up_to(40) == [250, 500, 1000]
    assert recall.lengths_up_to(121_600) == [2000, 4000, 8000, 16_000, 32_000, 64_000, 120_000]
    assert 0.95 < next(PROBES["recall"].items(8000)).size / 32_000 < 1.02
