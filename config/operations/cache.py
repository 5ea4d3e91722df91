from django.conf import settings
from django.core.cache.backends.redis import RedisCache
from redis import Redis


class OwnKeysCache(RedisCache):
    """Django's `clear` would flush the whole Redis database, whoever else uses it."""

    def clear(self) -> None:
        with Redis.from_url(settings.REDIS_URL, socket_timeout=2) as redis:
            if keys := list(redis.scan_iter(f"{self.key_prefix}:*", count=1000)):
                redis.delete(*keys)
