import pytest
from playwright.sync_api import expect

from accounts.models import User
from accounts.services import credentials
from tests.support import make
from tests.support.accessibility import assert_accessible


@pytest.fixture(autouse=True)
def _public_url(settings, live_server):
    settings.PUBLIC_URL = live_server.url


def test_an_invited_reviewer_sets_a_password_and_signs_in_with_it(open_page):
    workload, admins_page, page = (
        make.workload(prompts=1),
        open_page(make.user("admin")),
        open_page(),
    )
    admins_page.goto("/people/invite/")
    admins_page.get_by_label("Name").fill("dana")
    expect(admins_page.get_by_label(workload.name)).to_be_hidden()
    admins_page.get_by_label("Limit to certain workloads").check()
    admins_page.get_by_label(workload.name).check()
    admins_page.get_by_role("button", name="Make the link").click()
    expect(admins_page.locator("#secret")).to_be_visible()
    assert_accessible(admins_page)

    page.goto(admins_page.locator("#secret").inner_text())
    page.get_by_label("New password", exact=True).fill("plum-harbour-47")
    page.get_by_label("New password again").fill("plum-harbour-47")
    page.get_by_role("button", name="Save password").click()
    page.wait_for_url("/review/")
    page.goto("/account/")
    page.get_by_role("button", name="Sign out").click()
    page.goto("/account/")
    page.get_by_label("Name").fill("Dana")
    page.get_by_label("Password").fill("plum-harbour-47")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Your account")).to_be_visible()
    assert User.objects.get(username="dana").workloads == [workload.pk]


def test_a_link_needs_no_click_where_the_browser_does_not_announce_itself(open_page):
    """As on a LAN over plain http. Here the header's value is replaced on the way."""
    page, posts = open_page(), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.route(
        "**/sign-in/link/**",
        lambda route: route.fulfill(response=route.fetch(headers={"Sec-Fetch-Dest": "empty"})),
        times=1,
    )
    link = credentials.invitation_url(make.user(), actor=None)
    page.goto(link, wait_until="commit")
    expect(page.get_by_role("heading", name="Choose a password")).to_be_visible()
    assert posts == [link]


def test_the_api_docs_work_under_the_content_security_policy(open_page):
    page = open_page(make.user("admin"))
    page.goto("/api/v1/docs/")
    page.locator(".opblock-get").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"results": []')
