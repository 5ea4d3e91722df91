import pytest

from models_registry import jobs
from models_registry.models import Arm, Job, Provider
from models_registry.prices import current_prices
from models_registry.wire import chat
from reviews.models import AcceptanceRules, Run
from tests.support import make
from unseat.shared.presets import PRESETS, from_environment

URL = "/api/v1/arms/"
GATEWAY = "https://gateway.invalid/v1"


def called(arm, status="running"):
    jobs.enqueue(Job.objects.create(kind="test", status=status), arm, "test", [0])
    return arm


def resolve(api, spec, **fields):
    response = api.post(f"{URL}resolve/", {"spec": spec, **fields})
    assert response.status_code in (200, 201), response.text
    return Arm.objects.get(pk=response.json()["id"])


def test_an_arm_has_the_documented_defaults(api):
    response = api.post(URL, {"name": "a", "provider": make.provider().pk, "model": "m"})
    assert response.status_code == 201
    defaults = {"max_tokens": 32768, "temperature": None, "vision": False, "price": None}
    assert response.json().items() >= defaults.items()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("provider", 10**30),
        ("provider", [1]),
        ("model", ""),
        ("temperature", "NaN"),
        ("temperature", 3),
        ("max_tokens", 0),
        ("reasoning", "lots"),
        ("system_prompt", "a\0"),
    ],
)
def test_bad_input_names_its_field(api, field, value):
    response = api.post(URL, {"provider": make.provider().pk, "model": "m", field: value})
    assert (response.status_code, list(response.json())) == (400, [field])


def test_editing_a_used_arm_makes_a_new_one_at_the_same_price(api):
    arm = called(make.arm(name="main"))
    arm.prices.create(input=1, output=2)
    response = api.patch(f"{URL}{arm.pk}/", {"temperature": 0.5})
    assert response.status_code == 201
    assert (response.json()["name"], response.json()["price"]["output"]) == ("main (2)", 2)
    arm.refresh_from_db()
    assert arm.temperature is None
    assert api.delete(f"{URL}{arm.pk}/").status_code == 409


def test_an_arm_that_was_never_called_is_corrected_though_a_workload_names_it(api):
    workload = make.workload(arm := make.arm("tpyo", name="lab/tpyo"))
    AcceptanceRules.objects.create(workload=workload, judge=arm)
    edited = api.patch(f"{URL}{arm.pk}/", {"model": "typo"}).json()
    assert (edited["id"], edited["name"], edited["model"]) == (arm.pk, "lab/typo", "typo")
    assert api.delete(f"{URL}{arm.pk}/").status_code == 409
    Run.objects.create(arm=arm, replay_set=workload.replay_set)
    assert api.patch(f"{URL}{arm.pk}/", {"model": "other"}).status_code == 201


def test_a_used_arm_can_be_renamed(api):
    arm = called(make.arm(budget_cap=100))
    shown = api.get(f"{URL}{arm.pk}/").json()
    assert api.patch(f"{URL}{arm.pk}/", shown | {"name": "new"}).json()["id"] == arm.pk


def test_a_mistyped_model_can_be_put_right_while_its_job_is_paused(api):
    arm = called(make.arm("tpyo"), status="paused")
    response = api.patch(f"{URL}{arm.pk}/", {"model": "typo"})
    assert (response.status_code, response.json()["model"]) == (200, "typo")


def test_a_simulated_arm_says_so_without_a_query(db, django_assert_num_queries):
    arm = Arm.objects.get(pk=make.arm(name="a", at=make.provider(kind="simulated")).pk)
    with django_assert_num_queries(0):
        assert str(arm) == "a (simulated)"
        arm.name = "simulated/a"
        assert str(arm) == "simulated/a"


def test_listing_takes_three_queries(api, django_assert_num_queries):
    for _ in range(5):
        make.arm().prices.create(input=1, output=2)
    with django_assert_num_queries(3):
        assert len(api.get(URL).json()["results"]) == 5


