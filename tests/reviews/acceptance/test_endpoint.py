import json
from dataclasses import replace

import pytest

from reviews.acceptance.rules import save_rules
from reviews.acceptance.scoring import endpoint
from reviews.models import Grade
from tests.support.contests import verdict_of
from tests.support.provider import ModelServer, Script
from tests.support.sampled import contest, gate
from tests.support.worker import sweep

pytestmark = pytest.mark.django_db


@pytest.fixture
def quality_gate():
    with ModelServer() as server:
        server.answer = ruling
        yield server


def ruling(request):
    good = request.body["prompt"] == "Question 0"
    return Script(raw=[json.dumps({"pass": good, "score": 0.9 if good else 0.2}).encode()])


def gated(model_server, quality_gate, prompts=2):
    rules = {"endpoint_url": quality_gate.url, "endpoint_token": "s3cret"}
    return contest(model_server, prompts, rules=rules, repeats=1)


def test_the_endpoint_decides_and_is_not_told_the_arm(model_server, quality_gate):
    evaluation = gated(model_server, quality_gate)
    sweep()  # it asks for nothing again

    grades = Grade.objects.values_list("answer__prompt__key", "score", "accepted")
    assert sorted(grades) == [("0", 0.9, True)] * 2 + [("1", 0.2, False)] * 2
    assert len(quality_gate.requests) == 4
    sent = quality_gate.requests[0]
    assert sent.headers["authorization"] == "Bearer s3cret"
    assert sent.body["answer"].startswith("Answer") and "old-" not in json.dumps(sent.body)
    assert gate(evaluation, "failures")["status"] == "pass"


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Script(status=503), "answered with HTTP 503"),
        (Script(status=302, headers={"Location": "/v1/other"}), "answered with HTTP 302"),
        (Script(raw=[b"<html>"]), "gave an unreadable reply"),
        (Script(raw=[b'{"score": 1}']), "gave an unreadable reply (pass: Field required)"),
        (Script(raw=[b'{"pass": "no"}']), "gave an unreadable reply"),
        (Script(raw=[b" " * 200_000]), "sent more than 100,000 bytes"),
        (Script(raw=[b"{"], cut=True), "could not be reached"),
        (Script(raw=[b"{}"], delay=2), "did not answer within"),
    ],
)
def test_a_gate_that_is_down_leaves_the_verdict_pending(
    model_server, quality_gate, monkeypatch, reply, says
):
    if reply.delay:
        monkeypatch.setattr(endpoint, "LIMITS", replace(endpoint.LIMITS, seconds=0.1))
    quality_gate.answer = lambda request: reply
    evaluation = gated(model_server, quality_gate, 1)

    assert set(Grade.objects.values_list("accepted", flat=True)) == {None}
    assert verdict_of(evaluation).decision == "pending"
    assert f"The quality gate {says}" in gate(evaluation, "failures")["detail"]


def test_it_backs_off_and_recovers_under_a_new_token(model_server, quality_gate, time_machine):
    quality_gate.answer = lambda request: Script(status=401)
    evaluation = gated(model_server, quality_gate, 20)
    sweep()  # it asks for nothing again
    assert len(quality_gate.requests) == endpoint.BATCH

    save_rules(evaluation.workload, None, endpoint_url=quality_gate.url, endpoint_token="fresh")
    quality_gate.answer = ruling
    time_machine.move_to(Grade.objects.latest("not_before").not_before)
    sweep()

    assert quality_gate.requests[-1].headers["authorization"] == "Bearer fresh"
    assert gate(evaluation, "failures")["status"] == "pass"
