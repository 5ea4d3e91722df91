"""Evaluations of Python functions, with the test as the process that serves them."""

import json
import uuid
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from models_registry import spend, waiting
from models_registry.engine import leases
from models_registry.models import Call, Driver, Provider
from replay_sets.purging import erase_calls
from reviews.models import Answer, Evaluation
from tests.support import make
from tests.support.contests import json_lines, verdict_of
from tests.support.functions import Process, better
from tests.support.worker import settle


class Team:
    def __init__(self, arena, api):
        self.api, self.workload = api, arena.workload(prompts=6)
        self.arm = api.post("/api/v1/arms/resolve/", {"spec": "app.py:answer"}).json()["id"]

    def start(self, code="first"):
        body = {"workload": self.workload.pk, "challengers": [self.arm]}
        body |= {"code": {self.arm: code}} if code else {}
        started = self.api.post("/api/v1/evaluations/", body)
        settle()
        return Evaluation.objects.get(pk=started.json()["id"])

    def process(self, code="first", **options):
        return Process(self.api, {self.arm: code}, **options)

    def answers(self, evaluation):
        rows = json_lines(self.api.get(f"/api/v1/evaluations/{evaluation.pk}/answers/"))
        return [row for row in rows if row["arm"] == self.arm]


@pytest.fixture
def team(arena, api):
    return Team(arena, api)


def troubles(evaluation):
    return [wait.what for wait in waiting.waiting_on(evaluation.job) if wait.is_trouble]


def test_it_waits_for_a_process_and_carries_on_after_one_that_died(team, arena, pages):
    evaluation = team.start()
    (waits,) = troubles(evaluation)
    assert waits.endswith("no process is serving. Run: unseat serve app.py:answer")
    assert waits in pages.get(evaluation.get_absolute_url()).text
    assert not leases.sendable().filter(arm=team.arm).exists() and arena.calls("old") == 1

    dying = team.process()
    (first,) = dying.turn()
    assert first["input"].keys() == {"id", "prompt", "messages", "metadata", "repeat", "model"}
    assert len(dying.turn([first])) == 5 and troubles(evaluation) == []
    Driver.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert troubles(evaluation) == [waits]

    leases.free_expired()
    assert team.process().serve() == 5
    rows = team.answers(evaluation)
    assert [(r["outcome"], r["first_attempt_failed"], r["total_ms"]) for r in rows] == [
        ("ok", False, 7.5)
    ] * 6


def test_a_lapsed_lease_or_a_lost_response_neither_loses_nor_repeats_a_call(team):
    evaluation, process = team.start(), team.process(answer=lambda call: better(call, cost_usd=1))
    first = process.turn()
    lost = process.turn(first)
    again = process.turn(first)  # as after a response that never arrived
    assert [call["input"] for call in again] == [call["input"] for call in lost]
    Driver.objects.all().delete()
    assert process.turn(running=again) == [] == team.process().turn()
    process.turn(again)
    assert len(team.answers(evaluation)) == 6 == spend.spent(evaluation.job).usd


def test_a_last_turn_frees_the_calls_at_once(team):
    evaluation, process = team.start(), team.process()
    assert process.turn(running=process.turn(process.turn()), is_last=True) == []
    assert troubles(evaluation) and len(team.process().turn()) == 5


@pytest.mark.parametrize("pinned_at_start", [True, False])
def test_edited_code_never_answers_in_an_earlier_evaluation(team, pinned_at_start):
    evaluation = team.start("first" if pinned_at_start else None)
    if not pinned_at_start:
        first = team.process()
        first.turn(first.turn(), is_last=True)
        evaluation.job.refresh_from_db()
    edited = team.process("second")
    assert edited.serve() == 0 and "as it was before an edit" in edited.notes[0]
    assert "has been edited since" in troubles(evaluation)[0]
    assert team.start("second") != evaluation and edited.serve() == 6


@pytest.mark.parametrize(
    ("version", "code", "calls"), [("1", "first", 1), ("1", "second", 6), ("", "first", 6)]
)
def test_answers_are_reused_only_under_the_same_version_and_code(team, version, code, calls):
    def answer(call):
        return better(call, version=version)

    team.start()
    team.process(answer=answer).serve()
    evaluation = team.start(code)
    assert team.process(code, answer=answer).serve() == calls
    assert len(team.answers(evaluation)) == 6


@pytest.mark.parametrize(
    ("name", "code", "pinned_at_start", "is_stale"),
    [
        ("app.py:answer", "second", True, True),
        ("app.py:answer", "second", False, True),
        ("app.py:answer", "first", True, False),
        ("closure", "second", True, False),
    ],
)
def test_a_verdict_is_withdrawn_once_its_function_is_seen_to_be_edited(
    team, name, code, pinned_at_start, is_stale
):
    Provider.objects.filter(arms=team.arm).update(base_url=name)
    earlier = team.start()
    team.process().serve()
    later = team.start(code if pinned_at_start else None)
    team.process(code).turn()
    shown = team.api.get(f"/api/v1/verdicts/{verdict_of(earlier).pk}/").json()
    assert (shown["decision"] == "stale") == is_stale
    assert (f"was edited before evaluation {later.pk}" in shown["summary"]) == is_stale
    assert verdict_of(later).decision == "pending"


