"""From an uploaded file to a set that is ready, or to a build for a worker.

With `keep`, a file of up to 50,000 rows and 50 million characters is ready at once.
"""

import hashlib
import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import IO, Any

import orjson
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.models import User
from common.errors import Conflict
from models_registry import jobs
from models_registry.controls import Controls
from models_registry.models import Job
from replay_sets import limits, sampling
from replay_sets.building import lifecycle
from replay_sets.building.options import Options
from replay_sets.models import Build, Privacy, Prompt, ReplaySet, Upload
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.survey import PromptFile, Survey
from replay_sets.services import fill
from replay_sets.vault import Vault

JOB_KIND = "replay_set"
# Raise it when a file may give other prompts than before, so that no older set is reused for it.
READING_VERSION = 4
# This much of a file is read while its sender waits. A worker reads a longer one.
AT_ONCE_ROWS = 50_000
AT_ONCE_CHARACTERS = 50 * limits.MB


@contextmanager
def refusing_file() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise ValidationError({"file": str(error)}) from None


def survey_start(file: IO[bytes], options: Options, rows: int | None = None) -> PromptFile:
    """Survey the file, or the start of a long one."""
    most = rows or AT_ONCE_ROWS
    with refusing_file():
        opened = options.open(file)
        opened.read(lambda seen: seen.rows <= most and seen.characters_read <= AT_ONCE_CHARACTERS)
    return opened


def draw_prompts(survey: Survey, options: Options) -> tuple[sampling.Draw, dict[str, Any]]:
    """The prompts that the file's own categories put in the set, and the report on them."""
    size = options.size or survey.distinct
    if size >= survey.distinct and not options.shares:
        drawn = sampling.everything(survey.by_category)
        return drawn, survey.report_on(drawn.counts)
    drawn = sampling.draw(survey.by_category, size, options.shares, options.seed)
    if not drawn.counts:
        raise Unreadable(
            "No prompt is in a category of the mix. Name the `category_column`, or choose a"
            " `classifier`.",
            f"The file has: {', '.join(each or 'none' for each in list(survey.by_category)[:9])}.",
        )
    sampled = {"sample": options.size, "seed": options.seed, "wanted": drawn.wanted}
    return drawn, survey.report_on(drawn.counts) | sampled


@transaction.atomic
def start_from(upload: Upload, name: str, options: Options) -> ReplaySet:
    if not Upload.objects.filter(pk=upload.pk).delete()[0]:
        raise Conflict("This upload has been used or discarded.")
    vault = Vault(upload.vault)
    return start(name, vault.file(), options, upload.owner, vault=vault)[0]


@transaction.atomic
def start(
    name: str,
    file: IO[bytes],
    options: Options,
    actor: User | None,
    *,
    reuse: bool = False,
    vault: Vault | None = None,
    salt: str = "",
) -> tuple[ReplaySet, bool]:
    """The set, and whether it is new. With `reuse`, an equal one is given back instead.

    `vault` is the one that holds the file already, if any does. Sets with one `salt` give a detail
    the same stand-in.
    """
    digest = digest_of(file)
    source = source_of(digest, options)
    if reuse and (same := reusable().filter(source=source).first()):
        return same, False
    opened = survey_start(file, options)
    replay_set = ReplaySet.objects.create(name=name, privacy=options.privacy, source=source)
    if _is_scrubbed_export(digest, options):
        options = replace(options, privacy=Privacy.KEEP)
    if opened.survey.complete and not options.classifier:
        with refusing_file():
            drawn, report = draw_prompts(opened.survey, options)
        if options.is_plain:
            replay_set.report = report
            fill(replay_set, (item for _, item in opened.items(drawn.counts)), actor)
            if vault:
                vault.drop()
            return _older_twin(replay_set) if reuse else (replay_set, True)
    if not vault:
        vault = Vault.create()
        vault.put_file(file)
    vault.put("options", {0: asdict(options), 1: salt or salt_for(opened.survey)})
    Build.objects.create(
        replay_set=replay_set,
        job=jobs.start(JOB_KIND, spend_cap_usd=options.spend_cap_usd),
        actor=actor,
        vault=vault.name,
        expires_at=timezone.now() + lifecycle.IDLE_BUILD_LIFETIME,
    )
    audit.record(actor, "replay_set.started", replay_set, privacy=replay_set.privacy)
    return replay_set, True


@transaction.atomic
def find(file: IO[bytes], options: Options, actor: User) -> ReplaySet | None:
    """The set that an import with `reuse` would give back. Nothing is stored."""
    replay_set, is_new = start("trial", file, options, actor, reuse=True)
    transaction.set_rollback(True)
    return None if is_new else replay_set


def digest_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]


def source_of(digest: bytes, options: Options) -> str:
    """By which a set is known to come from the file with this digest, read in this way."""
    return _keyed(digest + orjson.dumps([READING_VERSION, options.recipe()])).hex()


def salt_for(survey: Survey) -> str:
    """The same prompts get the same stand-ins."""
    return _keyed(survey.content.digest()).hex()


def _keyed(data: bytes) -> bytes:
    return hmac.digest(settings.SECRET_KEY.encode(), b"replay set:" + data, "sha256")


def reusable() -> QuerySet[ReplaySet]:
    purged = Prompt.objects.filter(replay_set=OuterRef("pk"), purged=True)
    ready = ReplaySet.objects.filter(status=ReplaySet.Status.READY, internal=False)
    return ready.exclude(Exists(purged)).order_by("pk")


def _is_scrubbed_export(digest: bytes, options: Options) -> bool:
    """Scrubbing a scrubbed set's export with no new rule would only replace its stand-ins."""
    if options.privacy != Privacy.SCRUB or options.terms or options.patterns or options.second_pass:
        return False
    return reusable().filter(sha256=digest.hex()).exclude(privacy=Privacy.KEEP).exists()


def _older_twin(made: ReplaySet) -> tuple[ReplaySet, bool]:
    twin = reusable().filter(sha256=made.sha256, pk__lt=made.pk).first()
    if not twin:
        return made, True
    transaction.set_rollback(True)
    twin.report = made.report  # not saved: the sender is told what was left out of this file
    return twin, False


@transaction.atomic
def keep_for_preview(owner: User, name: str, privacy: str, file: IO[bytes], suffix: str) -> Upload:
    vault = Vault.create()
    vault.put_file(file)
    return Upload.objects.create(
        owner=owner,
        name=name,
        privacy=privacy,
        suffix=suffix,
        vault=vault.name,
        expires_at=timezone.now() + lifecycle.PREVIEW_LIFETIME,
    )


class BuildControls(Controls):
    """Only Unseat pauses a build, as at its spend cap. An admin resumes or cancels it."""

    audited_as = "replay_set"
    subject: ReplaySet

    def job(self) -> Job:
        build = Build.objects.filter(replay_set=self.subject, job__status=Job.Status.PAUSED).first()
        if not build:
            raise Conflict("It is not paused.")
        return build.job

    def stop(self, actor: User) -> bool:
        """Fail the set, which also destroys the text that its build holds."""
        if not lifecycle.fail(self.subject.pk, f"{actor} cancelled it."):
            raise Conflict("It is not being built, so there is nothing to cancel.")
        return True
