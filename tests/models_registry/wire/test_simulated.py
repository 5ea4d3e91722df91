import json
from collections import Counter

import pytest

from judging.judge.prompting import INSTRUCTIONS, judge_messages, read_opinion
from models_registry.wire.simulated.material import GRADES, SUBJECTS, question_in, questions
from models_registry.wire.simulated.models import reply
from models_registry.wire.types import Outcome, Request, Target

QUESTIONS = [each for subject in SUBJECTS for each in questions(subject)]


def ask(model, prompt, response_format=None, **settings):
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    request = Request(messages, response_format=response_format)
    return reply(Target("simulated", "", model, **settings), request)


def test_personalities_rank_as_named():
    good = {
        model: sum(each.grade_of(ask(model, each.prompt).text) == "good" for each in QUESTIONS)
        for model in ("weak", "steady", "strong")
    }
    assert good["weak"] < good["steady"] < good["strong"]
    failed = Counter(ask("flaky", each.prompt).outcome for each in QUESTIONS)[Outcome.EMPTY]
    assert 0.2 < failed / len(QUESTIONS) < 0.4


@pytest.mark.parametrize("model", ["strong", "any/other name"])
def test_any_prompt_gets_the_same_marked_answer_each_time(model):
    answer = ask(model, "Ahoy \u2028 {{ there }}")
    assert answer == ask(model, "Ahoy \u2028 {{ there }}")
    assert "made-up" in answer.text
    assert 0 < answer.ttft_ms < answer.total_ms
    assert json.loads(ask(model, "Ahoy", {"type": "json_object"}).text)
    assert ask(model, "Ahoy", max_tokens=2).outcome is Outcome.BUDGET


def test_no_question_or_grade_can_be_taken_for_another():
    for each in QUESTIONS:
        assert question_in("\n".join([each.system, *each.earlier_turns, each.prompt])) is each
        assert tuple(each.grade_of(getattr(each, grade)) for grade in GRADES) == GRADES
        assert len(each.earlier_turns) % 2 == 0


def test_the_judge_reads_the_real_prompt_and_mostly_prefers_the_better_answer():
    right = 0
    for each in QUESTIONS:
        for answers, better in [((each.good, each.thin), "A"), ((each.bad, each.thin), "B")]:
            said = ask("judge", judge_messages(INSTRUCTIONS, "", each.prompt, answers)).text
            right += read_opinion(said, answers).winner == better
    assert 0.85 < right / (2 * len(QUESTIONS)) < 1
