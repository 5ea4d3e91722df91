"""Downloading the scrubbing model as an errand, so that builds that don't need it go on."""

import asyncio
import os
import sys
from contextlib import suppress

from common import errands
from models_registry import jobs
from models_registry.models import Job
from replay_sets.building import lifecycle
from replay_sets.building.options import Options
from replay_sets.building.stages import STAGES
from replay_sets.models import Build
from replay_sets.scrubbing.model import files
from replay_sets.scrubbing.process import IMPORT_ROOT
from replay_sets.vault import Vault, VaultLost

THE_MODEL = 0  # the errand's subject: all builds wait for the same download
MOST_HOURS = 3.0


def is_awaited_by(build: Build) -> bool:
    if files.FOLDER.is_dir() or build.stage not in STAGES:
        return False
    try:
        return Options(**Vault(build.vault).one("options")).scrubs
    except VaultLost:  # its next advance fails it
        return False


def _waiting_builds() -> list[Build]:
    return list(filter(is_awaited_by, Build.objects.filter(job__status=Job.Status.RUNNING)))


@errands.Errand
def download(_: int) -> None:
    """It stops once no build is left that needs it."""
    with suppress(errands.Unwanted):
        if _is_wanted() and (error := errands.wait_for(_install(), _is_wanted)):
            for build in _waiting_builds():
                lifecycle.fail(
                    build.replay_set_id,
                    "The scrubbing model could not be loaded. Its first use downloads it from"
                    " Hugging Face, unless UNSEAT_SCRUB_MODEL names a folder with its files."
                    f" ({error})",
                )
    for job_id in Build.objects.filter(stage__in=STAGES).values_list("job", flat=True):
        jobs.nudge(job_id)


def _is_wanted() -> bool:
    return bool(_waiting_builds())


async def _install() -> str:
    """In a process of its own, which can be stopped. Returns what went wrong, if anything."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", files.__name__),
        cwd=IMPORT_ROOT,
        env=os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"},
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        async with asyncio.timeout(MOST_HOURS * 3600):
            _, said = await process.communicate()
    except TimeoutError:
        return f"It took over {MOST_HOURS:g} hours."
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode and process.returncode > 0:  # after a signal, it is started again
        return said.decode(errors="replace").strip().rpartition("\n")[2]
    return ""
