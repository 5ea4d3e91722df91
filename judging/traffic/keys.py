"""A sample's key, which needs both its salt and the installation's secret.

It encrypts each call with AES-GCM, with its model and span name. Ids are kept only as keyed hashes.
"""

import hmac
import zlib
from hashlib import blake2b
from typing import Any

import orjson
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from replay_sets import vault


class Key:
    def __init__(self, salt: bytes | memoryview) -> None:
        secret = hmac.digest(settings.SECRET_KEY.encode(), b"traffic:" + salt, "sha512")
        self._cipher, self._hasher = AESGCM(secret[:32]), blake2b(key=secret[32:], digest_size=8)
        self.check = self.hash("key")

    def hash(self, *parts: str) -> int:
        """A signed 64-bit number. The first part says what kind of thing is hashed."""
        hasher = self._hasher.copy()
        hasher.update(orjson.dumps(parts))
        return int.from_bytes(hasher.digest(), signed=True)

    def seal(self, value: Any) -> bytes:
        return vault.seal(self._cipher, zlib.compress(orjson.dumps(value), 1))

    def unseal(self, sealed: bytes | memoryview) -> Any:
        return orjson.loads(zlib.decompress(vault.unseal(self._cipher, bytes(sealed))))
