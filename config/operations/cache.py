from django.core.cache.backends.redis import RedisCache


class OwnKeysCache(RedisCache):
    """Django's `clear` would flush the whole Redis database, whoever else uses it."""

    def clear(self) -> None:
        client = self._cache.get_client(write=True)
        if keys := list(client.scan_iter(f"{self.key_prefix}:*", count=1000)):
            client.delete(*keys)
