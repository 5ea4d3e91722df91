"""Evaluations whose sample has been answered by a model server on loopback."""

from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from reviews.acceptance.rules import save_rules
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.worker import settle


def contest(server, prompts=6, *, rules=None, old=None, new=None, **policy):
    """The models are `old` and `new`, whose arms take these fields; a rubric's is `judge`."""
    provider = make.provider(server.url)
    workload = make.workload(make.arm("old", provider, **old or {}), prompts, **policy)
    if rules:
        judge = {"judge": make.arm("judge", provider)} if "criteria" in rules else {}
        save_rules(workload, None, **rules, **judge)
    return evaluate(workload, make.arm("new", provider, **new or {}))


def evaluate(workload, challenger):
    evaluation = start(Proposal(workload, [challenger]), None, seed=1)
    settle()
    return evaluation


def gate(evaluation, name):
    return verdict_of(evaluation).gate(name).as_json()
