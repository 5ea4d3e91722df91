"""Having a judge arm score answers against a workload's rubric, blind.

Only complete answers in the sample are scored, each in up to three tries. Points are reused while
the criteria, the judge and the chosen metadata stay the same. A judge that fails on 20 answers, and
on as many as it has scored, pauses the evaluation.
"""

from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet

from models_registry import jobs
from models_registry.models import Call, Job
from models_registry.wire.messages import images_of
from models_registry.wire.rulings import ruling_request
from models_registry.wire.types import Outcome, Request
from replay_sets.models import Prompt
from reviews.acceptance.sample import awaiting
from reviews.acceptance.scoring import rubric_prompt
from reviews.blinding import Row, blind_answers, load_answers
from reviews.facts import facts_of, workings_of
from reviews.models import AcceptanceRules, Answer, Evaluation, Grade, save_scores
from reviews.rendering import transcript

PURPOSE = "rubric"
TRIES = 3
FAILURES_TO_PAUSE = 20
SMALL_CONTEXT = "The rubric's judge has too small a context window for the prompt and its answer."


def request_scores(evaluation: Evaluation, rules: AcceptanceRules, run_ids: list[int]) -> None:
    """Take in the judge's replies, ask for the scores that are wanted and park the others."""
    job = evaluation.job
    if _read_replies(rules):
        _pause_if_broken(job, rules)
    wanted = awaiting(evaluation, rules, run_ids)
    asked = dict(wanted.exclude(call=None).values_list("call", "call__job"))
    jobs.park(jobs.open_calls(job).filter(purpose=PURPOSE).exclude(pk__in=asked))
    if job.status not in jobs.SENDING:
        return
    if elsewhere := [call for call, owner in asked.items() if owner != job.pk]:
        jobs.adopt(job, elsewhere)
    if unasked := list(wanted.filter(call=None, failed_tries__lt=TRIES).order_by("answer")):
        _reuse_scores(rules, unasked)
        _ask(evaluation, rules, [grade for grade in unasked if grade.awaiting])
        save_scores(unasked)


def _ask(evaluation: Evaluation, rules: AcceptanceRules, grades: list[Grade]) -> None:
    assert rules.judge is not None
    # After the sample's answers, which reviewers are waiting for.
    priorities = [evaluation.order.samples[-1][1]] * len(grades)
    calls = jobs.enqueue(evaluation.job, rules.judge, PURPOSE, priorities)
    for grade, call_id in zip(grades, calls, strict=True):
        grade.call_id = call_id


def _reuse_scores(rules: AcceptanceRules, grades: Iterable[Grade]) -> None:
    """A new check or pass mark is no reason to pay for the same points again."""
    by_answer = {grade.answer_id: grade for grade in grades}
    same_rubric = rules.with_same_rubric(rules.shown_metadata)
    known = Grade.objects.filter(rules__in=same_rubric, answer__in=by_answer, score__isnull=False)
    for answer_id, score, reason in known.values_list("answer", "score", "remark"):
        by_answer[answer_id].record_score(score, rules.passes(score), reason)


def _read_replies(rules: AcceptanceRules) -> bool:
    """Returns whether any gave no score."""
    replied: QuerySet[Grade] = rules.grades.filter(awaiting=True, call__outcome__gt="")
    grades = list(replied.select_related("call", "answer__prompt"))
    replies = [grade.call_id for grade in grades if grade.call_id]
    for grade in grades:
        assert grade.call is not None
        score, remark = read_reply(rules, grade.call, grade.answer)
        if score is None:
            grade.record_failure(remark)
        else:
            grade.record_score(score, rules.passes(score), remark)
    # Once its grade lets go of a reply, a purge could no longer find it.
    kept = {grade.call_id for grade in grades}
    Call.objects.filter(pk__in=[pk for pk in replies if pk not in kept]).update(text="")
    save_scores(grades)
    return any(grade.awaiting for grade in grades)


def read_reply(rules: AcceptanceRules, call: Call, answer: Answer) -> tuple[float | None, str]:
    """The points and the judge's reason, or else None and why there are none."""
    if call.outcome == Outcome.CONTEXT_OVERFLOW:
        return None, SMALL_CONTEXT
    if call.outcome != Outcome.OK:
        return None, f"The rubric's judge gave no reply ({call.detail[:200] or call.outcome})."
    facts = facts_of(answer.prompt, rules.shown_metadata)
    shown = [answer.text, *facts.metadata.values(), *workings_of([answer])[0].texts()]
    read = rubric_prompt.read_score(call.text, rules.criteria, *shown)
    return read or (None, "The rubric's judge gave no readable score.")


def _pause_if_broken(job: Job, rules: AcceptanceRules) -> None:
    counts = rules.grades.aggregate(
        failed=Count("pk", filter=Q(awaiting=True, failed_tries__gt=0)),
        overflowed=Count("pk", filter=Q(awaiting=True, remark=SMALL_CONTEXT)),
        scored=Count("score"),
    )
    if counts["failed"] >= max(FAILURES_TO_PAUSE, counts["scored"]):
        too_small = 2 * counts["overflowed"] >= counts["failed"]
        fault = "has too small a context window" if too_small else "gave no readable score"
        jobs.pause(
            job,
            f"The rubric's judge, {rules.judge}, {fault} for {counts['failed']:,}"
            " answers. Resume to ask again, or choose another judge and start a new evaluation.",
        )


@jobs.builds(PURPOSE, replies="the rubric's scores")
def rubric_requests(call_ids: list[int]) -> dict[int, Request]:
    grades = Grade.objects.filter(call__in=call_ids, answer__prompt__purged=False).select_related(
        "rules__judge", "answer__prompt"
    )
    answers = load_answers(grade.answer_id for grade in grades)
    requests = {}
    for grade in grades:
        assert grade.call_id
        answer = answers[grade.answer_id]
        requests[grade.call_id] = score_request(grade.rules, grade.answer.prompt, answer)
    return requests


def score_request(rules: AcceptanceRules, prompt: Prompt, answer: Row | str) -> Request:
    """`answer` is as `load_answers` gives it, or else a text that no arm wrote."""
    assert rules.judge
    if isinstance(answer, str):
        facts, own = facts_of(prompt, rules.shown_metadata), {"answer": answer}
    else:
        blinded = blind_answers(prompt, [answer], rules.shown_metadata)
        facts, own = blinded.facts, {"answer": blinded.texts[0], **blinded.workings[0].parts()}
    material = {
        "conversation": transcript(prompt),
        **facts.parts(),
        "reference": prompt.reference,
        **own,
    }
    images = [image for turn in prompt.messages if rules.judge.vision for image in images_of(turn)]
    return ruling_request(
        rubric_prompt.Marks, rubric_prompt.messages(rules.criteria, material, images)
    )
