"""What every worker does besides tasks."""

import signal
import warnings
from typing import Any

from celery import signals
from celery.exceptions import CPendingDeprecationWarning

from config.celery import app
from config.operations.health import Pulse

app.steps["consumer"].add(Pulse)


@signals.worker_ready.connect
def stop_promptly(**_: Any) -> None:
    """Celery would wait for its tasks, and the call driver runs for as long as calls flow."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.getsignal(signal.SIGQUIT))


@signals.worker_ready.connect
def skip_advice_on_reconnecting(**_: Any) -> None:
    """It concerns tasks that are acknowledged late, and we have none."""
    warnings.simplefilter("ignore", CPendingDeprecationWarning)


@signals.setup_logging.connect
def keep_djangos_logging(**_: Any) -> None:
    """With a receiver here, Celery leaves the LOGGING setting alone."""
