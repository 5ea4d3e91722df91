"""Simulated models, applications and a judge on loopback, and a simulated reviewer.

A model's name ends with how often it answers well, in percent, and `base` always answers fairly.
Answers to prompts about invoices are worse, so that findings have something to find.
"""

import json
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.features import inputs, sets
from benchmarks.features.visitor import Visitor, until
from models_registry.wire.simulated import models, themes
from tests.support import remote
from tests.support.provider import ModelServer, Received, Script

GRADES = ("Poorly", "Fairly", "Well")
JUDGE_ERRS = 0.2
# A busy machine must veto nobody.
QUICK = remote.QUIET | {"latency_vetoes": False}
BY_JUDGE = QUICK | {"decided_by": "judge", "repeats": 1}


def answer(model: str, prompt: str) -> str:
    chance, percent = Random(f"{model} {prompt}"), model.rpartition("-")[2]
    grade = "Fairly"
    if percent.isdecimal():
        rate = int(percent) / 100 - 0.3 * ("invoice" in prompt)
        grade = "Well" if chance.random() < rate else "Poorly"
    return f"{grade} put: {inputs.prose(chance, 12)}"


def lead(one: str, other: str) -> int:
    """1, 0 or -1 as the one answer is better than the other, level or worse."""
    ours, theirs = (GRADES.index(text.split()[0]) for text in (one, other))
    return (ours > theirs) - (ours < theirs)


def _reply(request: Received) -> Script:
    if request.path.endswith("/answer"):
        body = json.dumps({"text": answer(request.path.split("/")[-2], request.prompt)})
        return Script(raw=[body.encode()], headers={"content-type": "application/json"})
    if request.model != "judge":
        return Script([answer(request.model, request.prompt)])
    said = "\n".join(turn["content"] for turn in request.messages)
    if found := themes.answer(request.body.get("response_format"), said, models.PAIR):
        return Script([found])
    if models.ASKS_FOR_INSTRUCTIONS in said:
        return Script([json.dumps({"instructions": models.INSTRUCTIONS})])
    if not (pair := models.PAIR.search(said)):
        return Script("ok")
    errs = Random(said).random() < JUDGE_ERRS
    winner = "A" if errs else {1: "A", 0: "tie", -1: "B"}[lead(pair[2], pair[3])]
    return Script([json.dumps({"reason": "Simulated.", "winner": winner})])


class Lab(ModelServer):
    """The provider `lab`, whose arms are made when they are first named."""

    def __init__(self, admin: Visitor) -> None:
        super().__init__()
        self.admin, self.answer, self._arms = admin, _reply, dict[str, int]()
        self.provider = admin.post("providers/", name="lab", base_url=self.url, max_concurrency=32)

    def arm(self, model: str) -> int:
        if model not in self._arms:
            made = self.admin.post("arms/", name=model, provider=self.provider["id"], model=model)
            self.admin.post(f"arms/{made['id']}/prices/", input=1, output=3)
            self._arms[model] = made["id"]
        return self._arms[model]

    def file(self, name: str, prompts: int) -> Path:
        return inputs.tickets(self.admin.folder / f"{name}.jsonl", prompts)

    def workload(self, name: str, prompts: int, **policy: Any) -> int:
        fields = {"incumbent": self.arm("base"), "judge": self.arm("judge"), "policy": policy}
        replay_set = sets.make(self.admin, self.file(name, prompts))
        return self.admin.post("workloads/", name=name, replay_set=replay_set, **fields)["id"]

    def start(self, workload: int, *challengers: str, **fields: Any) -> Any:
        arms = list(map(self.arm, challengers))
        return self.admin.post("evaluations/", workload=workload, challengers=arms, **fields)

    def vote(self, evaluation: int) -> bool:
        """On one pair, for the better answer. Returns whether there was one."""
        offered = self.admin.api.post("reviews/next/", json={"evaluation": evaluation})
        if not offered.raise_for_status().content:
            return False
        pair = offered.json()
        choice = {1: "left", 0: "tie", -1: "right"}[lead(pair["left"], pair["right"])]
        self.admin.api.post(f"reviews/{pair['lease']}/vote/", json={"choice": choice})
        return True

    def vote_to_the_end(self, evaluation: int) -> None:
        def has_ended() -> bool:
            return self.admin.get(f"evaluations/{evaluation}/")["status"] != "running"

        while until(lambda: "voted" if self.vote(evaluation) else has_ended()) == "voted":
            pass
