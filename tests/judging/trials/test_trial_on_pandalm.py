"""A trial gives PandaLM's published accuracies, when two models replay its recorded judgments."""

import json
import re
from statistics import mode

import pytest

from judging.trials import services
from judging.trials.planning import Wanted
from judging.trials.report import report
from models_registry.models import Provider
from reviews.models import Pair, Workload
from tests.support.contests import judge_says, number
from tests.support.voting import ready_pairs
from tests.support.worker import settle

SCORES = {"1": 1.0, "2": 0.0, "0": 0.5, "Tie": 0.5}  # response 1 plays the challenger


def replaying(public_data, file, field):
    rows = json.loads((public_data / f"pandalm/{file}-testset-v1.json").read_text())
    said = {row["idx"]: str(row[field]) for row in rows}

    def reply(request):
        verdict = said.get(number(request.prompt), "garbage")
        first = re.search(r"<answer_a_\w+>\nResponse (\d)", request.prompt)
        if verdict not in SCORES:
            return verdict
        return judge_says("tie" if SCORES[verdict] == 0.5 else "AB"[verdict != first[1]])

    return reply


def test_pandalm(public_data, arena):
    rows = json.loads((public_data / "pandalm/testset-v1.json").read_text())
    ready_pairs(
        [f"Question {row['idx']}: {row['instruction']}\n{row['input']}" for row in rows],
        new=[f"Response 1: {row['response1']}" for row in rows],
        old=[f"Response 2: {row['response2']}" for row in rows],
    )
    pairs = list(Pair.objects.order_by("position"))
    for pair, row in zip(pairs, rows, strict=True):
        pair.human_score = SCORES[str(mode(row[f"annotator{n}"] for n in (1, 2, 3)))]
    Pair.objects.bulk_update(pairs, ["human_score"])
    Workload.objects.update(judge=arena.arm("turbo"))
    Provider.objects.update(max_concurrency=128)
    arena.override(
        turbo=replaying(public_data, "gpt-3.5-turbo", "gpt_result"),
        panda=replaying(public_data, "pandalm-7b", "pandalm_result"),
    )
    wanted = Wanted(Workload.objects.get(), judge=arena.arm("panda"), pairs=999)
    trial = services.start(wanted, arena.admin)
    settle(timeout=240)
    trial.job.refresh_from_db()
    found = report(trial)
    print(found.model_dump(exclude={"disagreements"}))
    assert (found.compared, found.current.without_verdict) == (999, 2 * 25)
    assert found.current.agreement.estimate == pytest.approx(0.6977, abs=5e-5)
    assert found.tried.agreement.estimate == pytest.approx(0.6677, abs=5e-5)
