"""Whole evaluations against the loopback model server."""

import json
import re
from itertools import count

import pytest

from judging.evaluations import services
from judging.evaluations.proposal import Proposal
from judging.verdicts.refresh import current_verdicts
from models_registry.wire.types import GREETING
from tests.support import make
from tests.support.voting import preferring, vote_all
from tests.support.worker import commit, settle

SAYS = {"old": "plain", "new": "better", "other": "finer", "weak": "worse"}
RANK = ["worse", "plain", "better", "finer"]

QUESTION = re.compile(r"Question (\d+)")


def number(text):
    """Of the prompt that a request or an answer is about. A health check's greeting is last."""
    return 9999 if text == GREETING.messages[0]["content"] else int(QUESTION.search(text)[1])


def answer(request):
    if request.messages == GREETING.messages:
        return "ok"
    if request.model == "judge":
        return fair_judge(request)
    return f"A {SAYS[request.model]} reply to {request.prompt}"


def shown_answers(request):
    return re.findall(r"<answer_[ab]_\w+>\n(.*?)\n</answer_", request.prompt, re.DOTALL)


def judge_says(winner, reason="It reads well."):
    return json.dumps({"reason": reason, "winner": winner})


def fair_judge(request):
    first, second = (RANK.index(text.split()[1]) for text in shown_answers(request))
    return judge_says("A" if first > second else "B" if second > first else "tie")


class Arena:
    """Arms by model name, all on one server, and shortcuts through the services."""

    def __init__(self, server):
        self.server = server
        server.answer = answer
        self.provider = make.provider(server.url, max_concurrency=32)
        self.admin, self.reviewer = make.user("admin"), make.user("reviewer")
        self._arms, self._seeds = {}, count()

    def arm(self, model):
        if model not in self._arms:
            self._arms[model] = make.arm(model, self.provider)
        return self._arms[model]

    def override(self, **answers):
        """Have these models answer by the given functions, where those return something."""
        self.server.answer = lambda r: answers.get(r.model, answer)(r) or answer(r)

    def calls(self, model):
        return sum(request.model == model for request in self.server.requests)

    def workload(self, prompts=30, **policy):
        return make.workload(self.arm("old"), prompts, **{"repeats": 1, **policy})

    def start(self, *challengers, workload=None, judge=False, run=True, **options):
        proposal = Proposal(
            workload or self.workload(**options),
            [self.arm(model) for model in challengers or ["new"]],
            self.arm("judge") if judge else None,
        )
        seed = None if proposal.frozen_policy.decided_by == "judge" else next(self._seeds)
        evaluation = services.start(proposal, self.admin, seed=seed)
        if run:
            settle()
        return evaluation

    def vote(self, prefer="better", limit=None):
        """Vote as the server would see it, each vote committed before the next, then settle."""
        prefer = preferring(prefer) if isinstance(prefer, str) else prefer
        votes = []
        while len(votes) != limit:
            cast = vote_all(self.reviewer, prefer, limit=1)
            commit()
            if not cast:
                settle()
                cast = vote_all(self.reviewer, prefer, limit=1)
                commit()
            if not cast:
                return votes
            votes += cast
        settle()
        return votes

    def won(self, **options):
        """A verdict whose preference is won."""
        evaluation = self.start(**options)
        self.vote()
        return verdict_of(evaluation)


def verdict_of(evaluation, index=0):
    return current_verdicts(evaluation=evaluation).order_by("pk")[index]


def status_of(evaluation):
    evaluation.job.refresh_from_db()
    return evaluation.job.status


def json_lines(response):
    return [json.loads(line) for line in b"".join(response.streaming_content).splitlines()]


@pytest.fixture
def arena(db, model_server):
    return Arena(model_server)
