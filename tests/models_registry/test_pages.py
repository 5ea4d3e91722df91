import pytest

from models_registry import jobs, providers
from models_registry.models import Arm, Job, Provider
from tests.support import make

HTMX = {"HX-Request": "true"}


def provider_form(base_url, **fields):
    usual = {"name": "lab", "kind": "openai", "max_concurrency": 4, "timeout": 600}
    return usual | {"base_url": base_url, **fields}


def test_an_empty_installation_leads_to_a_provider_and_then_an_arm(pages, model_server):
    assert "First, a provider" in pages.get("/arms/new/").text
    assert "No providers yet" in pages.get("/providers/").text
    added = pages.post("/providers/new/", provider_form(model_server.url, requests_per_minute=60))
    provider = Provider.objects.get(requests_per_minute=60)
    assert added.url == f"/arms/new/?provider={provider.pk}"
    form = {"provider": provider.pk, "model": "m", "max_tokens": 100}
    assert "unpriced" in pages.post("/arms/new/", form, follow=True).text
    page = pages.post(Arm.objects.get(name="m").get_absolute_url(), {"input": 1, "output": 2})
    assert "in force" in pages.get(page.url).text


@pytest.mark.parametrize(
    ("wanted", "followed"),
    [("/workloads/new/", True), ("//elsewhere.invalid/", False), ("arms", False)],
)
def test_next_is_followed_only_within_the_site(pages, model_server, wanted, followed):
    response = pages.post(f"/providers/new/?next={wanted}", provider_form(model_server.url))
    assert (response.url == wanted) is followed


@pytest.mark.parametrize(("model", "warned"), [("new", False), ("nwe", True)])
def test_a_model_that_the_provider_does_not_list_is_pointed_out(pages, model_server, model, warned):
    providers.refresh_models(provider := make.provider(model_server.url))
    form = {"provider": provider.pk, "model": model, "max_tokens": 100}
    assert ("does not list" in pages.post("/arms/new/", form, follow=True).text) is warned


def test_a_preset_fills_the_form_and_offers_the_servers_key(pages, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "from-the-shell")
    page = pages.get("/providers/new/?preset=mistral&next=/").text
    assert "https://api.mistral.ai/v1" in page
    assert "MISTRAL_API_KEY" in page
    assert "from-the-shell" not in page


def test_a_connection_is_tested_before_anything_is_saved(pages, model_server):
    form = provider_form(model_server.url, name="", api_key="typed")
    assert "It lists 2 models" in pages.post("/providers/new/", form, headers=HTMX).text
    assert model_server.listings[0].headers["authorization"] == "Bearer typed"
    assert not Provider.objects.exists()


def test_testing_an_edit_does_not_send_the_stored_key_to_a_new_address(pages, model_server):
    saved = providers.create_provider(
        actor=None, name="lab", base_url=f"{model_server.url}/old", api_key="stored"
    )
    page = pages.post(saved.get_absolute_url(), provider_form(model_server.url), headers=HTMX)
    assert "Enter the key again" in page.text
    assert not model_server.listings


def test_the_picker_offers_the_providers_models_as_text(pages, model_server):
    model_server.models = [{"id": '"><b>'}, {"id": "plain"}]
    page = pages.post("/arms/models/", {"provider": make.provider(model_server.url).pk}).text
    assert '<option value="plain">' in page
    assert "<b>" not in page


def test_only_what_nothing_rests_on_is_deleted(pages):
    spare, default = make.arm(), make.workload().incumbent
    assert "stays as evidence" in pages.post(f"/arms/{default.pk}/delete/", follow=True).text
    assert (
        "It has models" in pages.post(f"/providers/{spare.provider_id}/delete/", follow=True).text
    )
    pages.post(f"/arms/{spare.pk}/delete/")
    pages.post(f"/providers/{spare.provider_id}/delete/")
    assert list(Provider.objects.all()) == [default.provider]


def test_a_browsers_line_breaks_are_no_edit(pages):
    arm = make.arm(system_prompt="One.\nTwo.\n")
    jobs.enqueue(Job.objects.create(kind="test"), arm, "test", [0])
    form = {"provider": arm.provider_id, "model": arm.model, "max_tokens": arm.max_tokens}
    url = f"/arms/{arm.pk}/edit/"
    assert "saves a copy" in pages.get(url).text
    same = pages.post(url, form | {"name": "renamed", "system_prompt": "One.\r\nTwo.\r\n"})
    other = pages.post(url, form | {"name": "renamed", "system_prompt": "Three."})
    assert same.url == arm.get_absolute_url() != other.url


@pytest.mark.parametrize(("path", "queries"), [("/providers/", 5), ("/arms/", 6)])
def test_lists_take_a_fixed_number_of_queries(pages, django_assert_max_num_queries, path, queries):
    names = [make.arm().provider.name for _ in range(6)]
    with django_assert_max_num_queries(queries):
        assert names[-1] in pages.get(path).text
