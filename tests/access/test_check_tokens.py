"""What a check token can't do at the endpoints that take it."""

import pytest
from django.utils import timezone

from accounts.models import Token, User
from common import sealing
from judging.checks.tokens import allows_address
from models_registry.models import Arm, Driver, Job, Price, Provider
from models_registry.spend import spent_by_token
from tests.support import make
from tests.support.applications import returning
from tests.support.worker import claim, settle, sweep


def test_it_learns_nothing_of_other_workloads_arms_or_checks(ci, api):
    client, other = ci.token(), make.workload(prompts=1)
    secret = make.arm("new", ci.arena.provider, system_prompt="Another team's secret.")
    refusals = [
        ci.ask(client, workload=other.name).json()["detail"].replace(other.name, "none"),
        ci.ask(client, workload="none").json()["detail"],
    ]
    assert refusals == [f"This token can't check “none”. It is for “{ci.workload}”."] * 2
    for role in ("incumbent", "challenger", "judge"):
        assert ci.ask(client, **{role: {"spec": secret.name}}).status_code == 403
    by_set = {"replay_set": other.replay_set_id, "challenger": ci.model("new")}
    assert client.post("/api/v1/checks/", by_set).status_code == 403

    for starter in (api, ci.token()):
        path = f"/api/v1/checks/{ci.ask(starter).json()['id']}/"
        tries = [client.get(path), client.get(f"{path}report/"), client.post(f"{path}cancel/")]
        assert [each.status_code for each in tries] == [404] * 3
    assert client.get("/api/v1/checks/").json()["results"] == []


def test_it_gets_no_answer_that_was_kept_for_its_admin(ci, pages_as):
    ask = {"data": {"name": "mine"}, "headers": {"Idempotency-Key": "1"}}
    assert pages_as(ci.admin).post("/api/v1/tokens/", **ask).status_code == 201
    assert ci.token().post("/api/v1/tokens/", **ask).status_code == 403


@pytest.mark.parametrize("role", ["incumbent", "challenger", "judge"])
def test_it_sends_nothing_where_no_admin_allowed(ci, role, closed_port):
    elsewhere = make.provider(closed_port)
    client, providers = ci.token(), Provider.objects.count()
    for contestant in [
        {"spec": f"{elsewhere.name}/new"},
        {"spec": make.arm("new", elsewhere).name},
        {"spec": closed_port},
        {"spec": "openai/new", "api_key": "sk-own", "base_url": elsewhere.base_url},
        ci.model("new") | {"base_url": elsewhere.base_url},
    ]:
        refused = ci.ask(client, **{role: contestant})
        assert "may not send the prompts to" in str(refused.json())
    assert (Provider.objects.count(), Job.objects.count()) == (providers, 0)


def test_an_admin_can_allow_a_provider_whose_key_and_prices_stay_the_teams(ci):
    keyed = {"sealed_key": sealing.seal("sk-team"), "key_from_command": True}
    other = make.provider(ci.arena.server.url, **keyed)
    client, model = ci.token(providers=[other]), {"spec": f"{other.name}/new"}
    assert "has no price" in str(ci.ask(client, model).json())
    assert ci.ask(client, model | {"price": {"input": 0, "output": 0}}).status_code == 403
    make.arm("new", other).prices.create(input=1, output=1)
    assert ci.ask(client, model | {"api_key": "sk-own"}).status_code == 201
    other.refresh_from_db()
    assert sealing.unseal(other.sealed_key) == "sk-team"
    assert ci.ask(client, policy={"valid_days": 0.001}).status_code == 403


def test_an_allowed_preview_gets_the_defaults_shape_and_not_its_headers(ci):
    server, seen = ci.arena.server, []
    secret = sealing.seal('{"X-Key": "team"}')
    shape = {"kind": "http", "answer_path": "said", "sealed_headers": secret}
    ci.workload.incumbent = make.arm("old", make.provider(f"{server.url}/live", **shape))
    ci.workload.incumbent.prices.create(input=0, output=0, per_call=0.001)
    ci.workload.save()

    def application(request):
        seen.append((request.model, request.headers.get("x-key")))
        return returning({"said": f"A {'plain' if request.model == 'old' else 'worse'} reply"})

    ci.arena.override(old=application, preview=application)
    client = ci.token(addresses=[f"{server.url}/pr-*"])
    preview = {"spec": f"{server.url}/pr-7#preview"}
    assert ci.ask(client, preview | {"headers": {"Host": "other"}}).status_code == 400
    assert ci.run(client, preview)["outcome"] == "regression"
    assert set(seen) == {("old", "team"), ("preview", None)}
    assert not Provider.objects.listed().filter(base_url__endswith="pr-7")


