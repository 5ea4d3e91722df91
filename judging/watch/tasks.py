"""What keeps watches going: the clock, entered prices, and changes to a default."""

from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from judging.models import DefaultChange, Screening, Sighting, Watch
from judging.signals import default_changed
from judging.watch import looking, tending
from models_registry.jobs import job_finished
from models_registry.models import Arm, Job
from models_registry.signals import price_changed

State = Sighting.State

LOOK_EVERY = timedelta(hours=6)


@shared_task
def tend_watches() -> None:
    unbilled = Screening.objects.filter(ended_at=None).values("sighting__watch")
    for watch in Watch.objects.filter(Q(enabled=True) | Q(pk__in=unbilled)):
        is_due = not watch.looked_at or watch.looked_at <= timezone.now() - LOOK_EVERY
        if tending.keep_up(watch.pk) or is_due:
            looking.look.start(watch.pk)


@receiver(job_finished)
def on_finished(job: Job, **_: Any) -> None:
    """A screening's result, and the next screening, need not wait for the clock."""
    its = Screening.objects.filter(job=job, ended_at=None)
    for pk in its.values_list("sighting__watch", flat=True):
        looking.look.start(pk)


@receiver(price_changed)
def on_price(arm: Arm, **_: Any) -> None:
    """An entered price need not wait for the next look. The watch's own have a source."""
    if arm.prices.filter(source="").exists():
        for pk in Watch.objects.filter(providers=arm.provider_id).values_list("pk", flat=True):
            looking.look.start(pk)


@receiver(default_changed)
def on_new_default(change: DefaultChange, **_: Any) -> None:
    """What looked better than the old default may not beat the new one."""
    if watch := Watch.objects.filter(pk=change.workload_id).first():
        tending.note_evaluated(watch)
        tending.screen_again(watch.sightings.filter(state=State.PROMISING))
