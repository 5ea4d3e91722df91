"""Every change to people and their credentials."""

from accounts.services.credentials import issue_token, sign_in_url
from accounts.services.people import add_user, first_admin, user_named

__all__ = ["add_user", "first_admin", "issue_token", "sign_in_url", "user_named"]
