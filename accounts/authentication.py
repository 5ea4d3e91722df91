from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from accounts.models import Token, User
from accounts.services.credentials import digest, token_for
from common.prepared_sql import fetch

FIELDS = [field.attname for field in User._meta.concrete_fields]

# One round trip finds the user and, on a token's first use of the day, notes the date.
OWNER = """
WITH noted AS (
    UPDATE accounts_token SET last_used_on = %(today)s
    WHERE digest = %(digest)s AND last_used_on IS DISTINCT FROM %(today)s
)
SELECT owner.*, token.workloads IS NOT NULL AS only_checks
FROM accounts_user owner JOIN accounts_token token ON user_id = owner.id
WHERE digest = %(digest)s AND is_active
"""


class OnlyForChecks(AuthenticationFailed):
    status_code = 403
    default_detail = "This token can only run checks, as in: unseat check --workload NAME"


class BearerAuthentication(TokenAuthentication):
    """It refuses a check token, so no endpoint takes one unless it asks for the class below."""

    keyword = "Bearer"
    takes_check_tokens = False

    def authenticate_credentials(self, key: str) -> tuple[User, Token | None]:
        for row in fetch(OWNER, digest=digest(key), today=timezone.localdate()):
            if row.only_checks and not self.takes_check_tokens:
                raise OnlyForChecks
            owner = User.from_db("default", FIELDS, [getattr(row, name) for name in FIELDS])
            if row.only_checks and not owner.is_admin:
                raise OnlyForChecks("The admin who made this token is no longer one.")
            return owner, token_for(key) if row.only_checks else None
        raise AuthenticationFailed("That token is unknown or was revoked.")


class BearerOrCheckToken(BearerAuthentication):
    """A check token acts as the admin who made it, so the endpoint must heed `check_token`."""

    takes_check_tokens = True


def check_token(request: Request) -> Token | None:
    """The request's token, if that can only run checks."""
    return request.auth if isinstance(request.auth, Token) else None
