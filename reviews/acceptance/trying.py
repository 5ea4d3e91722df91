"""Trying acceptance rules on a few answers, before they are saved or used.

With nothing pasted it takes five stored answers, and does not say whose they are. If there are
none, the default model answers five prompts first, and evaluations reuse those answers. Only a
workload's latest trial is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel

from accounts import audit
from accounts.models import User
from common import errands, locks
from common.locks import Lock
from models_registry import jobs, spend, waiting
from models_registry.models import Call, Job
from models_registry.wire.messages import estimate_input
from models_registry.wire.text import BYTES_PER_TOKEN, storable
from models_registry.wire.types import Outcome, Request, Usage
from replay_sets.checks import Output, untried_checks
from replay_sets.items import last_question
from replay_sets.models import Prompt
from replay_sets.purging import erase_calls
from reviews import answers
from reviews.acceptance import grading
from reviews.acceptance import rules as acceptance_rules
from reviews.acceptance.scoring import endpoint, rubric
from reviews.blinding import load_answers
from reviews.models import (
    AcceptanceRules,
    Answer,
    Grade,
    RulesTrial,
    TriedAnswer,
    Workload,
    withheld_prompts,
)

KIND = PURPOSE = "rules trial"
STORED_ANSWERS, MOST_PASTED, LONGEST_PASTED = 5, 10, 100_000
ANSWER_TOKENS, SCORE_TOKENS = 500, 100  # that are expected of a call
Pasted = Sequence[tuple[str, str]]  # prompts with their answers


class RulesTrialPlan(BaseModel):
    answers: int
    new_answers: int
    """Those that the incumbent must first write. Evaluations reuse them."""
    calls: int
    """To models. An endpoint gets one request for each answer."""
    usd: float | None
    """Null if an arm that it calls has no price."""
    spend_cap_usd: float | None


class AnswerResult(BaseModel):
    prompt: str
    """Its last user turn."""
    answer: str
    accepted: bool | None
    """Null until it has a score."""
    refusal: bool
    faults: list[str]
    """The checks that it fails."""
    untried: list[str]
    """The checks that were skipped, because its prompt has no reference answer."""
    score: float | None
    reason: str
    """The scorer's, or why there is no score."""


class RulesTrialResult(BaseModel):
    id: int
    status: str
    reason: str
    """Why it is paused."""
    waiting_on: list[str]
    points: float | None
    """The most that the rubric gives."""
    pass_mark: float | None
    spent_usd: float | None
    answers: list[AnswerResult]


@dataclass(frozen=True)
class Material:
    """Answers that are at hand, or else prompts for the incumbent to answer."""

    tried: list[TriedAnswer]
    unanswered: list[Prompt]


def plan(rules: AcceptanceRules, pasted: Pasted = ()) -> RulesTrialPlan:
    return _plan(rules, _material(rules, pasted))


def _material(rules: AcceptanceRules, pasted: Pasted) -> Material:
    workload = rules.workload
    prompts = workload.replay_set.prompts.filter(purged=False).exclude(pk__in=withheld_prompts())
    if pasted:
        tried = [TriedAnswer(pasted_prompt=prompt, pasted_text=text) for prompt, text in pasted]
    else:
        stored = Answer.objects.filter(
            run__replay_set=workload.replay_set_id, prompt__in=prompts, outcome=Outcome.OK
        )
        earliest = stored.order_by("pk").values_list("prompt", "pk")[: 20 * STORED_ANSWERS]
        firsts = sorted(dict(reversed(list(earliest))).values())[:STORED_ANSWERS]
        chosen = stored.filter(pk__in=firsts).select_related("prompt").order_by("pk")
        tried = [TriedAnswer(answer=answer) for answer in chosen]
    if tried:
        _reuse_scores(rules, tried)
        return Material(tried, [])
    able = workload.incumbent.capabilities
    unanswered = list(prompts.order_by("pk")[:STORED_ANSWERS])
    if able.is_application or not able.can_be_called or not unanswered:
        raise ValidationError({"answers": "The workload has no stored answers yet, so paste one."})
    return Material([], unanswered)


