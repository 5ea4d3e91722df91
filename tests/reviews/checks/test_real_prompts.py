import pytest

from judging.evaluations.services import Proposal, start
from reviews.answers import worth_reusing
from reviews.checks.models import Grade
from reviews.models import Pair
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.provider import Script
from tests.support.sampled import contest, gate
from tests.support.worker import settle

pytestmark = pytest.mark.django_db

ABLE = {"vision": True, "tools": True}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
LOOKUP = {"name": "lookup", "arguments": '{"order": 7}'}
SEEING = {"messages": [{"role": "user", "content": [{"type": "text", "text": "What?"}, IMAGE]}]}
AFTER_A_TOOL = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Refund order 7."},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c1", "type": "function", "function": LOOKUP}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": "Paid, 12 EUR."},
]
WHOLE = {
    "messages": [*AFTER_A_TOOL, *SEEING["messages"]],
    "tools": [{"type": "function", "function": {"name": "refund", "parameters": {}}}],
    "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}},
    "checks": [{"type": "tool_call", "name": "refund", "arguments": {"eur": 12}}],
}


def refunding(request):
    if request.model == "judge":
        return '{"points": [1]}'
    return Script(
        tool_calls=[{"name": "refund", "arguments": {"eur": 12 + (request.model == "old")}}]
    )


def test_a_prompt_goes_whole_to_the_arms_the_reviewer_and_the_rubric(model_server):
    model_server.answer = refunding
    rubric = {"criteria": [{"text": "Refunds", "points": 1}], "pass_mark": 1}
    contest(model_server, [WHOLE], rules=rubric, old=ABLE, new=ABLE, repeats=1)

    sent, *_, judged = model_server.requests
    for field in ("messages", "tools", "response_format"):
        assert sent.body[field] == WHOLE[field]
    assert all(text in judged.prompt for text in ("Paid, 12 EUR.", "[image]", '"eur"'))
    grades = dict(Grade.objects.values_list("answer__run__arm__model", "accepted"))
    assert grades == {"new": True, "old": False}
    assert "refund" in next_pair(make.user()).left


def test_the_judge_sees_the_image_and_both_tool_calls(model_server):
    model_server.answer = refunding
    provider = make.provider(model_server.url)
    old, new, judge = (make.arm(model, provider, **ABLE) for model in ("old", "new", "judge"))
    start(Proposal(make.workload(old, [WHOLE], repeats=1), [new], judge), None)
    settle()

    judged = model_server.requests[-1]
    assert IMAGE in judged.messages[-1]["content"]
    assert all(text in judged.prompt for text in ("Paid, 12 EUR.", '"eur": 12', '"eur": 13'))


def test_an_arms_system_prompt_replaces_the_prompts_own(model_server):
    arm = ABLE | {"system_prompt": "Be formal."}
    contest(model_server, [WHOLE], old=arm, new=arm, repeats=1)

    expected = [{"role": "system", "content": "Be formal."}, *WHOLE["messages"][1:]]
    assert model_server.requests[0].messages == expected


def test_an_arm_that_lacks_an_ability_is_not_sent_the_prompt(model_server, api):
    prompts = ["Plain", SEEING, {"messages": AFTER_A_TOOL}, WHOLE]
    evaluation = contest(model_server, prompts, old=ABLE, repeats=1)

    assert [r.prompt for r in model_server.requests if r.model == "new"] == ["Plain"]
    assert Pair.objects.filter(state="left_out").count() == 3
    new = api.get(f"/api/v1/evaluations/{evaluation.pk}/arms/").json()["arms"][1]
    assert (new["failed"], new["modes"]["unsupported"], new["modes"]["error"]) == (0, 3, 0)
    assert gate(evaluation, "failures")["status"] == "fail"
    assert "lacks vision or tools: 75.0% against 0.0%" in gate(evaluation, "failures")["detail"]
    assert worth_reusing(verdict_of(evaluation).contest.run)