def test_a_star_stands_for_one_word_under_the_teams_domain(ci, api):
    token = Token(addresses=["https://pr-*.preview.example.com/answer"])
    assert allows_address(token, "https://pr-12.preview.example.com/answer")
    for address in [
        "https://pr-1.other.test/.preview.example.com/answer",
        "https://pr-1.preview.example.com.other.test/answer",
        "https://pr-1.preview.example.com/answer/../admin",
        "https://pr-1.previewxexample.com/answer",
        "http://pr-1.preview.example.com/answer",
    ]:
        assert not allows_address(token, address)
    body = {"name": "ci", "workloads": [ci.workload.pk], "spend_cap_usd": 1}
    for pattern in ["https://*.com/a", "https://example.com*", "https://*/a", "http://*.0.0.1/a"]:
        refused = api.post("/api/v1/check-tokens/", body | {"addresses": [pattern]})
        assert "anyone's server" in refused.json()["addresses"][0]


@pytest.mark.slow
def test_its_cap_holds_over_concurrent_later_and_deleted_checks(ci, api):
    Arm.objects.update(max_tokens=20)
    Price.objects.update(input=0, output=100)  # the four checks would cost $0.06
    client, token = ci.token(spend_cap_usd=0.02), Token.objects.get(name="ci")
    started = [ci.ask(client, {"system_prompt": f"Edit {n}."}).json()["id"] for n in range(2)]
    started += [
        ci.ask(client, {"spec": ci.arena.arm(m).name}).json()["id"] for m in ("new", "weak")
    ]
    for _ in range(50):  # this worker does not stay for a job that waits on another's calls
        if Job.objects.filter(status="running").exists():
            sweep()
    spent = spent_by_token(token.pk)
    assert 0.01 < spent <= 0.02
    last = client.get(f"/api/v1/checks/{started[-1]}/").json()
    assert last["evaluation"]["reason"].startswith("The token “ci” has spent")

    for check_id in started:
        assert api.delete(f"/api/v1/evaluations/{check_id}/").status_code == 204
    assert ci.run(client, {"spec": ci.arena.arm("weak").name})["outcome"] == "paused"
    assert spent <= spent_by_token(token.pk) <= 0.02

    api.patch(f"/api/v1/check-tokens/{token.pk}/", {"spend_cap_usd": 0.001})
    assert "of its $0.001" in ci.ask(client).json()["detail"]
    api.patch(f"/api/v1/check-tokens/{token.pk}/", {"spend_cap_usd": 1})
    assert ci.run(client, "weak")["outcome"] == "regression"


def test_calls_in_flight_count_against_the_cap_after_their_check_is_cancelled(ci):
    client = ci.token(spend_cap_usd=0.05)  # a call could cost $0.033
    driver = Driver.objects.create(worker="test", expires_at=timezone.now())
    first = ci.ask(client).json()["id"]
    assert len(claim(driver, timezone.now())) == 1
    client.post(f"/api/v1/checks/{first}/cancel/")
    ci.ask(client, "weak", incumbent={"system_prompt": "Another."})
    assert claim(driver, timezone.now()) == []


def test_applications_of_unknown_cost_are_tried_one_at_a_time_over_all_its_checks(ci):
    client = ci.token(addresses=[f"{ci.arena.server.url}/pr-*"])
    for number in (1, 2):
        assert ci.ask(client, {"spec": f"{ci.arena.server.url}/pr-{number}"}).status_code == 201
    driver = Driver.objects.create(worker="test", expires_at=timezone.now())
    sent = claim(driver, timezone.now()) + claim(driver, timezone.now())
    assert [call.target.is_application for call in sent].count(True) == 1


def test_it_ends_with_its_revoking_or_its_admins_role(ci, api):
    client = ci.token()
    check_id = ci.ask(client).json()["id"]
    User.objects.filter(pk=ci.admin.pk).update(role="reader")
    assert client.get("/api/v1/checks/").status_code == 403
    api.delete(f"/api/v1/check-tokens/{Token.objects.get(name='ci').pk}/")
    settle()
    assert client.get("/api/v1/checks/").status_code == 401
    assert "revoked" in api.get(f"/api/v1/checks/{check_id}/").json()["evaluation"]["reason"]
    assert ci.arena.server.requests == []


def test_asking_for_limits_never_gives_a_token_without_them(ci, api):
    refused = api.post("/api/v1/tokens/", {"name": "ci", "workloads": [ci.workload.pk]})
    assert "check-tokens/" in refused.json()["workloads"][0]
    for limits in [{"workloads": [], "spend_cap_usd": 1}, {"workloads": [ci.workload.pk]}]:
        assert api.post("/api/v1/check-tokens/", {"name": "ci"} | limits).status_code == 400
