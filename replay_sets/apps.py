# ruff: noqa: F401
from django.apps import AppConfig


class ReplaySetsConfig(AppConfig):
    name = "replay_sets"

    def ready(self) -> None:
        """Register its tasks, signal receivers, and the functions that build and advance jobs."""
        import replay_sets.tasks
