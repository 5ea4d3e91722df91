"""The Celery app. Messages only wake workers; the work itself is rows in PostgreSQL."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

PERIODIC = {  # seconds
    "models_registry.tasks.sweep": 5,
    "judging.webhooks.tasks.deliver": 10,
    "judging.latency.tasks.sample_after_waivers": 30,
    "judging.cost.tasks.reprice": 60,
    "judging.expiry.tasks.watch": 60,
    "reviews.replay_sets.tasks.end_abandoned": 60,
    "reviews.reviewing.tasks.tie_skipped_pairs": 60,
}

app = Celery("unseat")
app.set_default()
app.add_defaults(
    lambda: {
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        # The sweep repeats whatever was lost, so a message is never retried or redelivered.
        "task_publish_retry": False,
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "beat_schedule": {
            task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
            for task, seconds in PERIODIC.items()
        },
    }
)
app.autodiscover_tasks()
