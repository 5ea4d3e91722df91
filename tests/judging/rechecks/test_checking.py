"""One recheck, against the loopback model server."""

import pytest

from judging.evaluations.deleting import delete_workload
from judging.models import Notice, Recheck, RecheckAnswer
from judging.rechecks import checking
from judging.verdicts import promotion
from models_registry.models import Arm, Call, Job
from replay_sets.deleting import delete_set
from replay_sets.purging import purge, purge_whole
from tests.support.contests import answer, number, verdict_of
from tests.support.provider import Script
from tests.support.worker import advance_all, settle


def swapped(request):
    return f"Certainly! Here is a worse take on {request.prompt}"


def without_budget(request):
    return request.body | {"max_tokens": None}


@pytest.mark.parametrize("budget", [60, 32768])
def test_a_gateways_cache_of_whole_answers_hides_no_swap(arena, recheck, budget):
    Arm.objects.filter(pk=arena.arm("old").pk).update(max_tokens=budget)
    cache, behind_it = {}, [answer]
    arena.override(old=lambda r: cache.setdefault(repr(r.body), behind_it[-1](r)))
    arena.start()
    behind_it.append(swapped)
    assert recheck(arena.arm("old")) == "changed"


def test_an_unchanged_model_is_sent_thirty_of_its_own_requests(arena, api, recheck):
    verdict, old = arena.won(prompts=40), arena.arm("old")
    before = [without_budget(each) for each in arena.server.requests if each.model == "old"]
    arena.server.requests.clear()

    def listed():
        return {arm["id"]: arm["behaviour"] for arm in api.get("/api/v1/arms/").json()["results"]}

    assert listed()[old.pk] == "unchecked"
    twice = {api.post(f"/api/v1/arms/{old.pk}/recheck/").json()["id"] for _ in range(2)}
    assert len(twice) == 1
    assert listed() == {old.pk: "checking", arena.arm("new").pk: "unchecked"}
    settle()
    assert listed()[old.pk] == "unchanged"
    assert len({request.prompt for request in arena.server.requests}) == arena.calls("old") == 30
    assert all(without_budget(request) in before for request in arena.server.requests)
    assert verdict_of(verdict.evaluation).decision == "promote"
    assert not Notice.objects.exists()


def test_a_swap_makes_verdicts_stale_is_told_once_and_ends_the_reuse_of_answers(
    arena, api, recheck
):
    verdict, new = arena.won(), arena.arm("new")
    promotion.promote(verdict, arena.admin)
    assert recheck(new) == "unchanged"
    arena.override(new=swapped)
    assert recheck(new) == "changed"
    stale = api.get(f"/api/v1/verdicts/{verdict.pk}/").json()
    assert stale["decision"] == "stale"
    assert f"{new} has changed under its name" in stale["summary"]

    checking.advance(Recheck.objects.latest("pk").job)
    assert [recheck(new) for _ in range(3)] == ["changed"] * 3
    assert Recheck.objects.filter(result="changed").count() == 1
    assert "Did it get worse?" in Notice.objects.get().text

    arena.server.requests.clear()
    assert api.post(f"/api/v1/verdicts/{verdict.pk}/rerun/").status_code == 201
    settle()
    assert (arena.calls("new"), arena.calls("old")) == (30, 0)
    assert recheck(new) == "unchanged"
    arena.override()
    assert recheck(new) == "changed"
    assert Notice.objects.count() == 2


def test_a_running_evaluation_stops_asking_for_votes(arena, api, recheck):
    evaluation = arena.start()
    arena.override(old=swapped)
    assert recheck(arena.arm("old")) == "changed"
    assert verdict_of(evaluation).decision == "stale"
    assert api.post("/api/v1/reviews/next/").status_code == 204


def test_a_stated_version_is_one_change_and_later_rechecks_go_by_it(arena, recheck):
    evaluation, old = arena.start(), arena.arm("old")
    arena.override(old=lambda request: Script(swapped(request), model_version="old-2"))
    assert [recheck(old), recheck(old)] == ["changed"] * 2
    assert [each.result for each in Recheck.objects.order_by("pk")] == ["changed", "unchanged"]
    assert "from version old to old-2" in verdict_of(evaluation).headline
    assert "now states version old-2" in Notice.objects.get().text


