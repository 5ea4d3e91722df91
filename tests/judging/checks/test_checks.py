from importlib import import_module

import pytest
from django.apps import apps

from accounts.models import Token
from judging.models import Check, Delivery, Webhook
from models_registry.models import Arm
from reviews.acceptance.rules import save_rules
from reviews.models import Workload
from tests.support import make


def test_a_check_uses_its_workloads_rules_and_reports_the_worst_pairs(ci):
    Workload.objects.update(
        guidelines="Prefer brevity.", policy={"repeats": 2, "bar": 0.7, "target": 0.8}
    )
    save_rules(ci.workload, ci.admin, checks=[{"type": "regex", "pattern": "plain|Question [^3]"}])
    client = ci.token()
    check = ci.run(client, "weak", commit="abc123", branch="terse")
    assert (check["outcome"], check["commit"], check["branch"]) == ("regression", "abc123", "terse")
    policy = check["evaluation"]["policy"]
    assert (policy["repeats"], policy["bar"], policy["decided_by"]) == (2, 0.45, "judge")
    judged = next(each for each in ci.arena.server.requests if each.model == "judge")
    assert "Prefer brevity." in str(judged.messages)

    worst = client.get(f"/api/v1/checks/{check['id']}/report/").json()["worst_pairs"]
    assert len({pair["prompt_id"] for pair in worst}) == 5
    assert [bool(pair["not_accepted"]) for pair in worst] == [True, False, False, False, False]
    assert (worst[0]["prompt"], worst[0]["challenger"], worst[0]["incumbent"]) == (
        "Question 3",
        "A worse reply to Question 3",
        "A plain reply to Question 3",
    )
    assert worst[1]["judge_reason"] == "It reads well."


def test_a_new_model_keeps_the_defaults_prompt_and_a_baseline_leaves_the_default(ci):
    Arm.objects.filter(model="old").update(system_prompt="Be kind.")
    client = ci.token()
    assert (
        Check.objects.get(pk=ci.ask(client).json()["id"]).verdict.challenger.system_prompt
        == "Be kind."
    )
    assert ci.ask(client, {"system_prompt": "Be kind."}).status_code == 204

    edited = ci.ask(
        client, {"system_prompt": "Be terse."}, incumbent={"system_prompt": "Be brief."}
    )
    verdict = Check.objects.get(pk=edited.json()["id"]).verdict
    sides = [(arm.model, arm.system_prompt) for arm in (verdict.incumbent, verdict.challenger)]
    assert sides == [("old", "Be brief."), ("old", "Be terse.")]
    usual = ci.arena.arm("old").name
    names = [verdict.incumbent.name, verdict.challenger.name]
    assert names == [f"{usual}, old prompt", f"{usual}, new prompt"]
    assert Workload.objects.get().incumbent == ci.arena.arm("old")


def test_without_a_judge_of_its_own_a_workload_lends_its_latest_evaluations(ci):
    Workload.objects.update(judge=None)
    assert "The workload has no judge" in ci.ask(ci.token()).json()["judge"][0]
    ci.arena.start(workload=ci.workload, judge=True, run=False)
    assert ci.ask(ci.token()).json()["evaluation"]["judge"] == ci.arena.arm("judge").pk


@pytest.mark.slow
def test_a_passed_check_promotes_nothing_and_shows_only_in_its_own_list(ci, api, pages):
    Webhook.objects.create(name="team", events=["verdict.reached"])
    Workload.objects.update(policy={"repeats": 1}, replay_set=make.replay_set(24))
    check = ci.run(ci.token(), ci.model("new") | {"system_prompt": "Be terse."}, branch="terse")
    arm, verdict = check["challenger_name"], f"/api/v1/verdicts/{check['verdict']}/"
    assert (check["outcome"], api.get(verdict).json()["decision"]) == ("passed", "promote")
    assert "only that a change is no worse" in api.post(f"{verdict}promote/").json()["detail"]
    assert not Delivery.objects.exists()

    new = f"/evaluations/new/?workload={ci.workload.pk}"
    here = ci.workload.get_absolute_url()
    for url in ["/", "/arms/", "/verdicts/", "/evaluations/", "/workloads/new/", here, new]:
        assert arm not in pages.get(url).text, url
    for name in ("verdicts", "evaluations"):
        assert api.get(f"/api/v1/{name}/").json()["results"] == []
    assert arm in pages.get("/checks/?search=ters").text
    assert arm not in pages.get("/checks/?search=main").text
    assert len(api.get("/api/v1/checks/?branch=terse").json()["results"]) == 1

    assert "Evaluate it in full" in pages.get(f"/verdicts/{check['verdict']}/").text
    assert api.post(f"{verdict}rerun/").json()["policy"]["bar"] == 0.55
    assert arm in pages.get(new).text


