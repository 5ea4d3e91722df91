import pytest
from django.utils import timezone

from accounts.authentication import BearerAuthentication
from accounts.models import Token
from accounts.services import issue_token
from tests.support import make


def test_a_token_is_stored_hashed(admin):
    secret = issue_token(admin, "ci")
    assert secret[7:-4] not in str(Token.objects.values().get())


def test_one_query_finds_the_owner_and_notes_the_use(admin, django_assert_num_queries):
    secret = issue_token(admin, "ci")
    with django_assert_num_queries(1):
        user, _ = BearerAuthentication().authenticate_credentials(secret)
        assert (user, user.role, user.workloads) == (admin, "admin", None)
    assert Token.objects.get().last_used_on == timezone.localdate()


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", "Bearer a b", "Bearer \xff\x00"])
def test_a_bad_token_gets_401(db, client, header):
    response = client.get("/api/v1/schema/", headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_a_token_is_made_used_and_revoked_over_rest(api, client):
    made = api.post("/api/v1/tokens/", {"name": "ci"}).data
    bearer = {"Authorization": f"Bearer {made['token']}"}
    listed = client.get("/api/v1/tokens/", headers=bearer)
    assert [token["id"] for token in listed.json()["results"]] == [made["id"]]
    assert made["token"] not in listed.text
    assert api.delete(f"/api/v1/tokens/{made['id']}/").status_code == 204
    assert client.get("/api/v1/tokens/", headers=bearer).status_code == 401


def test_only_an_admin_reaches_the_tokens_of_others(pages, pages_as, api_as):
    owner, other = make.user(), make.user()
    issue_token(owner, "ci")
    pk = Token.objects.get().pk
    assert api_as(other).get("/api/v1/tokens/").data["results"] == []
    assert api_as(other).delete(f"/api/v1/tokens/{pk}/").status_code == 404
    assert pages_as(other).post(f"/account/tokens/{pk}/revoke/").status_code == 404
    assert pages.post(f"/account/tokens/{pk}/revoke/").url == f"/people/{owner.pk}/"
    assert not Token.objects.exists()


def test_the_page_shows_a_token_once(pages):
    assert "unseat_" in pages.post("/account/", {"name": "ci"}, follow=True).text
    assert "unseat_" not in pages.get("/account/").text


def test_an_admin_makes_a_token_for_a_gateways_account(pages, client):
    gateway = make.user("reader")
    page = pages.post(f"/people/{gateway.pk}/", {"name": "gateway"}, follow=True)
    bearer = {"Authorization": f"Bearer {page.context['once']['secret']}"}
    assert client.get("/api/v1/me/", headers=bearer).json()["id"] == gateway.pk
