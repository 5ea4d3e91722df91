"""Two versions of a simulated help-centre search, whose answers have sources and steps.

Their answers are uploaded, since nothing would serve an application once the demo is set up.
"""

import json
from random import Random
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from config.demo.contests import leave_open
from config.demo.stage import Stage
from models_registry.models import Arm
from models_registry.naming import free_name
from models_registry.wire.simulated import market
from models_registry.wire.simulated.material import Question, questions
from models_registry.wire.simulated.models import NAMED, grade_for
from reviews.uploads.services import upload_answers

# How well each answers, and what one answer costs in made-up dollars.
VERSIONS = {"search-v1": (NAMED["steady"], 0.0021), "search-v2": (NAMED["strong"], 0.0024)}


def compare_versions(stage: Stage) -> None:
    old, new = (_upload(stage, version) for version in VERSIONS)
    workload = stage.workload("help", default=old)
    leave_open(stage.evaluate(workload, new, overlap_share=0, attention_share=0))


@transaction.atomic
def _upload(stage: Stage, version: str) -> Arm:
    name, prompts = market.PREFIX + version, stage.prompts("help")
    if found := Arm.objects.filter(name__startswith=name, runs__replay_set=prompts).first():
        return found
    lines = "\n".join(json.dumps(_answer(version, each)) for each in questions("help"))
    file = SimpleUploadedFile("answers.jsonl", lines.encode())
    arm = upload_answers(
        name=free_name(Arm, name), replay_set=prompts, file=file, actor=stage.admin
    )
    Arm.objects.filter(pk=arm.pk).update(simulated=True)
    return Arm.objects.get(pk=arm.pk)


def _answer(version: str, question: Question) -> dict[str, Any]:
    """Where the search misses the right article, the answer is invented."""
    (traits, usd), chance = VERSIONS[version], Random(version + question.prompt)
    grade = grade_for(question, traits, chance)
    others = sorted({each.article for each in questions("help")} - {question.article})
    found = [question.article] * (grade != "bad") + chance.sample(others, 2)
    sources = [dict(zip(("title", "text"), a.split(": ", 1), strict=True)) for a in found[:2]]
    first = sources[0]
    return {
        "prompt": question.prompt,
        "text": getattr(question, grade),
        "sources": sources,
        "steps": [
            {"name": "search", "input": question.prompt, "output": f"{len(sources)} articles"},
            {"name": "read", "input": first["title"], "output": first["text"]},
        ],
        "cost_usd": usd * chance.uniform(0.8, 1.2),
        "total_ms": chance.lognormvariate(7, 0.2),
        "version": version,
    }
