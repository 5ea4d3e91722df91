from datetime import UTC, datetime
from importlib import import_module

import genai_prices
import pytest
from django.apps import apps

from models_registry import arms
from models_registry.models import Price
from models_registry.prices import cost, current_prices
from models_registry.signals import price_changed
from models_registry.spend import worst_case
from models_registry.wire.types import Request, Usage
from tests.support import make
from unseat.shared.presets import PRESETS


def priced(base_url, model):
    arm = arms.create_arm(actor=None, provider=make.provider(base_url), model=model)
    return current_prices([arm.pk]).get(arm.pk)


def test_each_token_is_billed_once_at_its_own_rate():
    price = Price(input=2, output=8, cached_input=0.5)
    assert cost(Usage(86, 17817, 0, 0), price) == pytest.approx((86 * 2 + 17817 * 0.5) / 1e6)
    assert cost(Usage(cache_write_tokens=10**6), price) == 2


@pytest.mark.parametrize(
    ("preset", "vendor", "model", "tier_above"),
    [
        ("anthropic", "anthropic", "claude-haiku-5-5", 100_000),
        ("openai", "openai", "gpt-6.2-sol", 272_000),
        ("gemini", "google", "gemini-3.1-pro-preview", 200_000),
    ],
)
def test_a_vendors_model_costs_what_genai_prices_says(db, preset, vendor, model, tier_above):
    price = priced(PRESETS[preset].base_url, model)
    for sent in (6000, tier_above, tier_above + 1):
        used = genai_prices.Usage(
            input_tokens=sent, cache_read_tokens=2000, cache_write_tokens=3000, output_tokens=400
        )
        theirs = genai_prices.calc_price(used, model, provider_id=vendor).total_price
        assert cost(Usage(sent - 5000, 2000, 3000, 400), price) == pytest.approx(float(theirs))
    assert price.source.endswith(f"as {model}")


def test_a_vendors_model_gets_its_context_window(db):
    assert priced(PRESETS["anthropic"].base_url, "claude-haiku-4-5").arm.context_window == 200_000


def test_a_list_price_from_before_tiers_gains_them(db):
    before = priced(PRESETS["openai"].base_url, "gpt-6.2-sol")
    Price.objects.update(tiers=[])
    import_module("models_registry.migrations.0007_tiers_for_list_prices").add_tiers(apps, None)
    after = Price.objects.get()
    assert (after.tiers, after.effective_from) == (before.tiers, before.effective_from)
    assert after.tiers[0]["above"] == 272_000


def test_the_most_that_a_call_can_cost_is_in_its_tier_and_written_to_the_cache():
    tier = {"above": 1000, "input": 2, "output": 10, "cached_input": None, "cache_write": 3}
    request = Request([{"role": "user", "content": "x" * 10**6}])
    most = worst_case(request, 100_000, Price(input=1, output=5, tiers=[tier]))
    assert most == pytest.approx(3 + 1, rel=1e-3)


def test_tiers_are_entered_on_the_page_and_over_rest(api, pages):
    arm = make.arm()
    url, base = arm.get_absolute_url(), {"input": 1, "output": 2}
    assert "A tier needs this too" in pages.post(url, base | {"tier0-input": 3}).text
    tier = {"above": 200_000, "input": 3, "output": 4}
    page = pages.post(url, base | {f"tier0-{name}": tier[name] for name in tier}, follow=True)
    assert "above 200,000 tokens" in page.text
    prices = f"/api/v1/arms/{arm.pk}/prices/"
    made = api.post(prices, base | {"tiers": [tier, tier | {"above": 5000}]}).json()
    assert [each["above"] for each in made["tiers"]] == [5000, 200_000]
    for bad in ([tier, tier], [{"above": 5}], [tier | {"input": -1}]):
        assert list(api.post(prices, base | {"tiers": bad}).json()) == ["tiers"]


@pytest.mark.parametrize(
    ("base_url", "model"),
    [
        ("http://127.0.0.1:9/v1", "gpt-4o"),
        ("https://gateway.invalid/v1", "gpt-4o"),
        ("https://api.openai.com.gateway.invalid/v1", "gpt-4o"),
        (PRESETS["openai"].base_url, "not-a-model"),
    ],
)
def test_a_borrowed_name_or_an_unknown_model_is_unpriced(db, base_url, model):
    assert priced(base_url, model) is None


def test_a_gemini_model_is_priced_under_its_full_name_too(db):
    short, full = (
        priced(PRESETS["gemini"].base_url, f"{to}gemini-2.5-flash") for to in ("", "models/")
    )
    assert short.input == full.input


def test_a_backdated_price_is_not_overruled_by_the_list(pages):
    arm = priced(PRESETS["openai"].base_url, "gpt-4o").arm
    form = {"input": 0.125, "output": 1, "effective_from": "2025-01-01"}
    page = pages.post(arm.get_absolute_url(), form, follow=True).text
    assert current_prices([arm.pk])[arm.pk].input == 0.125
    assert "$0.125" in page
    assert "The list price is $2.50" in page


def test_prices_are_dated_and_each_change_is_announced(api):
    arm, heard = make.arm(), []
    url = f"/api/v1/arms/{arm.pk}/prices/"

    def hear(arm, **kwargs):
        heard.append(current_prices([arm.pk])[arm.pk].input)

    price_changed.connect(hear)
    api.post(url, {"input": 3, "output": 9, "effective_from": "2025-01-01"})
    cut = api.post(url, {"input": 1, "output": 3})
    api.post(url, {"input": 7, "output": 7, "effective_from": "2099-01-01"})
    assert cut.status_code == 201
    assert current_prices([arm.pk], datetime(2025, 6, 1, tzinfo=UTC))[arm.pk].input == 3
    assert api.delete(f"{url}{cut.json()['id']}/").status_code == 204
    price_changed.disconnect(hear)
    assert heard == [3, 1, 1, 3]
    assert len(api.get(url).json()["results"]) == 2


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("input", -1),
        ("input", "NaN"),
        ("output", "inf"),
        ("output", 10**310),
        ("output", None),
        ("effective_from", "0001-01-01T00:00:00Z"),
    ],
)
def test_a_bad_price_names_its_field(api, field, value):
    url = f"/api/v1/arms/{make.arm().pk}/prices/"
    response = api.post(url, {"input": 1, "output": 2, field: value})
    assert (response.status_code, list(response.json())) == (400, [field])