def test_resolving_a_preset_makes_its_provider_and_arm_once(api):
    arm = resolve(api, "openrouter/meta-llama/llama-4", api_key="first")
    assert (arm.name, arm.model) == ("openrouter/meta-llama/llama-4", "meta-llama/llama-4")
    assert arm.provider.base_url == PRESETS["openrouter"].base_url
    again = resolve(api, "OpenRouter/meta-llama/llama-4", api_key="rotated")
    assert (again, again.target().api_key, Provider.objects.count()) == (arm, "rotated", 1)


def test_a_system_prompt_makes_its_own_arm_at_the_same_price(api):
    plain = make.arm("m", at=make.provider(name="lab"), name="main", temperature=0.2)
    plain.prices.create(input=1, output=2)
    terse = resolve(api, "main", system_prompt="Be terse.\n")
    assert (terse.temperature, terse.system_prompt) == (0.2, "Be terse.\n")
    assert terse.name == "main, new prompt"
    assert resolve(api, terse.name, system_prompt="Be kind.").name == "main, new prompt (2)"
    assert current_prices([terse.pk])[terse.pk].output == 2
    assert resolve(api, "main", system_prompt="Be terse.\n") == terse
    assert resolve(api, "main") == plain
    assert resolve(api, "lab/m").temperature is None


def test_a_named_model_gets_tools_and_images_unless_its_arm_says_not(api):
    entered = make.arm("m", at=make.provider(name="lab"), name="main")
    assert resolve(api, "lab/m") == entered
    assert not resolve(api, "lab/m", system_prompt="Be terse.").tools
    made = resolve(api, "lab/other")
    assert made.tools and made.vision


def test_another_address_is_another_provider_with_its_own_key(api):
    local = resolve(api, "openai/gpt-4o", base_url=GATEWAY, api_key="gateway-key")
    real = resolve(api, "openai/gpt-4o", api_key="real-key")
    assert resolve(api, "openai/gpt-4o", base_url=GATEWAY) == local != real
    assert (local.target().api_key, real.target().api_key) == ("gateway-key", "real-key")


def test_a_shells_key_neither_replaces_an_admins_nor_goes_to_another_address(api):
    usual = {"name": "groq", "base_url": PRESETS["groq"].base_url, "api_key": "team"}
    api.post("/api/v1/providers/", usual)
    make.provider(GATEWAY, name="openai")
    assert resolve(api, "groq/m", api_key="mine").target().api_key == "team"
    assert resolve(api, "openai/m", api_key="mine").target().api_key == ""


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("gpt-4o", "PROVIDER/MODEL"),
        ("opneai/gpt-4o", "Choose from: openai"),
        ("anthropic/claude", "ANTHROPIC_API_KEY"),
        ("azure/mine", "AZURE_OPENAI_ENDPOINT"),
        ("ollama/" + "m" * 201, "at most 200"),
    ],
)
def test_a_spec_that_cannot_be_resolved_says_why_and_stores_nothing(api, spec, words):
    response = api.post(f"{URL}resolve/", {"spec": spec})
    assert response.status_code == 400
    assert words in response.text
    assert not Provider.objects.exists()


def test_the_environment_is_read_as_the_vendors_sdks_read_it():
    environ = {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": "https://gateway.invalid/"}
    assert from_environment("anthropic/m", environ) == {"api_key": "k", "base_url": GATEWAY}
    assert from_environment("openai/m", environ) == from_environment("anthropic", environ) == {}


@pytest.mark.parametrize(
    ("path", "called"),
    [
        ("/", "/openai/deployments/mine/chat/completions?api-version=2025-04-01-preview"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
    ],
)
def test_azure_is_called_in_the_style_of_its_endpoint(api, path, called):
    host = "https://a.openai.azure.com"
    environ = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": host + path}
    resolve(api, "azure/mine", **from_environment("azure/mine", environ))
    assert chat.url(Arm.objects.get().target()) == host + called
