"""Jobs that only make calls. A call's prompt is "call" and its priority."""

import pytest

from models_registry import jobs
from models_registry.models import Call
from models_registry.wire.types import Request
from tests.support import make


def build(ids):
    priorities = Call.objects.filter(pk__in=ids).values_list("pk", "priority")
    return {pk: Request([{"role": "user", "content": f"call {n}"}]) for pk, n in priorities}


@pytest.fixture
def queue(db, model_server, monkeypatch):
    monkeypatch.setitem(jobs.PURPOSES, "plain", jobs.Purpose(build, attempts=4, repeatable=True))
    monkeypatch.setitem(jobs.ADVANCERS, "plain", lambda job: None)

    def queue(count=1, cap=None, arm=None, **provider):
        arm = arm or make.arm(at=make.provider(model_server.url, **provider), max_tokens=1000)
        job = jobs.start("plain", spend_cap_usd=cap)
        jobs.enqueue(job, arm, "plain", range(count))
        return job, arm

    return queue


def in_turn(*scripts):
    """Answer with each script once, then with the last for ever."""
    left = list(scripts)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def outcomes():
    return list(Call.objects.order_by("pk").values_list("outcome", flat=True))