@pytest.mark.slow
@pytest.mark.parametrize(("version", "left_for_the_first"), [("1", 0), ("", 5)])
def test_a_process_for_one_evaluation_serves_another_only_for_shared_answers(
    team, version, left_for_the_first
):
    def answer(call):
        return better(call, version=version)

    abandoned, process = team.start(), team.process(answer=answer)
    process.turn(process.turn(), is_last=True)
    settle()
    evaluation = team.start()
    own = team.process(answer=answer, evaluation=evaluation.pk)
    own.turn(own.turn(), is_last=True)
    settle()
    assert "unseat serve" in troubles(evaluation)[0]
    own.serve()
    assert len(team.answers(evaluation)) == 6
    assert abandoned.job.calls.filter(arm=team.arm, outcome="").count() == left_for_the_first


def test_an_exception_is_that_answers_error_and_only_admins_see_its_traceback(
    team, pages, pages_as, api_as
):
    def answer(call):
        raised = {"error": "KeyError: 'plan'", "traceback": 'File "app.py", in <secret>\0'}
        return raised if call["input"]["prompt"] == failing else better(call)

    evaluation, process = team.start(), team.process(answer=answer)
    failing = None
    rest = process.turn(process.turn())
    failing = rest[0]["input"]["prompt"]
    assert process.serve(rest) == 5
    (failed,) = [row for row in team.answers(evaluation) if row["outcome"] != "ok"]
    assert (failed["outcome"], failed["detail"]) == ("error", "KeyError: 'plan'")
    assert "<secret>" in failed["traceback"]

    verdict, reader = verdict_of(evaluation), make.user("reader")
    pair = verdict.contest.pairs.get(challenger__outcome="error")
    page = f"{verdict.get_absolute_url()}pairs/{pair.position}/"
    assert "&lt;secret&gt;" in pages.get(page).text
    assert pages_as(reader).get(page).status_code == 403
    assert "secret" not in api_as(reader).get(f"/api/v1/verdicts/{verdict.pk}/").text
    erase_calls(Call.objects.all())
    assert not Call.objects.exclude(traceback="").exists()


def test_an_unreadable_result_fails_alone(team):
    causes = {
        '{"answer": null}': "It is null, not text",
        '{"answer": {"reply": "a"}}': "It has no `text`, only `reply`",
        '{"answer": "a", "total_ms": NaN}': "`total_ms`",
        "[" * 10_000: "nested too deeply",
    }
    team.start()
    process, results = team.process(), iter(causes)
    calls = process.turn(process.turn())
    process.answer = lambda call: next(results, None) or better(call)
    process.serve(calls)
    details = Answer.objects.filter(outcome="error").values_list("detail", flat=True)
    assert len(details) == 4 and all(cause in " ".join(details) for cause in causes.values())


def test_a_ticket_holds_only_for_its_process_and_only_functions_are_served(team, arena, api):
    team.start()
    (call,) = team.process().turn()
    body = {"process": str(uuid.uuid4()), "functions": []}
    replies = {call["ticket"]: json.dumps({"answer": "Forged"})}
    assert api.post("/api/v1/function-calls/", body | {"replies": replies}).status_code == 400
    model = {"arm": arena.arm("old").pk, "code": "first"}
    refusal = api.post("/api/v1/function-calls/", body | {"functions": [model]})
    assert "is no function" in refusal.json()["functions"]


def test_a_turn_costs_the_same_however_many_calls_it_has(team, django_assert_max_num_queries):
    team.start()
    process = team.process()
    calls = process.turn(process.turn())
    with django_assert_max_num_queries(22):
        process.turn(calls)


def test_its_limits_can_be_set_and_its_pages_open(team, api, pages):
    arm = api.post("/api/v1/arms/resolve/", {"spec": "app.py:answer", "max_concurrency": 2}).json()
    team.start()
    process = team.process()
    assert arm["id"] == team.arm and len(process.turn(process.turn())) == 2
    refusal = api.post("/api/v1/arms/resolve/", {"spec": "app.py:answer", "answer_path": "a"})
    assert refusal.json() == {"answer_path": ["This goes only with an address."]}
    assert "runs in your own process" in pages.get("/providers/").text
    assert "<dt>Function</dt>" in pages.get(f"/arms/{team.arm}/").text
    assert "optional label" in pages.post("/arms/models/", {"provider": arm["provider"]}).text


def test_a_function_that_never_gives_an_answer_is_said_to_fail(team):
    evaluation, process = team.start(), team.process(answer=lambda call: {"answer": None})
    for turn in range(10):
        with time_machine.travel(timezone.now() + timedelta(seconds=5 * turn)):
            process.serve()
    evaluation.job.refresh_from_db()
    assert evaluation.job.reason.startswith("app.py:answer failed 8 times in a row. The answer")
