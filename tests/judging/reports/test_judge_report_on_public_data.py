"""The judge's report gives the published figures from LLMBar's and PandaLM's recorded judgments."""

import json
from statistics import mode

import pytest

from judging.models import Judgment
from judging.reports.judges import judge_report
from models_registry.models import Call
from reviews.models import Evaluation, Pair
from tests.support import make
from tests.support.voting import ready_pairs

pytestmark = pytest.mark.django_db

SCORES = {"1": 1.0, "2": 0.0, "0": 0.5, "Tie": 0.5}  # output 1 plays the challenger


def report_on(labels, unswapped, swapped=None):
    evaluation, judge = ready_pairs(len(labels)), make.arm("judge")
    pairs = list(Pair.objects.order_by("position"))
    for pair, label in zip(pairs, labels, strict=True):
        pair.human_score, pair.judged = SCORES[str(label)], True
    Pair.objects.bulk_update(pairs, ["human_score", "judged"])
    for first, said in [(True, unswapped), (False, swapped or [])]:
        calls = Call.objects.bulk_create(Call(arm=judge, provider=judge.provider) for _ in said)
        shown = {1.0: "A" if first else "B", 0.0: "B" if first else "A", 0.5: "tie", None: ""}
        Judgment.objects.bulk_create(
            Judgment(
                evaluation=evaluation,
                pair=pair,
                call=call,
                challenger_first=first,
                winner=(winner := shown[SCORES.get(str(output))]),
                state="read" if winner else "unreadable",
            )
            for pair, call, output in zip(pairs, calls, said, strict=False)
        )
    return judge_report(judge, Evaluation.objects.all())


@pytest.mark.parametrize(
    ("judge", "published"),
    [("GPT-4/Vanilla", (95, 96, 95)), ("GPT-4/CoT", (94, 95, 91)), ("ChatGPT/CoT", (70, 78, 64))],
)
def test_llmbar(public_data, judge, published):
    rows = json.loads(
        (public_data / "llmbar/Natural/evaluators" / judge / "result.json").read_text()
    )
    orders = (
        [row["results"][-1][f"swap = {swap}"]["winner"] for row in rows] for swap in (False, True)
    )
    report = report_on([row["label"] for row in rows], *orders)
    shares = (
        report.agreement_challenger_first,
        report.agreement_incumbent_first,
        report.orders_agree,
    )
    assert tuple(round(share.estimate * 100) for share in shares) == published


@pytest.mark.parametrize(
    ("file", "field", "accuracy", "unreadable"),
    [("pandalm-7b", "pandalm_result", 0.6677, 0), ("gpt-3.5-turbo", "gpt_result", 0.6977, 25)],
)
def test_pandalm(public_data, file, field, accuracy, unreadable):
    rows = json.loads((public_data / "pandalm/testset-v1.json").read_text())
    judged = json.loads((public_data / f"pandalm/{file}-testset-v1.json").read_text())
    said = {row["idx"]: row[field] for row in judged}
    majority = [mode(row[f"annotator{n}"] for n in (1, 2, 3)) for row in rows]
    report = report_on(majority, [said[row["idx"]] for row in rows])
    assert report.agreement.estimate == pytest.approx(accuracy, abs=5e-5)
    assert report.unreadable == unreadable
