import pytest

from tests.support import make
from tests.support.contests import judge_says, number, shown_answers, verdict_of
from tests.support.worker import settle


@pytest.fixture
def findings_of(api):
    def read(verdict, client=api):
        url = f"/api/v1/verdicts/{verdict.pk}/findings/"
        client.get(url)
        settle()
        found = client.get(url).json()
        assert found["status"] == "ready"
        return found

    return read


@pytest.fixture
def judged(arena):
    """A judge scores all the pairs. The challenger loses where `loses` says, by prompt number."""

    def start(prompts, loses, **policy):
        def challenger(request):
            if loses(number(request.prompt)):
                return f"A worse reply to Question {number(request.prompt)}"
            return f"A better reply to Question {number(request.prompt)}:\n- one\n- two"

        def judge(request):
            if shown := shown_answers(request):
                ranks = [["worse", "plain", "better"].index(text.split()[1]) for text in shown]
                return judge_says("A" if ranks[0] > ranks[1] else "B", "It has more to say.")
            return None

        arena.override(new=challenger, judge=judge)
        policy = {"decided_by": "judge", "stop_early": False, "repeats": 1} | policy
        workload = make.workload(arena.arm("old"), prompts, **policy)
        return verdict_of(arena.start(workload=workload, judge=True))

    return start
