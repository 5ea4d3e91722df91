from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "judging"

    def ready(self) -> None:
        """Register the tasks, builders, advancers and signal receivers."""
        import judging.cost.tasks
        import judging.evaluations.advance
        import judging.expiry.tasks
        import judging.hub.tasks
        import judging.judge.tasks
        import judging.latency.tasks
        import judging.probes.tasks
        import judging.verdicts.receivers
        import judging.webhooks.tasks  # noqa: F401
