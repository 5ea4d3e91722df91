from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from accounts import attempts
from tests.support import make

PASSWORD = "plum-harbour-47"


@pytest.fixture
def attempt(db, client):
    user = make.user("reviewer", username="dana")
    user.set_password(PASSWORD)
    user.save()

    def post(password="wrong", name="dana", address="192.0.2.1", next="", **headers):
        form = {"username": name, "password": password, "next": next}
        return client.post("/sign-in/", form, REMOTE_ADDR=address, headers=headers)

    return post


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(attempts, "FOR_NAME_FROM_ADDRESS", 2)
    monkeypatch.setattr(attempts, "FOR_NAME", 4)
    monkeypatch.setattr(attempts, "FROM_ADDRESS", 5)


def test_the_case_of_a_name_does_not_matter(attempt):
    assert attempt(PASSWORD, name=" Dana", next="/review/").url == "/review/"


def test_it_never_forwards_to_another_site(attempt):
    assert attempt(PASSWORD, next="https://elsewhere.example/").url == "/"


@pytest.mark.parametrize("name", ["dana", "nobody"])
def test_a_refusal_does_not_say_whether_the_name_exists(attempt, name):
    assert "name and password don&#x27;t match" in attempt(name=name).text


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000, "ß" * 150])
def test_odd_names_are_refused(attempt, name):
    assert attempt(name=name).context["form"].errors


def test_ten_wrong_passwords_block_even_the_right_one_for_a_while(attempt):
    assert [attempt().status_code for _ in range(11)] == [200] * 10 + [429]
    blocked = attempt(PASSWORD, name="DANA")
    assert (blocked.status_code, blocked["Retry-After"]) == (429, "900")
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert attempt(PASSWORD).status_code == 302


def test_one_address_cannot_lock_a_person_out(attempt, low_limits):
    for _ in range(8):
        attempt()
    assert attempt(PASSWORD, address="192.0.2.2").status_code == 302


def test_many_addresses_share_a_limit_for_one_name(attempt, low_limits):
    statuses = [attempt(address=f"192.0.2.{n}").status_code for n in range(5)]
    assert statuses == [200] * 4 + [429]


def test_one_network_has_a_limit_over_all_names(attempt, low_limits):
    statuses = [attempt(name=f"n{n}", address=f"2001:db8::{n}").status_code for n in range(6)]
    assert statuses == [200] * 5 + [429]


def test_right_passwords_do_not_count(attempt, low_limits):
    assert {attempt(PASSWORD).status_code for _ in range(6)} == {302}


def test_a_forwarded_address_is_ignored_without_a_proxy(attempt, low_limits):
    statuses = [attempt(x_forwarded_for=f"198.51.100.{n}").status_code for n in range(3)]
    assert statuses == [200, 200, 429]


def test_behind_a_proxy_the_address_is_the_one_it_added(attempt, low_limits, settings):
    settings.BEHIND_PROXY = True
    forged = [attempt(x_forwarded_for=f"10.0.0.{n}, 198.51.100.1").status_code for n in range(3)]
    assert forged == [200, 200, 429]
    assert attempt(PASSWORD, x_forwarded_for="198.51.100.2").status_code == 302


def test_signing_in_and_its_limit_need_no_redis(attempt, low_limits, settings, tmp_path):
    gone = {**settings.CACHES["default"], "LOCATION": f"unix://{tmp_path}/no-redis.sock"}
    settings.CACHES = {"default": gone}
    assert attempt(PASSWORD).status_code == 302
    assert [attempt().status_code for _ in range(3)] == [200, 200, 429]


def test_signing_out_takes_a_post(pages):
    assert pages.get("/sign-out/").status_code == 405
    assert pages.post("/sign-out/").url == "/sign-in/"
    assert pages.get("/account/").url == "/sign-in/?next=/account/"


def test_an_expired_session_gets_401_from_rest_and_reloads_a_polling_page(pages):
    assert pages.get("/api/v1/me/").status_code == 200
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert pages.post("/api/v1/tokens/").status_code == 401
        assert pages.get("/people/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
