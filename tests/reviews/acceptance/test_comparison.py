import json
from itertools import count

import pytest

from replay_sets.models import Prompt
from reviews.acceptance.comparison.repeats import Repeat, swing
from tests.support.provider import Script
from tests.support.sampled import contest
from tests.support.worker import settle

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


RUBRIC = {"criteria": [{"text": "Is good", "points": 10}], "pass_mark": 5}


def test_an_answer_that_fails_a_check_scores_nothing_whatever_its_points(model_server, api):
    replies = iter(["Fine", "Fine", "Rude"])
    model_server.answer = lambda request: (
        next(replies) if request.model == "new" else '{"points": [9]}'
    )
    rules = RUBRIC | {"checks": [{"type": "omits", "value": "Rude"}]}
    evaluation = contest(model_server, 1, rules=rules)

    old, new = api.get(f"/api/v1/evaluations/{evaluation.pk}/arms/").json()["arms"]
    assert (old["score"]["lowest"], old["erratic_prompts"]) == (9, 0)
    assert new["score"] == {"mean": 6, "lowest": 0, "highest": 9, "answers": 3}
    assert new["erratic_prompts"] == 1


def test_an_early_veto_leaves_a_reason_and_a_way_to_get_the_scores(model_server, api, pages):
    def answer(request):
        if request.model == "judge":
            return '{"points": [9]}'
        is_first_prompt = request.prompt == model_server.requests[0].prompt
        return request.model if request.model == "old" or is_first_prompt else ""

    def judge_calls():
        return sum(request.model == "judge" for request in model_server.requests)

    model_server.answer = answer
    evaluation = contest(model_server, 10, rules=RUBRIC, repeats=1)
    base = f"/api/v1/evaluations/{evaluation.pk}"
    page = pages.get(f"/evaluations/{evaluation.pk}/arms/").text
    assert "Not scored: the failures gate vetoed it" in page and "takes 11 calls" in page
    assert (api.get(f"{base}/missing-scores/").json(), judge_calls()) == ({"calls": 11}, 0)

    assert api.post(f"{base}/missing-scores/").json() == {"calls": 11}
    settle()

    arms = api.get(f"{base}/arms/").json()["arms"]
    assert [(arm["score"]["answers"], arm["scoring_stopped"]) for arm in arms] == [
        (10, ""),
        (1, ""),
    ]
    assert (api.post(f"{base}/missing-scores/").json(), judge_calls()) == ({"calls": 0}, 11)
    assert api.get(f"{base}/").json()["status"] == "finished"


def test_a_prompt_drawn_twice_swings_as_far_as_its_more_erratic_draw():
    repeats = [
        Repeat(1, 7, "", number, "ok", True, True, score, "", "", repeats_per_draw=2)
        for number, score in enumerate([1, 2, 6, 9])
    ]
    assert [repeat.draw for repeat in repeats] == [(7, 0), (7, 0), (7, 1), (7, 1)]
    assert swing(repeats, scale=10) == 0.3
