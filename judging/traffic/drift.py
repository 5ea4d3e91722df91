"""Whether the standing verdict still speaks for the traffic. The verdict itself never changes."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from random import Random

from django.db import transaction
from django.utils import timezone

from common import locks
from common.locks import Lock
from judging.findings.topics import model_files
from judging.models import TrafficDrift, TrafficSample, Verdict
from judging.traffic import cutting, facets, telling
from judging.traffic.facets import Facet, Profile
from judging.traffic.sample import DAYS, MOST_CALLS, Sample
from replay_sets.items import REQUEST_FIELDS, Item
from replay_sets.models import Privacy, Prompt, ReplaySet
from reviews.models import Workload

RECENT_DAYS = 7  # a whole week, or each weekend would be a shift
ENOUGH, FEWEST, DRAWS = 200, 30, 750  # for a week to do; to compare at all; of each side
AGAIN_AFTER, AGAIN_AT_GROWTH = timedelta(days=1), 1.25


def standing_verdict(workload: Workload) -> Verdict | None:
    """The latest that says to keep the default or to promote, and is not stale."""
    its = Verdict.objects.filter(evaluation__workload=workload, evaluation__is_check=False)
    decided = its.filter(decision__in=[Verdict.Decision.KEEP, Verdict.Decision.PROMOTE])
    current = decided.select_related("evaluation__replay_set")
    return current.order_by("-evaluation", "-promoted", "-decided_at").first()


def latest(workload: Workload) -> TrafficDrift | None:
    rows = TrafficDrift.objects.filter(workload=workload)
    return rows.select_related("replay_set").first()


def keep_up(workload: Workload) -> None:
    """Compare them again, if anything has changed enough."""
    if not (held := Sample.of(workload.pk)):
        return
    verdict, last = standing_verdict(workload), latest(workload)
    replay_set = verdict.evaluation.replay_set if verdict else workload.replay_set
    if not (
        last
        and (last.verdict_id, last.replay_set_id) == (verdict and verdict.pk, replay_set.pk)
        and last.worked_out_at + AGAIN_AFTER > timezone.now()
        and not _has_grown(held, last)
        and not (last.lacks_model and model_files.is_installed())
    ):
        _work_out(workload, held, verdict, replay_set)


def _has_grown(held: Sample, last: TrafficDrift) -> bool:
    """Only a young sample is compared more than daily, since comparing takes the cores a while."""
    enough = last.received * (AGAIN_AT_GROWTH if last.facets else 1)
    return last.received < MOST_CALLS and held.row.received > enough


def _work_out(
    workload: Workload, held: Sample, verdict: Verdict | None, replay_set: ReplaySet
) -> None:
    days, counts = RECENT_DAYS, cutting.one_of_each_conversation(held, RECENT_DAYS)
    if counts.total() < ENOUGH:
        days, counts = DAYS, cutting.one_of_each_conversation(held, DAYS)
    drawn = _draw(counts)
    profiles = {pk: Profile.of(call.item) for pk, call in held.read(set(drawn))}
    in_traffic = [profiles[pk] for pk in drawn if pk in profiles]
    in_set = _of_sets([replay_set, *(verdict.evaluation.added_sets.all() if verdict else ())])
    found, has_model = [], model_files.is_installed()
    if in_set and len(in_traffic) >= FEWEST:
        rebuilt = replay_set.privacy == Privacy.REBUILD
        found = list(facets.compare(in_set, in_traffic, with_topics=has_model, rebuilt=rebuilt))
    drift = {
        "workload": workload,
        "replay_set": replay_set,
        "verdict": verdict,
        "worked_out_at": timezone.now(),
        "received": held.row.received,
        "lacks_model": bool(found) and not (has_model or replay_set.is_demo),
        "shifted": any(facet.shift for facet in found),
        "summary": _summary(found, verdict, len(in_set), days),
        "facets": list(map(asdict, found)),
    }
    with transaction.atomic():
        locks.share(Lock.WRITING_EVIDENCE)
        unrevised = TrafficSample.objects.filter(pk=held.row.pk, revision=held.row.revision)
        if unrevised.select_for_update(no_key=True).exists():
            telling.tell_once(TrafficDrift.objects.update_or_create(drift, sample=held.row)[0])


def _draw(counts: Mapping[int, int]) -> list[int]:
    size = min(DRAWS, sum(counts.values()))
    return Random(0).sample(list(counts), size, counts=counts.values()) if size else []


def _of_sets(sets: list[ReplaySet]) -> list[Profile]:
    prompts = Prompt.objects.filter(replay_set__in=sets, purged=False)
    rows = list(prompts.order_by("pk").values_list("pk", "count", "replay_set", "conversation_id"))
    Random(0).shuffle(rows)
    one_of_each = {(its_set, talk or -pk): (pk, count) for pk, count, its_set, talk in rows}
    drawn, profiles = _draw(dict(one_of_each.values())), {}
    for row in prompts.filter(pk__in=drawn).iterator(20):
        # Traffic is never labelled by a classifier, so its categories would be other ones.
        category = "" if row.model_labelled else row.category
        request = {name: getattr(row, name) for name in REQUEST_FIELDS}
        profiles[row.pk] = Profile.of(Item(**request, category=category))
    return [profiles[pk] for pk in drawn if pk in profiles]


def _summary(found: list[Facet], verdict: Verdict | None, set_size: int, days: int) -> str:
    if not set_size:
        return "The set's prompts were purged, so the traffic can't be compared with them."
    if not found:
        return f"Comparing the traffic with the set takes {FEWEST} conversations."
    subject = "the set behind the latest decision" if verdict else "the workload's set"
    shifts = [
        f"By {facet.name.lower()}, “{row.name}” is {row.in_traffic:.0%} of the traffic and"
        f" {row.in_set:.0%} of the set."
        for facet in found
        if (row := facet.shift)
    ]
    if not shifts:
        small = " The set is so small that only a large shift would show." * (set_size < 100)
        return f"The last {days} days' traffic shows no clear shift from {subject}.{small}"
    return f"The last {days} days' traffic is no longer like {subject}. {' '.join(shifts)}"
