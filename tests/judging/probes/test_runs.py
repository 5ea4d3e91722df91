import pytest

from models_registry.models import Price
from tests.support import make, probed
from tests.support.provider import Script
from tests.support.worker import settle

pytestmark = pytest.mark.django_db


@pytest.fixture
def arm_of(model_server):
    model_server.answer = probed.answer
    return lambda model, **fields: make.arm(model, make.provider(model_server.url), **fields)


def probe(api, arm, **options):
    started = api.post(f"/api/v1/arms/{arm.pk}/probes/", {"quick": True, **options})
    assert started.status_code == 201, started.json()
    settle()
    return api.get(f"/api/v1/probe-runs/{started.json()['id']}/").json()


def plan(api, arm, query=""):
    return api.get(f"/api/v1/arms/{arm.pk}/probes/plan/?quick=true{query}").json()


def test_recall_finds_the_usable_window_whatever_the_system_prompt(api, pages, arm_of):
    arm = arm_of("lost-in-the-middle", context_window=4096, system_prompt="You sell shoes.")
    run = probe(api, arm, whole_window=True)

    results = run["results"]
    assert (run["status"], run["lengths"]) == ("finished", [250, 500, 1000, 2000, 3800])
    assert [each["probe"] for each in results["probes"] if each["overall"]["faults"]] == ["recall"]
    assert (results["usable_window"], results["stated_window"]) == (500, 4096)
    assert [depth["rate"] for depth in results["recall"][-1]["depths"]] == [0, 1, 0]
    assert 'class="heat-4"' in pages.get(f"/arms/{arm.pk}/probes/").text
    assert "I see no such code." in pages.get(f"/probe-runs/{run['id']}/faults/recall/").text


def test_the_plan_is_what_gets_sent_and_answers_are_reused(api, arm_of, model_server):
    arm = arm_of("sound")
    planned = plan(api, arm)
    probe(api, arm)
    assert len(model_server.requests) == planned["calls"] == plan(api, arm, "&fresh=true")["calls"]

    assert plan(api, arm)["calls"] == 0
    assert probe(api, arm)["results"]["done"] == len(model_server.requests) == planned["calls"]

    probe(api, arm, fresh=True)
    assert len(model_server.requests) == 2 * planned["calls"]


def test_a_stated_limit_is_not_silent_truncation(api, arm_of, model_server):
    too_long = Script(status=400, error="This model's maximum context length is 2048 tokens.")
    model_server.answer = lambda request: (
        too_long if len(request.prompt) > 8000 else Script("Box", finish_reason="length")
    )
    truncation = probe(api, arm_of("small"))["results"]["probes"][1]["overall"]

    assert (truncation["faults"], truncation["scored"], truncation["budget"]) == (0, 4, 6)


def test_the_cap_pauses_the_run_until_it_is_raised(api, pages, arm_of, model_server):
    arm = arm_of("sound")
    Price.objects.create(arm=arm, input=1, output=2)
    assert 0.02 < plan(api, arm)["usd"] < 0.2

    run = probe(api, arm, spend_cap_usd=0.001)
    assert (run["status"], model_server.requests) == ("paused", [])
    assert api.post(f"/api/v1/arms/{arm.pk}/probes/").status_code == 409

    pages.post(f"/probe-runs/{run['id']}/resume/", {"spend_cap_usd": 50})
    settle()
    assert api.get(f"/api/v1/arms/{arm.pk}/probes/").json()["results"][0]["status"] == "finished"


def test_an_admin_starts_and_cancels_from_the_page(pages, arm_of, model_server):
    arm = arm_of("sound")
    url = f"/arms/{arm.pk}/probes/"
    assert "880 calls" in pages.get(url).text
    pages.post(url)

    page = pages.post(f"/probe-runs/{arm.probe_runs.get().pk}/cancel/", follow=True)
    settle()

    assert "cancelled" in page.text and not model_server.requests


@pytest.mark.parametrize(
    "options", [{"whole_window": True}, {"spend_cap_usd": 1}, {"spend_cap_usd": "nan"}]
)
def test_what_cannot_work_is_refused(api, arm_of, options):
    response = api.post(f"/api/v1/arms/{arm_of('sound').pk}/probes/", options)
    assert (response.status_code, response.json().keys()) == (400, options.keys())
