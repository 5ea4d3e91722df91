"""Moving a run on: each prompt goes from call to call until it has a mark.

A failed call never makes an item wrong. A run has no score if its judge fails on over half of the
replies sent to it, or on over a fifth where the poorest were marked without it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from benchmark_hub import runs, tool_loop
from benchmark_hub.kinds.base import Grade, Mark, Question
from benchmark_hub.models import BenchmarkResult, BenchmarkRun, BenchmarkStep
from benchmark_hub.plans import JUDGE_TRIES
from benchmark_hub.samples import question_of
from common import errands
from judging.judge.health import MOST_UNUSABLE
from models_registry import jobs
from models_registry.models import Arm, Job
from models_registry.models.calls import StoredReply
from models_registry.wire.rulings import read_ruling, ruling_request
from models_registry.wire.text import storable
from models_registry.wire.types import Message, Outcome, Request
from replay_sets.models import Prompt
from reviews import answers
from reviews.arm_requests import request_for
from reviews.models import Answer

JUDGE = "benchmark-judge"
BATCH = 200
JUDGE_FAULTS: dict[str, str] = {
    Outcome.CONTEXT_OVERFLOW: "The judge has too small a context window.",
    Outcome.BUDGET: "The judge was cut off by its max_tokens.",
    Outcome.ERROR: "The call to the judge failed.",
}


@jobs.builds(JUDGE, replies="the judge's rulings")
def judge_requests(call_ids: list[int]) -> dict[int, Request]:
    steps = BenchmarkStep.objects.filter(call__in=call_ids)
    requests = {}
    for step in steps.select_related("call__arm", "result__run__sample__benchmark"):
        form = step.result.run.definition.ruling
        assert form
        messages = request_for(Prompt(messages=step.messages), step.call.arm.system_prompt).messages
        requests[step.call_id] = ruling_request(form, messages)
    return requests


@jobs.advances(runs.JOB)
def advance(job: Job) -> None:
    if job.status != Job.Status.RUNNING:
        return
    run = runs.stored().get(job=job)
    waiting = run.results.filter(mark="").order_by("pk")
    _ask(run, dict.fromkeys(waiting.filter(call=None), 0))
    replied = waiting.filter(call__outcome__gt="").select_related("call__answer", "prompt")
    ids = list(replied.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        _mark_replies(
            run, list(replied.filter(pk__in=ids[start : start + BATCH]).prefetch_related("steps"))
        )
    if not waiting.exists():
        _finish(run)


@transaction.atomic
def _ask(run: BenchmarkRun, repeats: dict[BenchmarkResult, int]) -> None:
    if not repeats:
        return
    slots = {(result.prompt_id, repeat): 0 for result, repeat in repeats.items()}
    queued = Answer.objects.filter(pk__in=answers.ask(run.job, run.run, slots).values())
    call = queued.filter(prompt=OuterRef("prompt")).values("call")
    run.results.filter(pk__in=[result.pk for result in repeats]).update(call=Subquery(call))


def _mark_replies(run: BenchmarkRun, results: list[BenchmarkResult]) -> None:
    using_tools = [r for r in results if run.definition.tools and tool_loop.wants_tools(r)]
    earlier: dict[int, list[StoredReply]] = defaultdict(list)
    stored = run.run.answers.filter(prompt__in=[result.prompt_id for result in results])
    for answer in stored.order_by("repeat"):
        earlier[answer.prompt_id].append(answer)

    again: dict[BenchmarkResult, int] = {}
    to_judge = {}
    grade: Grade | None
    for result in (marked := [result for result in results if result not in using_tools]):
        reply, attempts = result.reply, earlier[result.prompt_id]
        if result.call and result.call.purpose == JUDGE:
            grade, for_judge = _apply_ruling(run, result, reply, attempts[-1])
        else:
            grade, for_judge = _grade_answer(
                run, question_of(result.prompt), [*attempts[:-1], reply]
            )
        if grade is None:
            again[result] = len(attempts)
            continue
        result.given, result.points, result.detail = (
            storable(grade.given),
            grade.points,
            grade.detail,
        )
        if for_judge:
            to_judge[result] = for_judge
        else:
            result.mark = grade.mark
    with transaction.atomic():
        _save(marked, "mark", "given", "points", "detail")
        _ask(run, again)
        if run.judge:
            _follow_up(run, run.judge, JUDGE, to_judge)
    if using_tools:
        take_tool_turns.start(run.pk, result_ids=[result.pk for result in using_tools])


@errands.Errand
def take_tool_turns(run_id: int, result_ids: list[int]) -> None:
    """Run the tools that these results' replies ask for, and queue their next turns."""
    if not (run := runs.stored().filter(pk=run_id, job__status=Job.Status.RUNNING).first()):
        return
    replied = run.results.filter(pk__in=result_ids, mark="", call__outcome__gt="").order_by("pk")
    results = replied.select_related("call__answer", "prompt").prefetch_related("steps")
    turns = tool_loop.use_tools(run, list(filter(tool_loop.wants_tools, results)))
    with transaction.atomic():
        jobs.wait_for_advance(run.job_id)
        unchanged = set(replied.values_list("call", flat=True))
        _follow_up(
            run,
            run.arm,
            tool_loop.TURN,
            {result: turn for result, turn in turns.items() if result.call_id in unchanged},
        )


