# ruff: noqa: F401
from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "reviews"

    def ready(self) -> None:
        """Register its tasks, signal receivers, and the functions that build and advance jobs."""
        import reviews.acceptance.tasks
        import reviews.answers
        import reviews.purging
        import reviews.reviewing.tasks
        import reviews.workloads
