import json

import pytest

from replay_sets.checks import Output, failed_checks
from replay_sets.checks.ifeval import INSTRUCTIONS
from replay_sets.checks.imports import from_ifeval


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_gpt4_gets_its_published_strict_scores(public_data):
    prompts = rows(public_data / "ifeval/input_data.jsonl")
    responses = rows(next(public_data.glob("ifeval/input_response_data_gpt4_*.jsonl")))
    answers = {row["prompt"]: Output(row["response"]) for row in responses}

    failed = [len(failed_checks(from_ifeval(row), answers[row["prompt"]])) for row in prompts]

    print(f"prompt {failed.count(0) / 5.41:.2f}, instruction {100 - sum(failed) / 8.34:.2f}")
    assert {name for row in prompts for name in row["instruction_id_list"]} == set(INSTRUCTIONS)
    assert 100 * failed.count(0) / 541 == pytest.approx(76.89, abs=1)
    assert 100 - 100 * sum(failed) / 834 == pytest.approx(83.57, abs=1)


def test_unused_arguments_may_be_null():
    row = {
        "instruction_id_list": ["detectable_format:number_bullet_lists"],
        "kwargs": [{"num_bullets": 2.0, "relation": None}],
    }
    assert failed_checks(from_ifeval(row), Output("* a\n* b")) == []
    assert failed_checks(from_ifeval(row), Output("* a")) != []


def test_arguments_must_line_up_with_instructions():
    with pytest.raises(ValueError, match="one object for each"):
        from_ifeval({"instruction_id_list": ["punctuation:no_comma"], "kwargs": []})
