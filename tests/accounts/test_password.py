from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from accounts.services import credentials, sign_in_url
from tests.support import make

OLD, NEW = "plum-harbour-47", "quince-meadow-12"


@pytest.fixture
def user(db):
    user = make.user(username="dana.okafor")
    credentials.set_password(user, OLD)
    return user


def change(browser, new=NEW, **fields):
    return browser.post("/account/password/", {"new": new, "again": new, **fields})


def test_a_first_password_needs_no_current_one(pages, admin):
    assert change(pages).url == "/"
    admin.refresh_from_db()
    assert admin.check_password(NEW)


def test_a_change_signs_only_the_other_browsers_out(user, pages_as):
    here, elsewhere = pages_as(user), pages_as(user)
    assert change(here, current=OLD).url == "/account/"
    assert here.get("/account/").status_code == 200
    assert elsewhere.get("/account/").status_code == 302


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"current": "guess"}, "current"),
        ({"again": "another-one-99"}, "again"),
        ({"new": "short-1"}, "new"),
        ({"new": "password123"}, "new"),
        ({"new": "dana.okafor1"}, "new"),
    ],
)
def test_refusals(user, pages_as, fields, wrong):
    response = change(pages_as(user), **{"current": OLD, **fields})
    assert list(response.context["form"].errors) == [wrong]


def test_guesses_at_the_current_password_are_limited(user, pages_as):
    browser = pages_as(user)
    for _ in range(10):
        change(browser, current="guess")
    assert "Too many wrong passwords" in change(browser, current=OLD).text


def test_a_fresh_link_stands_in_for_a_forgotten_password(user, client):
    client.post(sign_in_url(user))
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert "current" in change(client).context["form"].errors
    assert change(client).url == "/account/"
