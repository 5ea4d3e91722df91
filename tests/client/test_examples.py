"""`examples/`, from its files to a verdict, with the client alone in a fresh environment."""

import csv
import os
import re
import subprocess
import sys

import pytest

import unseat
from tests.support.contests import judge_says, shown_answers
from tests.support.installation import ROOT

EXAMPLE = ROOT / "examples/ask_the_manual"


def simulated_judge(request):
    """It prefers the answer that holds the question's reference."""
    with (EXAMPLE / "model-written-prompts.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["prompt"] in request.prompt]
    if not rows:
        return "ok"
    first, second = (rows[0]["reference"] in answer for answer in shown_answers(request))
    return judge_says("A" if first > second else "B" if second > first else "tie")


@pytest.fixture
def endpoints():
    command = [sys.executable, "-B", EXAMPLE / "server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.mark.parametrize("file", ["unseat.yaml", "endpoints.yaml"])
def test_the_second_version_is_promoted(remote, model_server, fresh, endpoints, file):
    model_server.answer = simulated_judge
    names = ("UNSEAT_URL", "UNSEAT_TOKEN", "OPENAI_BASE_URL", "OPENAI_API_KEY")
    variables = {name: os.environ[name] for name in names} | {"MANUAL_URL": endpoints}
    said = fresh("-m", "unseat", "evaluate", file, "--yes", cwd=EXAMPLE, **variables)
    started = re.search(r"Evaluation (\d+) has started", said)
    assert started, said

    comparison = unseat.Comparison(int(started[1])).wait(timeout=120)
    (verdict,) = comparison.verdicts
    assert verdict.decision == "promote", verdict
    answers = [
        answer for answer in comparison.answers() if answer["arm_name"] == verdict.challenger
    ]
    assert len(answers) == 40
    assert all(len(a["sources"]) == 3 and a["model_version"].startswith("2, ") for a in answers)
