from collections import Counter
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_hub.kinds import KINDS
from benchmark_hub.kinds.base import UNREADABLE, Grade, Question
from benchmark_hub.kinds.gaia import matches


def grade(kind, reply, reference="B", options=4):
    meta = {"options": options if kind != "human-like-thinking" else ["box", "jar"]}
    return KINDS[kind].grade(Question("1", "", reference, meta=meta), reply)


@pytest.mark.parametrize(
    ("kind", "reply", "letter"),
    [
        ("mmlu-pro", "So the answer is (C).", "C"),
        ("mmlu-pro", "Answer: A. No wait, the answer is B", "B"),
        ("mmlu-pro", "The answer is **(B)**", "B"),
        ("mmlu-pro", r"The answer is $\boxed{D}$", "D"),
        ("mmlu-pro", "Not A, so it must be C.", "C"),
        ("mmlu-pro", "(B) yes", "B"),
        ("mmlu-pro", "The answer is Definitely unclear", ""),
        ("mmlu-pro", "I don't know. A pity.", ""),
        ("mmlu-pro", "The answer is (J)", ""),
        ("mmlu-pro", "It boils at 100 °C", ""),
        ("gpqa-diamond", "(A) fails. My answer (C) stands", "C"),
        ("gpqa-diamond", "Either (D) or (A)", "D"),
        ("gpqa-diamond", "B", ""),
        ("simplebench", "final answer: b\nFinal Answer: C", "B"),
        ("simplebench", "**Final Answer:** D", "D"),
        ("simplebench", "Final Answer: because it melts", ""),
        ("simplebench", "The answer is (B)", ""),
    ],
)
def test_a_letter_is_read_or_the_reply_is_unreadable(kind, reply, letter):
    assert grade(kind, reply) == (Grade.of(letter == "B", letter) if letter else UNREADABLE)


@pytest.mark.parametrize(
    ("answer", "truth", "right"),
    [
        ("$1,200", "1200", True),
        ("17.0%", "17", True),
        ("17 km", "17", False),
        ("Sea-Gull.", "seagull", True),
        ("b; 2.0, C", "B, 2; c", True),
        ("c, b", "b, c", False),
        ("b.", "b, c", False),
        ("b, c.", "b, c", False),
    ],
)
def test_gaia_matches_by_the_publishers_rule(answer, truth, right):
    assert matches(answer, truth) is right


@pytest.mark.parametrize(
    ("reply", "reference", "mark"),
    [
        ("Final answer: $1,200.", "1200", "correct"),
        ("## Final Answer:\n\n**7** days", "7", "correct"),
        ("Final answer: 7 or 8", "7", "unreadable"),
        ("Final answer: 7.5", "7", "wrong"),
        ("It is 7", "7", "unreadable"),
        ("Final answer: In the Box.", "box", "correct"),
        ("Final answer: the box or the jar", "box", "unreadable"),
        ("Final answer: the jar", "box", "wrong"),
    ],
)
def test_a_short_answer_must_be_one_answer(reply, reference, mark):
    assert grade("human-like-thinking", reply, reference).mark == mark


def test_arc_takes_the_last_grid_exactly():
    truth = "[[1,2],\n[3,4]]"
    assert grade("arc-agi-2", "[[0]] becomes ```[\n [1, 2],\n [3, 4],\n]```", truth).points == 1
    assert grade("arc-agi-2", "[[1,2],[3,4]] or [[1,2,3,4]]", truth).mark == "wrong"
    assert grade("arc-agi-2", "[[1,2],[3,4", truth) == UNREADABLE


def test_stopping_a_vote_early_never_changes_its_result():
    choices = [Grade.of(True, "B"), Grade.of(False, "A"), UNREADABLE]
    for votes in product(choices, repeat=5):
        settled = (KINDS["simplebench"].settle(votes[:n], 5) for n in range(1, 6))
        readable = [vote.points for vote in votes if vote.given]
        assert next(filter(None, settled)).points == (sum(readable) > len(readable) / 2)


def test_a_stratified_sample_has_every_category_in_proportion():
    sizes = {"big": 6000, "middle": 2990, "small": 1000, "rare": 10}
    pool = {f"{name}{n}": name for name, size in sizes.items() for n in range(size)}
    drawn = Counter(pool[key] for key in KINDS["mmlu-pro"].pick(pool, 300, Random(0)))
    assert drawn.total() == 300
    assert drawn["rare"] == 1
    assert all(abs(drawn[name] - size * 0.03) <= 1 for name, size in sizes.items())


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    grades = [Grade.of(n < 5, "x", confidence=90) for n in range(10)]
    grades += [Grade.of(n < 2, "x", confidence=20) for n in range(10)]
    figures = KINDS["hle"].figures([(None, each) for each in grades])
    assert figures["Calibration error"] == pytest.approx((40**2 / 2) ** 0.5)


PIECES = [
    "Final answer:",
    "Confidence:",
    "answer is ",
    "[[",
    "]]",
    "9" * 5000,
    "٣",
    "-",
    "1,0",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_any_reply_gets_a_grade(reply):
    for kind in KINDS:
        assert 0 <= grade(kind, reply, "7").points <= 1
