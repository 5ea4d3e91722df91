from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from accounts.models import User
from accounts.services.credentials import digest
from common.prepared_sql import fetch

FIELDS = [field.attname for field in User._meta.concrete_fields]

# One round trip finds the user and, on a token's first use of the day, notes the date.
OWNER = """
WITH noted AS (
    UPDATE accounts_token SET last_used_on = %(today)s
    WHERE digest = %(digest)s AND last_used_on IS DISTINCT FROM %(today)s
)
SELECT owner.* FROM accounts_user owner JOIN accounts_token ON user_id = owner.id
WHERE digest = %(digest)s AND is_active
"""


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        for row in fetch(OWNER, digest=digest(key), today=timezone.localdate()):
            return User.from_db("default", FIELDS, [getattr(row, name) for name in FIELDS]), None
        raise AuthenticationFailed("That token is unknown or was revoked.")
