from collections import Counter
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_hub.kinds import KINDS
from benchmark_hub.kinds.base import UNREADABLE, Grade, Mark, Question
from benchmark_hub.kinds.gaia import matches


def grade(kind, reply, reference="B", options=4):
    meta = {"options": options if kind != "human-like-thinking" else ["box", "jar"]}
    return KINDS[kind].grade(Question("1", "", reference, meta=meta), reply)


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


def test_stopping_a_vote_early_never_changes_its_result():
    choices = [Grade.of(True, "B"), Grade.of(False, "A"), UNREADABLE]
    for votes in product(choices, repeat=5):
        settled = (KINDS["simplebench"].settle(votes[:n], 5) for n in range(1, 6))
        readable = [vote.points for vote in votes if vote.given]
        assert next(filter(None, settled)).points == (sum(readable) > len(readable) / 2)


def test_a_failed_call_never_makes_an_item_wrong():
    right, wrong, failed = Grade.of(True, "B"), Grade.of(False, "A"), Grade(Mark.FAILED)
    assert KINDS["arc-agi-2"].settle([wrong, failed], 2).mark == "failed"
    assert KINDS["arc-agi-2"].settle([failed, right], 2).mark == "correct"
    assert KINDS["simplebench"].settle([right, failed, wrong], 3).mark == "failed"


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
