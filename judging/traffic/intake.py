"""Adding calls to a workload's sample, a batch at a time.

A call with an id is in the sample once, however often it is sent, but the totals know a repeat only
among the last 200,000 calls. A row with no id is a new call each time.
"""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, NamedTuple

import orjson
from django.utils import timezone

from common.prepared_sql import fetch
from judging.models import TrafficDay, TrafficSettings
from judging.traffic import arrivals, sample
from judging.traffic.arrivals import FILTERED, REPEATED, TAKEN, Arrival
from judging.traffic.filters import Filter
from judging.traffic.sample import HeldCall, Sample
from replay_sets import limits
from replay_sets.batching import in_batches
from replay_sets.reading.conversation_ids import TRACE_IDS, ids_in
from replay_sets.reading.conversations import most_calls_of_an_id
from replay_sets.reading.live import LoggedCall, Skipped, calls_in_file

BATCH_CALLS, BATCH_BYTES = 1000, 8 * limits.MB
RECEIPTS = 200_000
COMMON_IDS, COMMON_IDS_MEMORY = 30, 100_000  # how many are counted, and over how many calls
ALL_CALLS = "all"
FIRST_CONVERSATION = 20  # calls. So many may be all the traffic so far, and still be one
PAUSE_EVERY = 0.0003  # seconds
HAS_IMAGE = Skipped("it holds an image, which can't be scrubbed", is_call=True)

RECEIVE = """
WITH forgotten AS (
    DELETE FROM judging_trafficreceipt WHERE sample_id = %(sample)s AND after < %(oldest)s
)
INSERT INTO judging_trafficreceipt (sample_id, after, mark)
SELECT %(sample)s, %(after)s, unnest(%(marks)b::bigint[])
ON CONFLICT DO NOTHING RETURNING mark
"""
HOLD = """
INSERT INTO judging_trafficcall AS held
    (sample_id, day, passes, conversation, source, rank, lot, sealed)
SELECT %(sample)s, %(day)s, true, * FROM unnest(
    %(conversations)b::bigint[], %(sources)b::bigint[], %(ranks)b::float8[], %(lots)b::bigint[],
    %(sealed)b::bytea[]
)
ON CONFLICT (sample_id, day, conversation, source) DO UPDATE
SET rank = excluded.rank, lot = excluded.lot, sealed = excluded.sealed, passes = true
WHERE excluded.lot < held.lot OR NOT held.passes
RETURNING octet_length(sealed)
"""

_thread = threading.local()


@dataclass
class Received:
    counts: Counter[Arrival] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    """Calls that make no prompt, by reason. The sender may be able to mend those."""

    @property
    def taken(self) -> int:
        return sum(count for each, count in self.counts.items() if each.reason == TAKEN)


class Taken(NamedTuple):
    lot: int
    call: LoggedCall


def add_file(workload_id: int, file: IO[bytes], suffix: str, **columns: str) -> Received:
    """Nothing is taken from a broken file, so that it can be mended and sent again."""
    batches = _batches(calls_in_file(file, suffix, **columns))
    first = next(batches, [])
    if not sum(1 for _ in batches):
        return _add_batches(workload_id, [first])
    return add(workload_id, calls_in_file(file, suffix, **columns))


def add(workload_id: int, calls: Iterable[LoggedCall | Skipped]) -> Received:
    return _add_batches(workload_id, _batches(calls))


def pause() -> None:
    """Let other threads run now and then, or each of a reviewer's queries would wait 5 ms."""
    if time.perf_counter() > getattr(_thread, "pause_at", 0):
        time.sleep(0)
        _thread.pause_at = time.perf_counter() + PAUSE_EVERY


def _batches(calls: Iterable[LoggedCall | Skipped]) -> Iterator[list[LoggedCall | Skipped]]:
    def weight(call: LoggedCall | Skipped) -> int:
        pause()
        return len(orjson.dumps(call.item.record())) if isinstance(call, LoggedCall) else 0

    usable = (HAS_IMAGE if isinstance(c, LoggedCall) and c.item.has_images else c for c in calls)
    return in_batches(usable, weight, BATCH_BYTES, BATCH_CALLS)


