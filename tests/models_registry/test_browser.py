from playwright.sync_api import expect

from models_registry.models import Arm
from tests.support.accessibility import assert_accessible


def test_an_admin_adds_a_provider_an_arm_and_a_price(open_page, admin, model_server):
    page = open_page(admin)
    page.goto("/providers/new/")
    page.get_by_label("Name").fill("lab")
    page.get_by_label("Base URL").fill(model_server.url)
    page.get_by_label("API key").fill("typed-once")
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("It lists 2 models")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Add provider").click()

    page.get_by_label("Model", exact=True).fill("old")
    expect(page.locator("#models option")).to_have_count(2)
    assert_accessible(page)
    page.get_by_role("button", name="Add model").click()

    page.get_by_label("Input", exact=True).fill("0.15")
    page.get_by_label("Output").fill("0.6")
    page.get_by_role("button", name="Save price").click()
    expect(page.get_by_text("in force")).to_be_visible()
    assert_accessible(page)
    assert Arm.objects.get(name="old").target().api_key == "typed-once"