def _grade_answer(
    run: BenchmarkRun, question: Question, attempts: list[StoredReply]
) -> tuple[Grade | None, list[Message]]:
    """The grade, unless another attempt is due, and what to send the judge, if anything."""
    grade = run.definition.settle(
        [_grade(run, question, reply) for reply in attempts], run.attempts
    )
    if grade and attempts[-1].outcome == Outcome.OK:
        text = run.definition.ask_judge(question, attempts[-1].text, grade)
        return grade, [{"role": "user", "content": text}] if text else []
    return grade, []


def _grade(run: BenchmarkRun, question: Question, reply: StoredReply) -> Grade:
    if reply.outcome == Outcome.OK:
        return run.definition.grade(question, reply.text)
    # As in an evaluation, giving no answer is the model's doing and being cut short is not.
    cut_short = reply.outcome in (Outcome.BUDGET, Outcome.ERROR)
    return Grade(Mark.FAILED if cut_short else Mark.UNREADABLE, detail={"outcome": reply.outcome})


def _apply_ruling(
    run: BenchmarkRun, result: BenchmarkResult, reply: StoredReply, answer: StoredReply
) -> tuple[Grade, list[Message]]:
    assert run.definition.ruling
    grade = _grade(run, question_of(result.prompt), answer)
    if reply.outcome == Outcome.OK and (
        ruling := read_ruling(run.definition.ruling, reply.text, [answer.text])
    ):
        return run.definition.judged(grade, ruling), []
    tries = list(result.steps.all())
    retry = len(tries) < JUDGE_TRIES and reply.outcome in (Outcome.OK, Outcome.EMPTY)
    why = JUDGE_FAULTS.get(reply.outcome, "The judge gave no readable ruling.")
    unjudged = replace(grade, mark=Mark.UNJUDGED, points=0, detail={**grade.detail, "why": why})
    return unjudged, tries[0].messages if retry else []


@transaction.atomic
def _follow_up(
    run: BenchmarkRun, arm: Arm, purpose: str, messages: dict[BenchmarkResult, list[Message]]
) -> None:
    calls = jobs.enqueue(run.job, arm, purpose, [0] * len(messages))
    for result, call_id in zip(messages, calls, strict=True):
        result.call_id = call_id
    BenchmarkStep.objects.bulk_create(
        BenchmarkStep(result=result, call_id=call_id, messages=sent)
        for (result, sent), call_id in zip(messages.items(), calls, strict=True)
    )
    _save(messages, "call")


def _save(results: Iterable[BenchmarkResult], *fields: str) -> None:
    """As an upsert, which Django builds several times faster than a `bulk_update`."""
    BenchmarkResult.objects.bulk_create(
        results, update_conflicts=True, update_fields=fields, unique_fields=["id"]
    )


@transaction.atomic
def _finish(run: BenchmarkRun) -> None:
    jobs.finish(run.job)
    if run.job.status != Job.Status.FINISHED:
        return
    results = list(run.results.select_related("prompt").order_by("pk"))
    graded = [(question_of(result.prompt), result.grade) for result in results]
    run.marks = dict(Counter(result.mark for result in results))
    if broken := _broken_judge(run, results):
        run.no_score = broken
    elif score := run.definition.score(graded):
        run.score, run.lower, run.upper, run.n = score.value, score.lower, score.upper, score.n
        run.figures = run.definition.figures(graded)
        run.categories = {
            name: asdict(part) for name, part in run.definition.by_category(graded).items()
        }
    elif run.unscored:
        run.no_score = "Too few calls gave an answer or a ruling that could be scored."
    else:
        run.no_score = results[0].detail["why"]
    replies = run.job.calls.exclude(purpose=JUDGE).exclude(model_version="")
    run.model_version = ", ".join(
        sorted(replies.values_list("model_version", flat=True).distinct())
    )
    run.finished_at = timezone.now()
    run.save()


def _broken_judge(run: BenchmarkRun, results: list[BenchmarkResult]) -> str:
    """Why the judge's failures leave no score to trust, if they do.

    Replies with no answer or no reasoning never go to the judge. They are the poorest, so leaving
    out only those that it failed on would drag the score down.
    """
    causes = Counter(r.detail.get("why", "") for r in results if r.mark == Mark.UNJUDGED)
    if not causes:
        return ""
    asked = run.results.filter(call__purpose=JUDGE).count()
    replied = sum(result.mark not in (Mark.FAILED, Mark.SKIPPED) for result in results)
    if causes.total() <= (MOST_UNUSABLE if replied > asked else 0.5) * asked:
        return ""
    return (
        f"{run.judge} gave no ruling on {causes.total():,} of the {asked:,} replies sent to it."
        f" {causes.most_common(1)[0][0]}"
    )
