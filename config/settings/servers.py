"""Where PostgreSQL, Redis, the logs and the installation's own files are."""

import os
from urllib.parse import urlsplit

import environ

from config.installation.addresses import origin
from config.installation.errors import Problem
from config.installation.folder import Folder
from config.operations.logs import not_a_health_probe
from config.settings.base import OWN_APPS

env = environ.Env()
_folder = Folder()

DATA_DIR = _folder.path
SECRET_KEY = _folder.secret_key()
PUBLIC_URL = origin(os.environ.get("UNSEAT_PUBLIC_URL") or _folder.address().public_url)
METRICS_TOKEN = env("UNSEAT_METRICS_TOKEN", default="")


def _server_url(variable: str, *schemes: str) -> str:
    url = os.environ.get(variable, "").strip()
    if url and url.partition("://")[0] not in schemes:
        raise Problem(
            f"{variable} must start with {schemes[0]}://, or be unset for a built-in one."
        )
    try:
        urlsplit(url).port  # noqa: B018
    except ValueError:
        raise Problem(
            f"{variable} is not a URL. In a password, write # as %23, / as %2F and ? as %3F."
        ) from None
    return url


_database = env.db_url_config(
    _server_url("DATABASE_URL", "postgres", "postgresql")
    or f"postgres://unseat@/{_folder.sockets}/postgres"
)
_options = _database.setdefault("OPTIONS", {})
_options.setdefault("connect_timeout", 5)
# Compiling costs more than it saves on queries as short as ours.
_options["options"] = f"-c jit=off {_options.get('options', '')}"
# For `common.prepared_sql.fetch`: Django binds its own queries on the client, and prepares none.
# Left to choose, PostgreSQL plans the review queue's query anew each time, at four times its cost.
_options["options"] += " -c plan_cache_mode=force_generic_plan"
_options.setdefault("prepare_threshold", 2)
DATABASES = {"default": _database | {"CONN_HEALTH_CHECKS": True}}

REDIS_URL = _server_url("REDIS_URL", "redis", "rediss", "unix") or f"unix://{_folder.sockets}/redis"
CACHES = {
    "default": {
        "BACKEND": "config.operations.cache.OwnKeysCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "unseat",
        "OPTIONS": {"socket_connect_timeout": 2, "socket_timeout": 2},
    }
}
# Celery obeys this variable before any setting, and has its own name for a socket.
os.environ["CELERY_BROKER_URL"] = REDIS_URL.replace("unix://", "redis+socket://")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "config.operations.logs.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "lines"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"filters": [not_a_health_probe]},
        **{app: {"level": "INFO"} for app in ["common", *OWN_APPS]},
    },
}
