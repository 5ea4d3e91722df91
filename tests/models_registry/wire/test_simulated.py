import json
from collections import Counter

import pytest

from judging.judge.prompting import INSTRUCTIONS, judge_messages, read_opinion
from models_registry.wire.simulated.material import GRADES, questions
from models_registry.wire.simulated.models import reply
from models_registry.wire.types import Outcome, Request, Target


def ask(model, prompt, response_format=None, **settings):
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    request = Request(messages, response_format=response_format)
    return reply(Target("simulated", "", model, **settings), request)


def test_personalities_rank_as_named():
    good = {
        model: sum(each.good in ask(model, each.prompt).text for each in questions())
        for model in ("weak", "steady", "strong")
    }
    assert good["weak"] < good["steady"] < good["strong"]
    failed = Counter(ask("flaky", each.prompt).outcome for each in questions())[Outcome.EMPTY]
    assert 5 < failed < 25


@pytest.mark.parametrize("model", ["strong", "any/other name"])
def test_any_prompt_gets_the_same_marked_answer_each_time(model):
    answer = ask(model, "Ahoy \u2028 {{ there }}")
    assert answer == ask(model, "Ahoy \u2028 {{ there }}")
    assert "made-up" in answer.text
    assert 0 < answer.ttft_ms < answer.total_ms
    assert json.loads(ask(model, "Ahoy", {"type": "json_object"}).text)
    assert ask(model, "Ahoy", max_tokens=2).outcome is Outcome.BUDGET


def test_no_answer_can_be_taken_for_another_grade():
    for each in questions():
        answers = [getattr(each, grade) for grade in GRADES]
        assert sum(one in other for one in answers for other in answers) == len(GRADES)


def test_the_judge_reads_the_real_prompt_and_mostly_prefers_the_better_answer():
    right = 0
    for each in questions():
        for answers, better in [((each.good, each.thin), "A"), ((each.bad, each.thin), "B")]:
            said = ask("judge", judge_messages(INSTRUCTIONS, "", each.prompt, answers)).text
            right += read_opinion(said, answers).winner == better
    assert 0.85 < right / (2 * len(questions())) < 1
