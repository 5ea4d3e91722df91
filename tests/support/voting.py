"""Simulated reviewers, and contests for them that need no model."""

from datetime import timedelta
from itertools import count, islice

import time_machine
from django.utils import timezone

from models_registry.models import Job
from reviews.models import Answer, Assignment, Contest, Evaluation, Pair, Run
from reviews.policy import parse_policy
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import record_vote
from tests.support import make


def vote_all(reviewer, prefer, limit=None, evaluation=None):
    """Vote `prefer(left, right)` until no pair waits, and return the votes."""
    votes = []
    for _ in islice(count(), limit):
        if not (pair := next_pair(reviewer, evaluation and evaluation.pk)):
            break
        votes.append(record_vote(reviewer, pair.lease, prefer(pair.left, pair.right)))
    return votes


def preferring(words):
    """A reviewer who picks the answer that holds these words."""
    return lambda left, right: "left" if words in left else "right" if words in right else "tie"


def minutes_later(minutes):
    return time_machine.travel(timezone.now() + timedelta(minutes=minutes))


def position(pair):
    return Assignment.objects.get(pk=pair.lease).pair.position


def ready_pairs(prompts=20, *, new="new {}", old="old {}", challengers=1, arms=None, **policy):
    """An evaluation whose pairs all wait for review, in the prompts' order. It has no verdict.

    `new` and `old` are the arms' texts: a list, or a pattern for the prompt's number.
    `arms` are the incumbent and then the challengers.
    """
    arms = arms or [make.arm("old"), *(make.arm("new") for _ in range(challengers))]
    workload = make.workload(arms[0], prompts, **policy)
    asked = list(workload.replay_set.prompts.order_by("pk"))
    job = Job.objects.create(kind="evaluation")
    incumbent_run, defended = _answered(arms[0], asked, old)
    evaluation = Evaluation.objects.create(
        workload=workload,
        replay_set=workload.replay_set,
        incumbent_run=incumbent_run,
        policy=parse_policy(workload.policy).model_dump(),
        job=job,
    )
    for arm in arms[1:]:
        run, answers = _answered(arm, asked, new)
        contest = Contest.objects.create(evaluation=evaluation, run=run)
        Pair.objects.bulk_create(
            Pair(
                contest=contest,
                position=number,
                block=number,
                prompt=prompt,
                challenger=answers[number],
                incumbent=defended[number],
                state="compared",
                for_human_review=True,
            )
            for number, prompt in enumerate(asked)
        )
    return evaluation


def _answered(arm, prompts, texts):
    if isinstance(texts, str):
        texts = [texts.format(number) for number in range(len(prompts))]
    run = Run.objects.create(arm=arm, replay_set=prompts[0].replay_set)
    answers = Answer.objects.bulk_create(
        Answer(run=run, prompt=prompt, repeat=0, outcome="ok", text=text)
        for prompt, text in zip(prompts, texts, strict=True)
    )
    return run, answers
