"""Secrets at rest, encrypted under a key derived from the installation's secret key."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

SALT = "models_registry.keys"  # stored secrets can be read only with this very text


def _fernet() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac(SALT, "", algorithm="sha256").digest()))


def seal(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    """Empty if there is none, or if it was sealed under another secret key."""
    try:
        return _fernet().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        return ""
