import pytest
from django.urls import reverse

from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from reviews.answers import worth_reusing
from reviews.models import Answer, Grade, Pair
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.provider import Script, but_healthy
from tests.support.sampled import contest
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
    "tool_choice": {"type": "function", "function": {"name": "refund"}},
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
    for field in ("messages", "tools", "tool_choice", "response_format"):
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


def rejecting(words, *models):
    def answer(request):
        if request.model in models and request.prompt != "Plain":
            return Script(status=400, error=words)
        return f"From {request.model}"

    return answer


def rulings():
    return {pair.prompt.key: (pair.state, pair.human_score) for pair in Pair.objects.all()}


@pytest.mark.parametrize(
    ("models", "ruling"),
    [
        ((), ("compared", None)),
        (("old",), ("ruled", 1)),
        (("new",), ("ruled", 0)),
        (("old", "new"), ("left_out", None)),
    ],
)
def test_the_provider_and_not_an_unticked_box_decides_a_pair(model_server, models, ruling):
    model_server.answer = rejecting("Bad request", *models)
    evaluation = contest(model_server, ["Plain", SEEING, {"messages": AFTER_A_TOOL}], repeats=1)

    assert rulings() == {"0": ("compared", None), "1": ruling, "2": ruling}
    assert len({(r.model, str(r.messages)) for r in model_server.requests}) == 6
    assert worth_reusing(evaluation.incumbent_run)


def test_a_rejected_prompt_is_a_failure_of_its_own_kind(model_server, api, pages):
    model_server.answer = rejecting("This model does not support image input", "old")
    evaluation = contest(model_server, ["Plain", SEEING], old=ABLE, repeats=1)

    old = api.get(f"/api/v1/evaluations/{evaluation.pk}/arms/").json()["arms"][1]
    assert (old["failed"], old["modes"]["rejected"], old["modes"]["error"]) == (0.5, 1, 0)
    position = Pair.objects.get(state="ruled").position
    page = pages.get(reverse("verdict_pair", args=[verdict_of(evaluation).pk, position])).text
    assert "can't take the prompt" in page and "The model does not take images." in page


def test_an_arm_that_answers_nothing_loses_if_its_provider_names_the_lack(model_server):
    model_server.answer = but_healthy(rejecting("Images are not supported", "old"))
    evaluation = contest(model_server, [SEEING], repeats=1)

    assert rulings() == {"0": ("ruled", 1)}
    assert not worth_reusing(evaluation.incumbent_run)


def test_rejections_without_a_cause_pause_while_the_arm_answers_nothing(model_server):
    model_server.answer = rejecting("Bad request", "old")
    evaluation = contest(model_server, [SEEING], repeats=1)

    evaluation.job.refresh_from_db()
    assert (evaluation.job.status, rulings()) == ("paused", {"0": ("waiting", None)})


def test_a_run_with_calls_that_were_closed_unsent_is_not_reused(model_server):
    run = contest(model_server, 60, repeats=1).incumbent_run
    unsent = Answer.objects.filter(pk=run.answers.first().pk)

    unsent.update(outcome="error")
    assert worth_reusing(run)
    unsent.update(finish_reason="unsupported")
    assert not worth_reusing(run)
