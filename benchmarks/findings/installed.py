"""Findings from a real installation, with a loopback server that replays published answers.

Against gpt-4-0314, gpt-4-0613 has one weak slice, mostly of open requests for advice (26%
against 45%). Its answers are shorter, and hedge more. gpt-3.5-turbo-0125 has none.
"""

import json
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from rapidfuzz import fuzz, process

from benchmarks.findings.data import answers, rows
from benchmarks.startup import megabytes
from tests.support import remote
from tests.support.installation import Installation
from tests.support.provider import ModelServer
from unseat.findings import in_words

INCUMBENT, CHALLENGERS = "gpt-4-0314", ("gpt-4-0613", "gpt-3.5-turbo-0125")
SHOWN = re.compile(r"<(?:conversation|answer_a|answer_b)_(\w+)>\n(.*?)\n</\w+_\1>", re.DOTALL)
# The judge's scores when it gives these two rulings, with the challenger first and then second.
RULINGS = {0: "BA", 1: "tA", 2: "tt", 3: "At", 4: "AB"}
POLICY = {"decided_by": "judge", "stop_early": False, "repeats": 1, "bar": 0.1, "target": 0.15}


@contextmanager
def _running() -> Iterator[tuple[Installation, ModelServer]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(folder) as installation,
        ModelServer() as server,
    ):
        yield installation.up(), server


def _judged(installation, server, prompts: dict[str, str], challenger: str, said, scores) -> int:
    """Returns the verdict's id. `said` is by model and prompt, and `scores` by prompt."""
    ids = {text.strip(): uid for uid, text in prompts.items()}

    def reply(request) -> str:
        if request.model != "judge":
            return said[request.model].get(ids.get(request.prompt.strip()), "ok")
        if not (shown := [text for _, text in SHOWN.findall(request.prompt)]):
            return "ok"
        asked = shown[0].removeprefix("User:\n").strip()
        uid = ids.get(asked) or ids[process.extractOne(asked, list(ids))[0]]
        second = process.extractOne(said[challenger][uid], shown[1:], scorer=fuzz.ratio)[2]
        winner = RULINGS[round(4 * scores[uid])][second].replace("t", "tie")
        return json.dumps({"reason": "Replayed.", "winner": winner})

    server.answer, api = reply, installation.client()
    file = "\n".join(json.dumps({"id": uid, "prompt": text}) for uid, text in prompts.items())
    evaluation = remote.evaluate(
        api, server.url, file, (INCUMBENT, challenger), judge="judge", **POLICY
    )
    url = f"evaluations/{evaluation}/"
    assert remote.eventually(lambda: api.get(url).json()["status"] == "finished", 1800, every=2)
    return api.get(url).json()["verdicts"][0]


def _findings(installation: Installation, verdict: int) -> tuple[dict, float]:
    """And the most memory that the installation took meanwhile, in MB."""
    api, peak = installation.client(), 0.0
    while (found := api.get(f"verdicts/{verdict}/findings/").json())["status"] != "ready":
        peak = max(peak, megabytes(installation))
        time.sleep(0.5)
    return found, peak


def published(folder: Path) -> None:
    prompts = {row["uid"]: row["prompt"] for row in rows(folder / "v0.1/question.jsonl")}
    said = {model: answers(folder, model) for model in (INCUMBENT, *CHALLENGERS)}
    battles = defaultdict(list)
    for row in rows(folder / "v0.1/arena_hard_battles.jsonl"):
        score = {"model_a": 0, "tie": 0.5, "model_b": 1}[row["winner"]]
        battles[row["model_b"], row["question_id"]].append(score)
    with _running() as (installation, server):
        for model in CHALLENGERS:
            scores = {uid: sum(s) / len(s) for (its, uid), s in battles.items() if its == model}
            judged = {uid: prompts[uid] for uid in scores}
            found, _ = _findings(
                installation, _judged(installation, server, judged, model, said, scores)
            )
            print(f"\n{model} against {INCUMBENT}, by GPT-4-Turbo's published judgments")
            print(in_words(found))
            for each in found["slices"]:
                if each["clearly_worse"] or each["clearly_better"]:
                    print(f"To read, in “{each['name']}”: {' '.join(each['prompts'][:12])}")


def speed(folder: Path, pairs: int = 4_000) -> None:
    """The real prompts and answers, repeated under numbers that make each one distinct."""
    real = rows(folder / "v2.0/question.jsonl") + rows(folder / "v0.1/question.jsonl")
    prompts = {str(n): f"{n} {real[n % len(real)]['prompt']}" for n in range(pairs)}
    texts = {model: list(answers(folder, model).values()) for model in (INCUMBENT, CHALLENGERS[0])}
    said = {m: {str(n): its[n % len(its)] for n in range(pairs)} for m, its in texts.items()}
    scores = {uid: float(int(uid) % 3 > 0) for uid in prompts}
    with _running() as (installation, server):
        verdict = _judged(installation, server, prompts, CHALLENGERS[0], said, scores)
        installation.manage("shell", "-c", FORGET)
        idle, worked = megabytes(installation), _processor_seconds(installation)
        started = time.monotonic()
        found, peak = _findings(installation, verdict)
        seconds, worked = time.monotonic() - started, _processor_seconds(installation) - worked
        print(
            f"{len(found['slices'])} slices of {pairs:,} pairs in {seconds:.1f} s,"
            f" and {worked:.1f} s of processor time."
            f" The installation's memory rose from {idle:.0f} MB to {peak:.0f} MB"
        )


def _processor_seconds(installation: Installation) -> float:
    processes = psutil.Process(installation.pids()["up"]).children(recursive=True)
    return sum(sum(each.cpu_times()[:4]) for each in processes)


# What was worked out while the scores came in.
FORGET = """
from judging.models import Findings, PromptProfiles, Slice
for model in (Findings, PromptProfiles, Slice): model.objects.all().delete()
"""
