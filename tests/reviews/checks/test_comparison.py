import json
from itertools import count

import pytest

from reviews.models import Prompt
from tests.support.provider import Script
from tests.support.sampled import contest

pytestmark = pytest.mark.django_db


@pytest.fixture
def evaluation(model_server):
    """`new` scores higher but runs out of budget on one prompt; `old` is erratic on another."""
    turn = count()

    def answer(request):
        if request.model == "judge":
            points = int(request.prompt.partition("worth ")[2][:2])
            return json.dumps({"reason": "<b>Why</b>", "points": [points]})
        if request.model == "new":
            return Script("worth 36", finish_reason="length" if "0" in request.prompt else None)
        return f"worth {(13, 29, 21)[next(turn)] if '2' in request.prompt else 21}"

    model_server.answer = answer
    rubric = {"criteria": [{"text": "Is good", "points": 36}], "pass_mark": 20}
    return contest(model_server, 4, rules=rubric)


def test_failures_rank_before_scores_and_never_lower_them(api, evaluation):
    table = api.get(f"/api/v1/evaluations/{evaluation.pk}/arms/").json()
    old, new = table["arms"]

    assert table["replay_set_sha256"] == evaluation.replay_set.sha256
    assert (old["model_versions"], old["failed"], old["erratic_prompts"]) == (["old"], 0, 1)
    assert old["score"] == {"mean": 21, "lowest": 19, "highest": 23, "answers": 12}
    assert (new["failed"], new["modes"]["budget"], new["accepted"]) == (0.25, 3, 0.75)
    assert new["score"]["mean"] == 36


def test_the_erratic_prompt_comes_first_with_every_repeat(api, evaluation):
    first = api.get(f"/api/v1/evaluations/{evaluation.pk}/arms/prompts/").json()["results"][0]

    assert first["prompt"] == "2"
    assert sorted(each["score"] for each in first["arms"][0]["repeats"]) == [13, 21, 29]


def test_the_pages_show_the_same(pages, evaluation, django_assert_max_num_queries):
    base = f"/evaluations/{evaluation.pk}/arms/"
    with django_assert_max_num_queries(9):
        table = pages.get(base).text
    with django_assert_max_num_queries(6):
        prompts = pages.get(f"{base}prompts/?arm=nobody&page=x").text
    one = pages.get(f"{base}prompts/{Prompt.objects.get(key='2').pk}/").text

    assert all(text in table for text in ("19.00 to 23.00", "Out of budget", "Date"))
    assert prompts.index("Question 2") < prompts.index("Question 0")
    assert "13 fail" in one and "29 pass" in one and "&lt;b&gt;Why" in one
