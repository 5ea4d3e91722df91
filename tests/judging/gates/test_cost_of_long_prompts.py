"""Prompt caches and price tiers, from the request to the cost gate."""

from threading import Lock

import pytest

from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from judging.gates.timings import measure
from judging.reports.costs import arm_costs
from models_registry.prices import add_price
from models_registry.spend import spent
from tests.support import make
from tests.support.contests import number, verdict_of
from tests.support.provider import Script

MANUAL = "".join(f"Rule {rule} of the manual.\n" for rule in range(300))


def prompt(system, question):
    turns = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return {"messages": turns, "size": len(system + question)}


def priced(arm, **rates):
    add_price(arm, actor=None, **{"input": 1, "output": 0, "cached_input": 0} | rates)


def caching(prefixes_of):
    """A model that reads 1,000 tokens, and has cached those of each prefix that it has met."""
    seen, lock = set(), Lock()

    def answer(request):
        prefixes = prefixes_of(request)
        with lock:
            cached = max((tokens for prefix, tokens in prefixes if prefix in seen), default=0)
            seen.update(prefix for prefix, _ in prefixes)
        usage = {"prompt_tokens": 1000, "completion_tokens": 1}
        return Script("A reply", usage=usage | {"prompt_tokens_details": {"cached_tokens": cached}})

    return answer


def test_a_cache_that_must_be_asked_and_one_that_need_not_cost_the_same(arena):
    def unasked(request):
        return [("manual", 500), (request.prompt, 1000)]

    def when_marked(request):
        return [("manual", 500)] if "cache_control" in str(request.body["system"]) else []

    arena.override(old=caching(unasked), new=caching(when_marked))
    arena.arm("new").provider = make.provider(arena.server.url, kind="anthropic")
    arena.arm("new").save()
    for model in ("old", "new"):
        priced(arena.arm(model))
    prompts = [prompt(MANUAL, f"Question {n}: {MANUAL}") for n in range(4)]
    evaluation = arena.start(prompts=prompts, repeats=3)
    verdict = verdict_of(evaluation)
    one_cold_call = (1000 + 11 * 500) / 12 / 1e6
    assert verdict.costs.challenger.estimate == pytest.approx(one_cold_call)
    assert verdict.costs.incumbent.estimate == pytest.approx(one_cold_call, rel=0.01)
    assert "only from repeating a prompt" in verdict.gate("cost").detail
    assert spent(evaluation.job).usd == pytest.approx((1000 + 3 * 500) / 1e6 + 12 * one_cold_call)
    timed = measure(verdict)
    assert (len(timed.incumbent.timed("total")), len(timed.challenger.timed("total"))) == (4, 12)


def test_each_call_is_billed_in_its_own_tier_even_if_that_is_entered_later(arena):
    tried = set()

    def by_length(request):
        usage = {"prompt_tokens": [3000, 1500][number(request.prompt) % 2], "completion_tokens": 10}
        retried = request.prompt == "Question 1" and not tried and not tried.add(True)
        return Script("A reply", usage=usage, finish_reason="error" if retried else None)

    arena.override(new=by_length)
    priced(arena.arm("old"))
    evaluation = arena.start(prompts=2)
    of_old = spent(evaluation.job).usd
    priced(arena.arm("new"), output=1, tiers=[{"above": 2000, "input": 2, "output": 5}])
    usd = (3000 * 2 + 10 * 5 + 2 * (1500 + 10)) / 1e6  # two attempts do not make a long prompt
    assert verdict_of(evaluation).costs.challenger.estimate == pytest.approx(usd / 2)
    assert arm_costs(evaluation.workload)[arena.arm("new").pk].per_accepted == pytest.approx(
        usd / 2
    )
    health_check = (1500 + 10) / 1e6  # since the very first call failed
    assert spent(evaluation.job).usd == pytest.approx(of_old + usd + health_check)


def test_the_plan_prices_the_long_prompts_of_a_mostly_short_set_in_their_tier(arena):
    workload = arena.workload(prompts=["word" * 100] * 3 + ["word" * 3000])
    priced(arena.arm("old"), input=0)
    priced(arena.arm("new"), tiers=[{"above": 2000, "input": 2, "output": 0}])
    usd = plan(Proposal(workload, [arena.arm("new")])).close.usd
    assert usd == pytest.approx((3 * 100 + 3000 * 2) / 1e6)
