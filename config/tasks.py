"""What every worker does besides tasks."""

from typing import Any

from celery import signals

from config.celery import app
from config.operations.health import Pulse

app.steps["consumer"].add(Pulse)


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """With a receiver here, Celery leaves the LOGGING setting alone."""