def _add_batches(workload_id: int, batches: Iterable[list[LoggedCall | Skipped]]) -> Received:
    received = Received()
    for batch in filter(None, batches):
        skipped = [each for each in batch if isinstance(each, Skipped)]
        calls = [each for each in batch if isinstance(each, LoggedCall)]
        counts = Counter(Arrival("", "", each.reason) for each in skipped)
        with sample.changing(workload_id) as held:
            today, _ = held.row.days.get_or_create(day=timezone.localdate())
            _hold(held, today, _take(held, calls, counts))
            arrivals.add(today, held.key, counts)
            today.save(update_fields=["sealed_arrivals"])
            held.row.last_received_at = timezone.now()
            if held.row.growth > sample.TRIM_AT_GROWTH:
                held.trim()
        for arrival, count in counts.items():
            received.counts[Arrival("", "", arrival.reason)] += count
        received.rejected.update(each.reason for each in skipped if each.is_call)
    return received


def _take(held: Sample, calls: list[LoggedCall], counts: Counter[Arrival]) -> list[Taken]:
    """Those that are new and pass the filter. All are added to `counts`."""
    settings = TrafficSettings.objects.filter(workload=held.row.workload_id)
    rules = Filter(chain.from_iterable(settings.values_list("filter", flat=True)))
    marks = [_mark(held, call) for call in calls]
    named = [mark for mark, call in zip(marks, calls, strict=True) if call.identity]
    before = held.row.received
    rows = fetch(RECEIVE, sample=held.row.pk, after=before, oldest=before - RECEIPTS, marks=named)
    new, taken = {row.mark for row in rows}, []
    for mark, call in zip(marks, calls, strict=True):
        if call.identity and mark not in new:
            counts[Arrival("", "", REPEATED)] += call.item.count
            continue
        new.discard(mark)
        held.row.received += 1
        if passes := rules.takes(call.model, call.name, call.attributes):
            taken.append(Taken(mark, call))
        counts[Arrival(call.model, call.name, TAKEN if passes else FILTERED)] += call.item.count
    return taken


def _mark(held: Sample, call: LoggedCall) -> int:
    """The prompt is part of it, since two files may both number their rows from 1."""
    pause()
    if not call.identity:
        return secrets.randbits(64) - 2**63
    return held.key.hash("call", call.identity, call.item.request_fingerprint().hex())


def _hold(held: Sample, today: TrafficDay, taken: list[Taken]) -> None:
    drawn: dict[tuple[int, int], tuple[float, Taken, bool]] = {}
    ids = _conversations(held, [call for _, call in taken])
    for each, conversation in sorted(zip(taken, ids, strict=True), key=lambda pair: pair[0].lot):
        pause()
        unit = conversation or held.key.hash("lone call", str(each.lot))
        rank = sample.rank_of(unit, each.call.item.count)
        if rank < today.bar:
            source = held.key.hash("source", each.call.model, each.call.name)
            drawn.setdefault((unit, source), (rank, each, bool(conversation)))
    if not drawn:
        return
    stored = fetch(
        HOLD,
        sample=held.row.pk,
        day=today.day,
        conversations=[conversation for conversation, _ in drawn],
        sources=[source for _, source in drawn],
        ranks=[rank for rank, _, _ in drawn.values()],
        lots=[each.lot for _, each, _ in drawn.values()],
        sealed=[_sealed(held, each.call, has_id) for _, each, has_id in drawn.values()],
    )
    sizes = [size for (size,) in stored]
    held.row.growth += max(len(sizes) / sample.MOST_CALLS, sum(sizes) / sample.MOST_BYTES)


def _sealed(held: Sample, call: LoggedCall, has_id: bool) -> bytes:
    is_trace = call.identity.startswith(call.conversation) or any(
        kind in TRACE_IDS and value == call.conversation for kind, value in ids_in(call.attributes)
    )
    kept = HeldCall(call.item, call.model, call.name, call.attributes, has_id and not is_trace)
    return held.key.seal(kept.record())


def _conversations(held: Sample, calls: list[LoggedCall]) -> list[int]:
    """A hash of each call's conversation id, or 0 if it has none.

    As in an import, an id on very many calls names a project or a server, and is ignored. Only the
    commonest ids are counted, and the counts fade, so that they take little room.
    """
    ids = [held.key.hash("id", call.conversation) if call.conversation else 0 for call in calls]
    uses = Counter(held.row.common_ids)
    uses.update(str(each) for each in ids if each)
    uses[ALL_CALLS] += len(ids)
    most = max(FIRST_CONVERSATION, most_calls_of_an_id(uses[ALL_CALLS]))
    fading = 2 if uses[ALL_CALLS] > COMMON_IDS_MEMORY else 1
    held.row.common_ids = {name: count // fading for name, count in uses.most_common(COMMON_IDS)}
    return [0 if uses[str(each)] > most else each for each in ids]
