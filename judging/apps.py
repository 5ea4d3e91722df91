# ruff: noqa: F401
from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "judging"

    def ready(self) -> None:
        """Register its tasks, signal receivers, and the functions that build and advance jobs."""
        import judging.evaluations.advance
        import judging.evaluations.waits
        import judging.findings.purging
        import judging.findings.tasks
        import judging.findings.themes.searching
        import judging.judge.tasks
        import judging.notifications.tasks
        import judging.probes.tasks
        import judging.rechecks.behaviour
        import judging.rechecks.old_against_new
        import judging.rechecks.schedule
        import judging.reports.grid.word_index
        import judging.reports.memo.examples
        import judging.traffic.purging
        import judging.traffic.tasks
        import judging.trials.purging
        import judging.upkeep.prices
        import judging.upkeep.purges
        import judging.upkeep.refreshing
        import judging.upkeep.versions
        import judging.upkeep.waived_gates
        import judging.verdicts.receivers
        import judging.watch.tasks