def test_its_page_leads_with_the_result_that_the_command_prints(ci, pages):
    client = ci.token()
    check = ci.run(client, {"system_prompt": "Be terse."})
    printed = client.get(f"/api/v1/checks/{check['id']}/report/").json()["summary"]
    heading = pages.get(f"/verdicts/{check['verdict']}/").context["heading"]
    assert (check["outcome"], heading.label) == ("passed", "no regression")
    assert Check.objects.get().verdict.decision == "inconclusive"
    assert " ".join(printed.split()).startswith(f"{heading.decision} {heading.reason}")


def test_the_list_takes_as_many_queries_however_long(ci, pages, django_assert_num_queries):
    for model in ("new", "weak"):
        ci.run(ci.token(), model, policy={"repeats": 1})
    with django_assert_num_queries(9):
        pages.get("/checks/")


def test_the_page_makes_a_token_shows_it_once_and_changes_its_cap(ci, pages):
    form = {"name": "repo", "workloads": [ci.workload.pk], "spend_cap_usd": "5"}
    assert "unseat_" in pages.post("/checks/tokens/", form, follow=True).text
    assert "unseat_" not in pages.get("/checks/tokens/").text
    token = Token.objects.get(workloads=[ci.workload.pk], spend_cap_usd=5)
    for typed in ("7.5", "-1", "nan"):
        pages.post(f"/checks/tokens/{token.pk}/", {"spend_cap_usd": typed})
    assert Token.objects.get().spend_cap_usd == 7.5
    pages.post(f"/checks/tokens/{token.pk}/", {"revoke": ""})
    assert not Token.objects.exists()


@pytest.mark.slow
def test_a_check_of_an_earlier_release_joins_the_list_with_its_result(ci, api):
    edited = ci.arena.arm("weak")
    Arm.objects.filter(pk=edited.pk).update(name="lab/weak, prompt 0a1b2c")
    ordinary = ci.arena.start(workload=ci.workload, judge=True, run=False)
    api.post(f"/api/v1/evaluations/{ordinary.pk}/cancel/")
    old = ci.arena.start("weak", judge=True, prompts=12, decided_by="judge", bar=0.45, target=0.5)
    Workload.objects.filter(pk=old.workload_id).update(name="check: cases")
    import_module("judging.migrations.0012_released_checks").mark_checks(apps, None)

    (check,) = api.get("/api/v1/checks/").json()["results"]
    assert (check["id"], check["outcome"]) == (old.pk, "regression")
    assert len(api.get(f"/api/v1/checks/{old.pk}/report/").json()["worst_pairs"]) == 5
    assert list(Workload.objects.listed()) == [ci.workload]
    assert list(Arm.objects.filter(for_checks=True)) == [edited]


def test_the_endpoint_of_an_admins_check_stays_out_of_pages_until_it_is_used(ci, api, pages):
    def shown_on():
        return [path for path in ("/providers/", "/arms/new/") if "/pr-7" in pages.get(path).text]

    address = f"{ci.arena.server.url}/pr-7"
    (arm,) = ci.ask(api, {"spec": address}).json()["evaluation"]["challengers"]
    assert shown_on() == [] and "/pr-7" in pages.get(f"/arms/{arm}/edit/").text
    assert api.post("/api/v1/arms/resolve/", {"spec": address}).json()["id"] == arm
    assert len(shown_on()) == 2
