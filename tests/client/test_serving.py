"""Functions as contestants in `compare` and the commands, against a real installation."""

import asyncio
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import unseat
from tests.client.test_compare import QUESTIONS, compare

APP = """
import os, time

def answer(request):
    with open("calls.log", "a") as log:
        print(request["prompt"], file=log)
    time.sleep(60 if os.environ.get("HANG") and request["prompt"].endswith("7") else 0)
    return "A better reply to " + request["prompt"]
"""


def test_callables_go_to_a_verdict(remote, capsys):
    seen = []

    async def old(request):
        await asyncio.sleep(0.01)
        return f"A plain reply to {request['prompt']}"

    def new(request):
        seen.append(request["metadata"])
        if len(seen) == 5:
            raise KeyError("plan")
        return {"text": f"A better reply to {request['prompt']}", "sources": ["A page"]}

    rows = [{"prompt": text, "customer": "c-9"} for text in QUESTIONS]
    comparison = compare(rows, incumbent=old, challengers=new).wait(timeout=60)
    (verdict,) = comparison.verdicts
    assert (verdict.incumbent, verdict.challenger) == ("old", "new")
    assert verdict.win_rate["estimate"] > 0.8 and seen == [{"customer": "c-9"}] * 20
    (failed,) = [answer for answer in comparison.answers() if answer["outcome"] != "ok"]
    assert 'raise KeyError("plan")' in failed["traceback"]
    assert "running.py" not in failed["traceback"]
    assert failed["traceback"] in capsys.readouterr().err


@pytest.mark.slow
def test_a_function_that_is_redefined_answers_no_more(remote):
    style = "plain"

    def styled(request):
        time.sleep(0.05)
        return f"A {style} reply to {request['prompt']}"

    comparison = compare(challengers=styled)
    style = "better"
    with pytest.raises(unseat.Stopped, match="has been redefined"):
        comparison.wait(timeout=60)
    assert not any("better" in answer["text"] for answer in comparison.answers())
    comparison.cancel()


def until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.slow
def test_serve_carries_on_after_a_killed_command(remote, monkeypatch):
    Path("app.py").write_text(APP)
    Path("prompts.csv").write_text("\n".join(["prompt", *QUESTIONS]))
    flags = "--incumbent openai/old --challenger app.py:answer --judge openai/judge --privacy keep"
    policy = "--policy decided_by=judge --policy repeats=1 --yes"
    command = [sys.executable, "-P", "-m", "unseat"]
    monkeypatch.setenv("HANG", "1")
    arguments = ["evaluate", "prompts.csv", *flags.split(), *policy.split()]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True) as first:
        try:
            started = next(line for line in first.stdout if "has started" in line)
            comparison = unseat.Comparison(int(re.search(r"\d+", started)[0]))
            until(lambda: len(comparison.answers()) == 38)
        finally:
            first.kill()
    until(lambda: "unseat serve app.py:answer" in str(comparison.evaluation["waiting_on"]))

    monkeypatch.delenv("HANG")
    with subprocess.Popen([*command, "serve", "app.py:answer"]) as second:
        try:
            comparison.wait(timeout=90)
        finally:
            second.send_signal(signal.SIGTERM)
    assert comparison.verdicts[0].decision == "promote"
    assert {(a["outcome"], a["first_attempt_failed"]) for a in comparison.answers()} == {
        ("ok", False)
    }
    calls = Counter(Path("calls.log").read_text().splitlines())
    assert calls == Counter([*QUESTIONS, "Question 7", "Question 17"])
