"""A cap that is smaller than one whole completion budget."""

import random
import re

import pytest

from judging.models import Verdict
from models_registry.models import Call, Price
from models_registry.prices import add_price
from models_registry.spend import spent
from reviews.models import Answer
from tests.models_registry.engine.plain_jobs import outcomes
from tests.support import make
from tests.support.provider import Script
from tests.support.worker import settle


def writing(tokens, request):
    """What a model gives that has so many tokens to write."""
    written = min(tokens, request.body["max_tokens"])
    usage = {"prompt_tokens": 10, "completion_tokens": written}
    return Script("Words", usage=usage, finish_reason="length" if written < tokens else "stop")


@pytest.fixture
def capped(queue, model_server):
    """A job in which a whole budget could cost $0.33."""
    arm = make.arm(at=make.provider(model_server.url))
    Price.objects.create(arm=arm, input=2, output=10)
    return lambda cap, count: queue(count=count, cap=cap, arm=arm)[0]


def test_a_small_cap_is_nearly_all_used(capped, model_server):
    model_server.answer = lambda request: writing(500, request)
    job = capped(0.25, count=60)
    settle()
    job.refresh_from_db()
    assert (outcomes().count("ok"), spent(job).usd) == (46, pytest.approx(0.23092))
    assert job.reason == (
        "It has spent $0.23 of its $0.25 spend cap. To go on, raise the cap to at least $0.26."
        " About $0.34 would cover the 14 calls now waiting."
    )


@pytest.mark.parametrize("seed", range(3))
def test_long_answers_never_pass_the_cap_or_end_cut_short(capped, model_server, seed):
    draw = random.Random(seed)
    lengths = [draw.choice([100, 100, 100, 900, 5000, 20_000]) for _ in range(20)]
    model_server.answer = lambda request: writing(lengths[int(request.prompt[5:])], request)
    job = capped(draw.uniform(0.05, 0.4), count=20)
    settle()
    assert 0 < spent(job).usd <= job.spend_cap_usd
    assert set(outcomes()) <= {"ok", ""}


def test_a_server_that_finds_a_lowered_budget_too_small_is_not_blamed(capped, model_server):
    refusal = Script(status=400, error="max_tokens must be greater than thinking.budget_tokens")
    model_server.answer = lambda r: writing(50, r) if r.body["max_tokens"] > 10_000 else refusal
    capped(0.25, count=3)
    settle()
    assert set(Call.objects.values_list("outcome", "first_attempt_failed")) == {("ok", False)}


def test_an_answer_that_the_cap_cut_is_asked_for_again_and_counts_for_nothing(arena, api):
    for model in ("old", "new"):
        add_price(arena.arm(model), actor=None, input=2, output=10)
    is_long = lambda request: (request.model, request.prompt) == ("new", "Question 1")  # noqa: E731
    arena.server.answer = lambda request: writing(30_000 if is_long(request) else 50, request)
    evaluation = arena.start(prompts=4, repeats=1, spend_cap_usd=0.25)
    url = f"/api/v1/evaluations/{evaluation.pk}/"
    assert Call.objects.filter(outcome="", cut_at__isnull=False).count() == 1
    assert set(Answer.objects.values_list("outcome", flat=True)) == {"ok", ""}

    least = float(re.search(r"at least \$(\d+\.\d\d)", api.get(url).json()["reason"])[1])
    for change in ({}, {"spend_cap_usd": least - 0.011}):
        refused = api.post(f"{url}resume/", change).json()["spend_cap_usd"][0]
        assert refused.startswith("It would only pause again.")
        assert f"at least ${least:.2f}" in refused
    assert api.get(url).json()["policy"]["spend_cap_usd"] == 0.25
    assert api.post(f"{url}resume/", {"spend_cap_usd": least}).status_code == 200
    settle()
    answers = Answer.objects.values_list("outcome", "output_tokens", "first_attempt_failed")
    assert set(answers) == {("ok", 50, False), ("ok", 30_000, False)}
    assert api.get(url).json()["spent_usd"] <= least
    assert Verdict.objects.get().gate("failures").status != "fail"
