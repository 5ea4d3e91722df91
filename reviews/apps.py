from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "reviews"

    def ready(self) -> None:
        """Register the tasks, builders, advancers and signal receivers."""
        import reviews.checks.tasks
        import reviews.replay_sets.tasks
        import reviews.requests
        import reviews.reviewing.tasks  # noqa: F401
