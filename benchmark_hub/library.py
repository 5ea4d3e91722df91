"""Loading a benchmark's items, from an upload or from its publisher.

A download is given up after an hour, or after a minute that brings less than 500 kB. The
publishers' addresses were checked against public code that uses them, and downloading was tested on
loopback.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, cast
from urllib.parse import quote, urljoin

import orjson
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from benchmark_hub.files import Source
from benchmark_hub.kinds import KINDS, ORIGINAL, PUBLIC
from benchmark_hub.kinds.base import Item, Public
from benchmark_hub.models import Benchmark, BenchmarkItem, HubSettings
from common import errands, outbound, sealing
from common.errors import Conflict
from models_registry import jobs
from models_registry.models import Job
from replay_sets.limits import FILE_BYTES, MB
from replay_sets.models import ReplaySet
from replay_sets.reading.errors import Unreadable

Status = ReplaySet.Status
DOWNLOAD = "benchmark-download"
LIMITS = outbound.Limits(
    seconds=3600, most_bytes=FILE_BYTES, redirects=20
)  # the hour is for all files
# A download that brings less than this is given up: it would not end within the hour.
LEAST_BYTES, IN_SECONDS = 500_000, 60.0
DO_IT_YOURSELF = "Try again, or download it yourself and upload it."


def load(kind: str, file: UploadedFile | None, actor: User) -> Benchmark:
    """From `file` at once, or without one from the publisher, in the background."""
    if kind not in KINDS:
        raise ValidationError({"kind": f"Choose from: {', '.join(KINDS)}."})
    if kind in ORIGINAL:
        if file:
            raise ValidationError({"file": f"{KINDS[kind].name} generates its own items."})
        return original(kind)
    benchmark = _upload(PUBLIC[kind], file) if file else _start_download(PUBLIC[kind])
    audit.record(actor, "benchmark.loaded", benchmark, source=benchmark.source)
    return benchmark


def original(kind: str) -> Benchmark:
    return Benchmark.objects.filter(kind=kind).order_by("pk").first() or Benchmark.objects.create(
        kind=kind, source="generated"
    )


def current(kind: str) -> Benchmark:
    """The items that were loaded last."""
    if kind in ORIGINAL:
        return original(kind)
    ready = Benchmark.objects.filter(kind=kind, status=Status.READY)
    if benchmark := ready.order_by("loaded_at").last():
        return benchmark
    raise ValidationError({"benchmark": f"Load the items of {KINDS[kind].name} first."})


def _upload(definition: Public, file: UploadedFile) -> Benchmark:
    source = Source(file.name or "upload", cast(IO[bytes], file.file))
    try:
        if (file.size or 0) > FILE_BYTES:
            raise Unreadable(f"The file is over {FILE_BYTES // MB:,} MB.")
        items = _read(definition, source)
    except Unreadable as error:
        raise ValidationError(
            {"file": f"{error} {definition.name} takes {definition.file_help}."}
        ) from error
    if definition.one_item_files and not source.names():
        items = _with_loaded(definition, items)
    # The same items again are the same benchmark, so that its runs stay comparable.
    same = Benchmark.objects.filter(kind=definition.slug, sha256=_digest(items))
    if benchmark := same.first():
        same.update(loaded_at=timezone.now())
        return benchmark
    return _store(Benchmark(kind=definition.slug, source=source.name), items)


def _with_loaded(definition: Public, items: list[Item]) -> list[Item]:
    ready = Benchmark.objects.filter(kind=definition.slug, status=Status.READY)
    latest = BenchmarkItem.objects.filter(benchmark=ready.order_by("loaded_at").last())
    loaded = [Item(**row) for row in latest.values("key", "category", "content")]
    new = [item for item in items if all(item.content != each.content for each in loaded)]
    if taken := {item.key for item in new} & {item.key for item in loaded}:
        message = f"Another item is called {min(taken)[:80]}. Rename the file to add this one."
        raise ValidationError({"file": message})
    return sorted([*loaded, *new], key=lambda item: item.key)


def _read(definition: Public, source: Source) -> list[Item]:
    if not (items := definition.read(source)):
        raise Unreadable("It holds no items.")
    key, uses = Counter(item.key for item in items).most_common(1)[0]
    if uses > 1:
        raise Unreadable(f"{uses} items have the id {key[:80]}.")
    return sorted(items, key=lambda item: item.key)


def _digest(items: list[Item]) -> str:
    digest = sha256()
    for item in items:
        digest.update(orjson.dumps(item))
    return digest.hexdigest()


@transaction.atomic
def _store(benchmark: Benchmark, items: list[Item]) -> Benchmark:
    benchmark.status, benchmark.loaded_at = Status.READY, timezone.now()
    benchmark.sha256, benchmark.item_count = _digest(items), len(items)
    benchmark.save()
    rows = (BenchmarkItem(benchmark=benchmark, **vars(item)) for item in items)
    BenchmarkItem.objects.bulk_create(rows, batch_size=200)
    return benchmark


def _token() -> str:
    stored = sealing.unseal(HubSettings.current().sealed_token)
    return stored or os.environ.get("HF_TOKEN", "").strip()


@transaction.atomic
def _start_download(definition: Public) -> Benchmark:
    if definition.gated and not _token():
        raise ValidationError(
            {
                "file": f"{definition.name} is gated. Accept its terms at {definition.home}"
                " and save a"
                " Hugging Face token in the benchmark settings, or upload its file."
            }
        )
    hugging_face = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    under_way = _downloading().filter(kind=definition.slug).first()
    return under_way or Benchmark.objects.create(
        kind=definition.slug,
        status=Status.BUILDING,
        source=urljoin(f"{hugging_face}/", definition.download),
        download=jobs.start(DOWNLOAD),
    )


@transaction.atomic
def cancel_download(benchmark: Benchmark, actor: User) -> None:
    """Items that were loaded earlier stay."""
    if not _end_download(benchmark.pk, f"The download was cancelled by {actor}."):
        raise Conflict("It is not being downloaded, so there is nothing to cancel.")
    audit.record(actor, "benchmark.download_cancelled", benchmark, source=benchmark.source)
    benchmark.refresh_from_db()


def _downloading() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(status=Status.BUILDING)


def _end_download(benchmark_id: int, error: str) -> bool:
    return bool(_downloading().filter(pk=benchmark_id).update(status=Status.FAILED, error=error))


@jobs.advances(DOWNLOAD)
def advance_download(job: Job) -> None:
    if benchmark := _downloading().filter(download=job).first():
        download.start(benchmark.pk)
    else:
        jobs.finish(job)


@errands.Errand
def download(benchmark_id: int) -> None:
    wanted = _downloading().filter(pk=benchmark_id)  # an admin may cancel or delete it at any time
    if not (benchmark := wanted.first()):
        return
    try:
        items = _fetch_items(PUBLIC[benchmark.kind], benchmark.source, wanted.exists)
        with transaction.atomic():
            if wanted.select_for_update().first():
                _store(benchmark, items)
    except errands.Unwanted:
        pass
    except (Unreadable, *outbound.FAILURES) as error:
        _end_download(benchmark_id, f"Could not load {benchmark.source}: {error}")
    assert benchmark.download_id
    jobs.nudge(benchmark.download_id)


def _fetch_items(definition: Public, url: str, is_wanted: Callable[[], bool]) -> list[Item]:
    headers = (
        {"Authorization": f"Bearer {token}"} if definition.gated and (token := _token()) else {}
    )
    deadline = time.monotonic() + LIMITS.seconds

    def fetch(address: str, file: IO[bytes]) -> None:
        if not is_wanted():
            raise errands.Unwanted
        limits = replace(LIMITS, seconds=deadline - time.monotonic())
        errands.wait_for(_fetch(address, headers, limits, file), is_wanted)

    def beside(name: str) -> bytes:
        fetch(urljoin(url, quote(name)), file := BytesIO())
        return file.getvalue()

    with TemporaryFile() as file:
        fetch(url, file)
        file.seek(0)
        return _read(definition, Source(url.rpartition("/")[2], file, beside))


async def _fetch(
    url: str, headers: dict[str, str], limits: outbound.Limits, file: IO[bytes]
) -> None:
    pace, size_due = asyncio.timeout(IN_SECONDS), LEAST_BYTES
    try:
        async with (
            pace,
            outbound.connect() as http,
            outbound.request(http, "GET", url, limits, headers=headers) as response,
        ):
            if response.status_code in (401, 403):
                raise Unreadable(
                    f"access was refused ({response.status_code}). If the benchmark is gated, check"
                    " the token, and that its account has accepted the terms."
                )
            if not response.is_success:
                raise Unreadable(f"{response.url.path} answered {response.status_code}.")
            async for chunk in response.aiter_bytes():
                file.write(chunk)
                if file.tell() >= size_due:
                    size_due = file.tell() + LEAST_BYTES
                    pace.reschedule(asyncio.get_running_loop().time() + IN_SECONDS)
    except outbound.TooLarge:
        raise Unreadable(f"it is over {FILE_BYTES // MB:,} MB.") from None
    except TimeoutError:
        slow = f"less than {LEAST_BYTES // 1000} kB came in {IN_SECONDS:g} seconds"
        why = slow if pace.expired() else "it took over an hour"
        raise Unreadable(f"{why}. {DO_IT_YOURSELF}") from None
