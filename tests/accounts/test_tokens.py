import pytest
from django.utils import timezone

from accounts.authentication import BearerAuthentication
from accounts.models import Token
from accounts.services import issue_token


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