def _reuse_scores(rules: AcceptanceRules, tried: list[TriedAnswer]) -> None:
    """Another check or pass mark is no reason to pay again. An endpoint is always asked afresh."""
    known: dict[tuple[int | None, str, str], tuple[float | None, str]] = {}
    if rules.criteria:
        grades = Grade.objects.filter(
            rules__in=rules.with_same_rubric(rules.shown_metadata),
            answer__in=[each.answer_id for each in tried],
        )
        earlier = TriedAnswer.objects.filter(
            trial__workload=rules.workload_id,
            trial__terms__criteria=rules.criteria,
            trial__terms__judge_id=rules.judge_id,
            trial__terms__shown_metadata=rules.shown_metadata,
        )
        for grade in grades.exclude(score=None):
            known[grade.answer_id, "", ""] = grade.score, grade.remark
        for each in earlier.exclude(score=None):
            known[each.answer_id, each.pasted_prompt, each.pasted_text] = each.score, each.remark
    for each in tried:
        each.awaiting = bool(rules.scorer)
        if found := known.get((each.answer_id, each.pasted_prompt, each.pasted_text)):
            each.score, each.remark = found
            each.passed, each.awaiting = rules.passes(each.score), False


def _plan(rules: AcceptanceRules, material: Material) -> RulesTrialPlan:
    lines = [
        (rules.workload.incumbent, 1, Usage(p.size // BYTES_PER_TOKEN, output_tokens=ANSWER_TOKENS))
        for p in material.unanswered
    ]
    if rules.judge:
        sizes = [estimate_input(_score_request(rules, t)) for t in material.tried if t.awaiting]
        for prompt in material.unanswered:
            sizes.append(estimate_input(rubric.score_request(rules, prompt, "")) + ANSWER_TOKENS)
        lines += [(rules.judge, 1, Usage(sent, output_tokens=SCORE_TOKENS)) for sent in sizes]
    usd, cap = spend.cost_and_cap(lines)
    return RulesTrialPlan(
        answers=len(material.tried) + len(material.unanswered),
        new_answers=len(material.unanswered),
        calls=len(lines),
        usd=usd,
        spend_cap_usd=cap,
    )


@locks.administering()
def start(rules: AcceptanceRules, actor: User, pasted: Pasted = ()) -> RulesTrial:
    """`rules` are unsaved, and stay so. The workload's earlier trial is dropped."""
    workload = rules.workload
    for job_id in RulesTrial.objects.filter(workload=workload).values_list("job", flat=True):
        jobs.wait_for_advance(job_id)
    locks.hold(Lock.LEASING_CALLS)  # since the earlier trial's calls are erased
    material = _material(rules, pasted)
    job = jobs.start(KIND, spend_cap_usd=_plan(rules, material).spend_cap_usd)
    discard(RulesTrial.objects.filter(workload=workload))
    terms = acceptance_rules.terms_of(rules)
    rest = {"endpoint_token": rules.endpoint_token, "shown_metadata": rules.shown_metadata}
    trial = RulesTrial.objects.create(workload=workload, job=job, terms=terms | rest)
    tried = material.tried
    if material.unanswered:
        run = answers.current_run(workload.incumbent, workload.replay_set)
        asked = answers.ask(job, run, {(prompt.pk, 0): 0 for prompt in material.unanswered})
        tried = [TriedAnswer(answer_id=pk) for pk in asked.values()]
    for each in tried:
        each.trial = trial
    TriedAnswer.objects.bulk_create(tried)
    audit.record(actor, "workload.acceptance_tried", workload, **terms)
    return trial


def discard(trials: QuerySet[RulesTrial]) -> None:
    jobs.retire(trials.values_list("job", flat=True))
    erase_calls(Call.objects.filter(tried_answers__trial__in=trials))
    trials.delete()


@jobs.advances(KIND)
@transaction.atomic
def advance(job: Job) -> None:
    if job.status != Job.Status.RUNNING:
        return
    if (trial := RulesTrial.objects.filter(job=job).first()) is None:  # its workload was deleted
        jobs.retire([job.pk])
        return
    rules = trial.rules
    awaited = list(trial.answers.filter(awaiting=True).select_related("answer", "call"))
    for each in awaited:
        if not (outcome := each.reply.outcome):
            jobs.adopt(job, [each.reply.call_id or 0])
        elif outcome != Outcome.OK or not rules.scorer:
            remark = "" if outcome == Outcome.OK else f"The model gave no whole answer ({outcome})."
            _store(each, None, None, remark)
        elif rules.judge is None:
            ask_endpoint.start(trial.pk)
        elif each.call is None:
            (each.call_id,) = jobs.enqueue(job, rules.judge, PURPOSE, [0])
            each.save(update_fields=["call"])
        elif each.call.outcome:
            score, remark = rubric.read_reply(rules, each.call, each.reply)
            _store(each, score, None if score is None else rules.passes(score), remark)
    if not trial.answers.filter(awaiting=True).exists():
        jobs.finish(job)


def _store(tried: TriedAnswer, score: float | None, passed: bool | None, remark: str) -> None:
    its = TriedAnswer.objects.filter(pk=tried.pk)  # gone, if it has been discarded meanwhile
    its.update(score=score, passed=passed, remark=remark, awaiting=False)


@jobs.builds(PURPOSE, repeatable=True, replies="the rubric's scores")
def score_requests(call_ids: list[int]) -> dict[int, Request]:
    tried = TriedAnswer.objects.filter(call__in=call_ids).select_related("trial", "answer")
    return {each.call_id or 0: _score_request(each.trial.rules, each) for each in tried}


def _score_request(rules: AcceptanceRules, tried: TriedAnswer) -> Request:
    pk = tried.answer_id
    answer = load_answers([pk])[pk] if pk else tried.pasted_text
    return rubric.score_request(rules, tried.prompt, answer)


@errands.Errand
def ask_endpoint(trial_id: int) -> None:
    if (trial := RulesTrial.objects.filter(pk=trial_id).first()) is None:
        return
    awaited = trial.answers.filter(awaiting=True).select_related("answer__prompt")
    ready = [each for each in awaited if each.reply.outcome == Outcome.OK]
    rulings = endpoint.ask(trial.rules, [each.reply for each in ready]) if ready else []
    for each, ruling in zip(ready, rulings, strict=True):
        if isinstance(ruling, endpoint.Ruling):
            _store(each, ruling.score, ruling.passed, storable(ruling.reason or "")[:1000])
        else:
            _store(each, None, None, f"The endpoint {ruling}.")
    jobs.nudge(trial.job_id)


def latest(workload: Workload) -> RulesTrial | None:
    return RulesTrial.objects.filter(workload=workload).select_related("job").first()


def result(trial: RulesTrial) -> RulesTrialResult:
    """It does not say whose an answer is, since an admin may yet review it."""
    rules, bill, results = trial.rules, spend.spent(trial.job), []
    for each in trial.answers.select_related("answer__prompt").order_by("pk"):
        prompt, reply = each.prompt, each.reply
        output = Output(reply.text, reply.tool_calls, prompt.reference)
        refusal, faults, accepted, _ = grading.by_checks(
            rules, reply.outcome, output, prompt.checks
        )
        results.append(
            AnswerResult(
                prompt=last_question(prompt.messages),
                answer=reply.text,
                accepted=each.passed if accepted is None or not reply.outcome else accepted,
                refusal=refusal,
                faults=faults.splitlines(),
                untried=untried_checks(rules.checks, output),
                score=each.score,
                reason=each.remark,
            )
        )
    return RulesTrialResult(
        id=trial.pk,
        status=trial.job.status,
        reason=trial.job.reason,
        waiting_on=waiting.in_words(trial.job),
        points=rules.points or None,
        pass_mark=rules.pass_mark,
        spent_usd=None if bill.unpriced else bill.usd,
        answers=results,
    )
