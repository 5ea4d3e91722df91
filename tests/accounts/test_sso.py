import socket

import pytest
from django.test import Client
from joserfc.jwk import RSAKey

from accounts.models import User
from tests.accounts.identity_provider import CLIENT_ID, CLIENT_SECRET, IdentityProvider
from tests.support import make

DANA = {"email": "Dana@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as server:
        yield server
        server.shutdown()


@pytest.fixture
def visit(db, provider, settings):
    """Go to the provider, sign in there, and return the address that it sends the browser to."""
    settings.OIDC_ISSUER = provider.url
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET

    def go(browser, claims=DANA, subject="1", start="/sign-in/sso/", key=None):
        return provider.approve(browser.get(start).url, claims | {"sub": subject}, key)

    return go


@pytest.fixture
def dana(db):
    return make.user("reviewer", username="dana@example.com")


def me(browser):
    return browser.get("/api/v1/me/").json().get("name")


def test_an_invited_address_gets_in_and_on_to_its_page(visit, client, dana):
    assert "single sign-on" in client.get("/sign-in/").text
    assert client.get(visit(client, start="/sign-in/sso/?next=/review/")).url == "/review/"
    assert me(client) == dana.username


def test_it_never_forwards_to_another_site(visit, client, dana):
    assert client.get(visit(client, start="/sign-in/sso/?next=//elsewhere.example")).url == "/"


def test_by_default_nobody_else_gets_in(visit, client):
    assert "no account for Dana@example.com" in client.get(visit(client)).text
    assert not User.objects.exists()


def test_a_listed_domain_joins_as_a_reader(visit, client, settings):
    settings.OIDC_DOMAINS = ["example.com"]
    lookalike = DANA | {"email": "eve@notexample.com"}
    assert client.get(visit(client, lookalike, "2")).status_code == 403
    client.get(visit(client))
    assert list(User.objects.values_list("username", "role")) == [("Dana@example.com", "reader")]


@pytest.mark.parametrize(
    "claims",
    [
        DANA | {"email_verified": False},
        DANA | {"email_verified": "false"},
        {"email": DANA["email"]},
        DANA | {"email": "admin"},
        DANA | {"email": "dana@example.cøm"},
    ],
)
def test_only_a_verified_address_finds_an_account(visit, client, dana, claims):
    make.user("admin", username="admin")
    assert "no verified email" in client.get(visit(client, claims)).text
    assert me(client) is None


def test_the_account_follows_the_subject_and_not_the_address(visit, dana, pages):
    first, renamed, successor = Client(), Client(), Client()
    first.get(visit(first))
    renamed.get(visit(renamed, DANA | {"email": "d.okafor@example.com"}))
    assert me(renamed) == dana.username
    assert "another identity" in successor.get(visit(successor, subject="2")).text
    pages.post(f"/people/{dana.pk}/disconnect/")
    successor.get(visit(successor, subject="2"))
    assert me(successor) == dana.username


def test_someone_signed_in_connects_an_identity_with_no_address(
    visit, pages, pages_as, admin, dana
):
    assert pages.get(visit(pages, {}, start="/account/sso/")).url == "/account/"
    later, other = Client(), pages_as(dana)
    later.get(visit(later, {}))
    assert me(later) == admin.username
    assert "another account" in other.get(visit(other, {}, start="/account/sso/")).text


def test_a_deactivated_person_stays_out(visit, client, settings):
    settings.OIDC_DOMAINS = ["example.com"]
    make.user(username="dana@example.com", is_active=False)
    assert "deactivated" in client.get(visit(client)).text


def test_a_callback_works_only_in_the_browser_that_asked_and_only_once(visit, client, dana):
    back = visit(client)
    assert Client().get(back).status_code == 403
    assert client.get(back).status_code == 302
    assert client.get(back).status_code == 403


@pytest.mark.parametrize(
    "claim", [{"nonce": "other"}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}]
)
def test_a_token_for_another_request_app_issuer_or_time_is_refused(visit, client, dana, claim):
    assert "could not be checked" in client.get(visit(client, DANA | claim)).text


def test_a_token_signed_with_another_key_is_refused(visit, client, dana):
    assert "could not be checked" in client.get(visit(client, key=RSAKey.generate_key())).text


def test_the_address_may_come_from_userinfo(visit, provider, client, dana):
    back = visit(client, {})
    provider.userinfo |= DANA
    client.get(back)
    assert me(client) == dana.username


def test_an_address_that_is_no_provider_is_a_clear_failure(visit, provider, client, settings):
    settings.OIDC_ISSUER = f"{provider.url}/wrong"
    assert client.get("/sign-in/sso/").status_code == 502


def test_a_wrong_client_secret_is_a_clear_failure(visit, client, dana, settings, caplog):
    settings.OIDC_CLIENT_SECRET = "wrong"
    assert client.get(visit(client)).status_code == 403
    assert "invalid_client" in caplog.text


def test_a_provider_that_is_down_is_a_clear_failure(db, client, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings.OIDC_ISSUER = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "did not answer" in client.get("/sign-in/sso/").text


def test_it_is_absent_unless_configured(db, client):
    assert "single sign-on" not in client.get("/sign-in/").text
    assert client.get("/sign-in/sso/").status_code == 404