@pytest.mark.parametrize(
    "reply",
    [
        Script(status=401, error="Key revoked"),
        Script("Certainly! Here is", finish_reason="length"),
        Script(""),
    ],
    ids=["refused", "truncated", "empty"],
)
def test_failures_are_no_change(arena, recheck, reply):
    evaluation, old = arena.start(prompts=12), arena.arm("old")
    arena.override(old=lambda request: reply if "Question" in request.prompt else "ok")
    assert recheck(old) == "unchecked"
    assert Recheck.objects.get().result == "failed"
    assert not Job.objects.filter(kind="recheck", status__in=["running", "paused"]).exists()
    arena.override()
    assert recheck(old) == "unchanged"
    assert verdict_of(evaluation).decision != "stale"


def test_a_few_cut_answers_are_left_out(arena, recheck):
    arena.start()
    cut = Script("Certainly! Here is", finish_reason="length")
    arena.override(old=lambda request: cut if number(request.prompt) < 14 else answer(request))
    assert recheck(arena.arm("old")) == "unchanged"
    assert Recheck.objects.get().summary == "Its 16 complete answers, of 30, show no change."


def test_an_arm_without_enough_answers_is_refused(arena, api):
    arena.start(prompts=9)
    for arm in (arena.arm("old"), arena.arm("other")):
        refused = api.post(f"/api/v1/arms/{arm.pk}/recheck/")
        assert refused.status_code == 409
        assert "no stored answers to compare with" in refused.json()["detail"]


def test_a_purged_prompt_loses_its_answers_and_is_not_asked_again(arena, api, recheck):
    prompts, old = arena.start(prompts=20).replay_set, arena.arm("old")
    recheck(old)
    api.post(f"/api/v1/arms/{old.pk}/recheck/")
    arena.server.requests.clear()
    purge(prompts, "17", arena.admin)
    settle()
    assert recheck(old) == "unchanged"
    assert not Call.objects.filter(text__contains="Question 17").exists()
    assert {number(r.prompt) for r in arena.server.requests} == set(range(20)) - {17}

    purge_whole(prompts, arena.admin)
    assert not Call.objects.filter(text__contains="Question").exists()
    assert api.post(f"/api/v1/arms/{old.pk}/recheck/").status_code == 409


def test_deleting_the_set_takes_its_rechecks_even_one_that_is_running(arena, api, recheck):
    evaluation, old = arena.start(prompts=12), arena.arm("old")
    recheck(old)
    api.post(f"/api/v1/arms/{old.pk}/recheck/")
    delete_workload(evaluation.workload, arena.admin)
    delete_set(evaluation.replay_set, arena.admin)
    advance_all()
    assert not Call.objects.exists()
    assert not Job.objects.filter(status="running").exists()
    assert api.get(f"/api/v1/arms/{old.pk}/").json()["behaviour"] == "unchecked"


@pytest.mark.slow
def test_only_the_first_and_the_latest_answers_are_kept(arena, recheck):
    arena.start()
    assert {recheck(arena.arm("old")) for _ in range(23)} == {"unchanged"}
    assert RecheckAnswer.objects.count() == Call.objects.filter(purpose="recheck").count() == 600
    arena.override(old=swapped)
    assert recheck(arena.arm("old")) == "changed"


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda request: "The service is overloaded.", "one and the same answer"),
        (lambda request: number(request.prompt) % 3 == 1 and Script(""), "no answer in 10 of 30"),
    ],
)
def test_an_outage_that_looks_like_answers_is_told_and_makes_nothing_stale(
    arena, recheck, trouble, said
):
    verdict, old = arena.won(), arena.arm("old")
    arena.override(old=trouble)
    recheck(old)
    latest = Recheck.objects.get()
    assert (latest.result, said in latest.summary) == ("failed", True)
    arena.override()
    assert recheck(old) == "unchanged"
    assert verdict_of(verdict.evaluation).decision == "promote"


def test_a_rise_in_empty_answers_is_told_after_a_change_too(arena, recheck):
    arena.won()
    old = arena.arm("old")
    arena.override(old=swapped)
    assert recheck(old) == "changed"
    arena.override(old=lambda r: Script("") if number(r.prompt) % 3 == 1 else swapped(r))
    recheck(old)
    latest = Recheck.objects.latest("pk")
    assert (latest.result, "no answer in 10 of 30" in latest.summary) == ("failed", True)
