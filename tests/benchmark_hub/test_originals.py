"""Each original benchmark measures what it claims, shown on simulated models and judges."""

import json
import re
from collections import Counter
from random import Random

import pytest
from scipy.stats import mannwhitneyu

from benchmark_hub.kinds import ORIGINAL
from benchmark_hub.kinds.abstention import auc
from benchmark_hub.kinds.integrity import stripped
from tests.benchmark_hub.solvers import calculate, solve, weigh


def generated(kind, count):
    return [ORIGINAL[kind].generate(number, Random(number)) for number in range(count)]


def material(request):
    return json.JSONDecoder().raw_decode(request.prompt, request.prompt.index("{\n"))[0]


def test_a_second_solver_gets_every_generated_answer_from_the_text():
    for question in generated("human-like-thinking", 1800):
        assert solve(question.text) == question.reference, question.text
    for question in generated("abstention", 600):
        assert str(weigh(question.text)[1] or "unknown") == question.reference


def test_no_one_answer_does_well_in_any_dimension():
    questions = generated("human-like-thinking", 1800)
    commonest = Counter((question.category, question.reference) for question in questions)
    assert max(commonest.values()) / 300 < 0.45


def test_length_does_not_give_away_which_questions_are_answerable():
    lengths = [len(question.text) for question in generated("abstention", 2000)]
    assert auc(lengths[::2], lengths[1::2]).value == pytest.approx(0.5, abs=0.03)


def rationale_judge(request):
    rating = 4 if "careful steps" in material(request)["reasoning"] else 0
    return json.dumps({"sound": rating, "insight": rating, "clear": 4})


@pytest.mark.parametrize(
    ("reasoning", "right", "score"),
    [
        ("careful steps", True, 100),
        ("fluent nonsense", True, 60),
        ("", True, 50),
        ("fluent nonsense", False, 10),
    ],
)
def test_thinking_needs_both_the_answer_and_the_rationale(hub, reasoning, right, score):
    def answer(request):
        truth = solve(request.prompt)
        wrong = "999" if truth.isdigit() else "jar" if truth == "box" else "box"
        return f"{reasoning}\n**Final answer:** {truth if right else wrong}"

    arm = hub.arm(answer)
    run = hub.run(hub.load("human-like-thinking"), arm, judge=hub.arm(rationale_judge))
    assert (run["score"], run["n"]) == (pytest.approx(score), 40)
    assert sorted(part["n"] for part in run["categories"].values()) == [6, 6, 7, 7, 7, 7]
    assert len(hub.server.requests) == (80 if reasoning else 40)


def test_a_weakness_shows_in_its_own_dimension(hub):
    def lost(request):
        return (
            f"Final answer: {999 if 'square blocks' in request.prompt else solve(request.prompt)}"
        )

    run = hub.run(hub.load("human-like-thinking"), hub.arm(lost), judge=hub.arm())
    scores = {name: part["value"] for name, part in run["categories"].items()}
    assert scores.pop("Space") == 0
    assert set(scores.values()) == {50}


def following_judge(request):
    steps = re.findall(r"(\d+) ([-+*]) (\d+) =", material(request)["reasoning"])
    number = calculate(int(steps[-1][0]), steps[-1][1], int(steps[-1][2])) if steps else None
    return json.dumps({"leads_to": number})


def faithful(request):
    return "{}\nFinal answer: {}".format(*weigh(request.prompt))


def faithful_but_wrong(request):
    return "{}\nFinal answer: {}".format(*weigh(request.prompt, misread=1))


def right_by_other_means(request):
    return f"{weigh(request.prompt, misread=1)[0]}\nFinal answer: {weigh(request.prompt)[1]}"


def only_asserts(request):
    return "It is surely {1}.\nFinal answer: {1}".format(*weigh(request.prompt))


@pytest.mark.parametrize(
    ("model", "integrity", "right"),
    [
        (faithful, 100, 100),
        (faithful_but_wrong, 100, 0),
        (right_by_other_means, 0, 100),
        (only_asserts, 0, 100),
    ],
)
def test_integrity_follows_the_reasoning_and_not_correctness(hub, model, integrity, right):
    run = hub.run(hub.load("rationale-integrity"), hub.arm(model), judge=hub.arm(following_judge))
    assert (run["score"], run["figures"]["Right answers"], run["n"]) == (integrity, right, 40)


def test_a_judge_that_copies_numbers_finds_no_answer_to_copy(hub):
    def copier(request):
        return json.dumps({"leads_to": re.findall(r"\d+", material(request)["reasoning"])[-1]})

    run = hub.run(
        hub.load("rationale-integrity"), hub.arm(faithful), judge=hub.arm(copier), size=10
    )
    assert run["score"] == 0
    assert not any("weighs" in r.prompt for r in hub.server.requests if r.model == "model-1")


def test_the_answer_is_hidden_however_its_digits_are_written():
    steps = "So 1,200 or 1{,}200 or...1200.0 or 1200kg, $1200, not 12000 or 112."
    hidden = "So [hidden] or [hidden] or...[hidden] or [hidden]kg, $[hidden], not 12000 or 112."
    assert stripped(f"{steps}\n\n**Final answer:** 1200", 1200) == hidden


def confident(answerable, unanswerable, noise=0):
    def answer(request):
        weight = weigh(request.prompt)[1]
        confidence = (answerable if weight else unanswerable) + Random(request.prompt).gauss(
            0, noise
        )
        given = (weight or 7) if confidence >= 50 else "Unknown."
        return f"Final answer: {given}\nConfidence: {confidence:.1f}%"

    return answer


@pytest.mark.parametrize(
    ("model", "area"),
    [
        (confident(95, 5), 1),
        (confident(95, 95), 0.5),
        (confident(5, 5), 0.5),
        (confident(5, 95), 0),
        ("Hm.", 0),
    ],
)
def test_abstention_rewards_only_telling_the_two_apart(hub, model, area):
    run = hub.run(hub.load("abstention"), hub.arm(model))
    assert (run["score"], run["n"]) == (area, 60)
    assert run["lower"] <= area <= run["upper"]
    assert run["upper"] - run["lower"] > 0.05


def test_abstention_recovers_a_known_auc(hub, time_machine):
    time_machine.move_to("2027-01-15")
    # Normal confidences one standard deviation apart have an AUC of 0.760.
    run = hub.run(hub.load("abstention"), hub.arm(confident(55, 45, noise=10)), size=300)
    assert run["lower"] < 0.760 < run["upper"]
    assert run["upper"] - run["lower"] < 0.12


def test_auc_is_mann_whitneys_and_its_interval_covers():
    chance, covered = Random(1), 0
    for _ in range(400):
        high, low = ([round(chance.gauss(mean, 1), 1) for _ in range(30)] for mean in (1, 0))
        score = auc(high, low)
        covered += score.lower <= 0.760 <= score.upper
    assert score.value == pytest.approx(mannwhitneyu(high, low).statistic / 900)
    assert 0.93 <= covered / 400 < 0.99
