"""Rows for tests, with only what a test cares about spelled out."""

from hashlib import sha256
from itertools import count

from accounts.models import User
from models_registry.models import Arm, Provider
from replay_sets.models import Prompt, ReplaySet
from reviews.models import Workload

_serial = count(1)


def user(role="reviewer", **fields):
    return User.objects.create(**{"username": f"{role}-{next(_serial)}", "role": role, **fields})


def provider(base_url="http://127.0.0.1:9/v1", **fields):
    return Provider.objects.create(
        **{"name": f"provider-{next(_serial)}", "base_url": base_url, **fields}
    )


def arm(model="model", at=None, **fields):
    fields = {"name": f"{model}-{next(_serial)}", "model": model, **fields}
    return Arm.objects.create(provider=at or provider(), **fields)


def replay_set(prompts=20):
    """From a count, or from a list of texts or of dicts of `Prompt` fields."""
    if isinstance(prompts, int):
        prompts = [f"Question {number}" for number in range(prompts)]
    made = ReplaySet.objects.create(
        name=f"set-{next(_serial)}",
        status="ready",
        prompt_count=len(prompts),
        sha256=sha256(repr(prompts).encode()).hexdigest(),
    )
    Prompt.objects.bulk_create(
        Prompt(replay_set=made, **{"key": str(number), **_prompt_fields(prompt)})
        for number, prompt in enumerate(prompts)
    )
    return made


def _prompt_fields(prompt):
    fields = {"text": prompt} if isinstance(prompt, str) else dict(prompt)
    if "text" in fields:
        text = fields.pop("text")
        fields |= {"messages": [{"role": "user", "content": text}], "size": len(text)}
    return fields


def workload(incumbent=None, prompts=20, **policy):
    """With no probes, latency week, second reviews or attention checks unless asked for."""
    quiet = {"probes": False, "latency_days": 0, "overlap_share": 0, "attention_share": 0}
    return Workload.objects.create(
        name=f"workload-{next(_serial)}",
        incumbent=incumbent or arm("old"),
        replay_set=replay_set(prompts),
        policy=quiet | policy,
    )
