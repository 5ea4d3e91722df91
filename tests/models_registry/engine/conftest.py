from tests.models_registry.engine.plain_jobs import queue  # noqa: F401
