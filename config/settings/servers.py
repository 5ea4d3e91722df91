"""Where PostgreSQL, Redis and the installation's own files are."""

from pathlib import Path

import environ

env = environ.Env()

DATA_DIR = env("UNSEAT_DATA_DIR", cast=Path)
SECRET_KEY = env("UNSEAT_SECRET_KEY")
PUBLIC_URL = env("UNSEAT_PUBLIC_URL", default="http://127.0.0.1:8000")
REDIS_URL = env("REDIS_URL")
DATABASES = {"default": env.db("DATABASE_URL")}
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
}
