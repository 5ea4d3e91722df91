# ruff: noqa: F401
from django.apps import AppConfig


class BenchmarkHubConfig(AppConfig):
    name = "benchmark_hub"

    def ready(self) -> None:
        """Register its tasks, signal receivers, and the functions that build and advance jobs."""
        import benchmark_hub.advancing
        import benchmark_hub.library
