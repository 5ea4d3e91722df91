"""Making replay sets, and living with one."""

import json
from pathlib import Path
from random import Random

from benchmarks.features import inputs
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor
from tests.support.provider import ModelServer, Received


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    prompts = 4000 * scale
    _live_with(admin, timer, _import(admin, timer, prompts), prompts)
    _build(admin, timer, prompts)


def make(admin: Visitor, file: Path, privacy: str = "keep", **options: object) -> int:
    made = admin.post("replay-sets/", file, name=file.stem, privacy=privacy, **options)
    return admin.wait(f"replay-sets/{made['id']}/", "ready")["id"]


def _import(admin: Visitor, timer: Timer, prompts: int) -> int:
    file, other = (inputs.log(admin.folder / f"{name}.jsonl", prompts) for name in "ab")
    form = {"name": "set", "privacy": "keep"}
    preview = timer.job(
        f"preview a file of {prompts:,} prompts",
        rest=lambda: admin.post("replay-sets/preview/", file, **form),
        command=lambda: admin.command("set", "import", file, "--privacy=keep", "--preview"),
        page=lambda: admin.submit("/replay-sets/new/", file, **form),
    )
    return timer.job(
        "import it",
        page=lambda: admin.submit(preview, **form, build="1"),
        command=lambda: admin.command("set", "import", other, "--privacy=keep"),
        rest=lambda: make(admin, file),
    )


def _live_with(admin: Visitor, timer: Timer, pk: int, prompts: int) -> None:
    path = f"replay-sets/{pk}/"
    timer.view("browse the set", **admin.reads(f"/{path}", f"{path}prompts/"))
    timer.view(
        "search it for words that it lacks",
        **admin.reads(f"/{path}?q=never+said", f"{path}prompts/?q=never+said"),
        command=lambda: admin.command("set", "search", pk, "never said"),
    )
    timer.view(
        "search it for a common word", **admin.reads(f"/{path}?q=the", f"{path}prompts/?q=the")
    )
    timer.view("read a sample of it", **admin.reads(f"/{path}sample/", f"{path}sample/"))
    timer.job(
        "export it",
        rest=lambda: admin.download(f"{path}export/"),
        command=lambda: admin.command("set", "export", pk),
    )
    timer.job("export it as CSV", rest=lambda: admin.download(f"{path}export/csv/"))
    timer.job(
        "drop a prompt, as a new version",
        page=lambda: admin.submit(f"/{path}changes/", id="request-1", drop="1"),
        rest=lambda: admin.post(f"{path}edits/", changes=[{"id": "request-2", "drop": True}]),
        command=lambda: admin.command("set", "edit", pk, "request-3", "--drop"),
    )
    timer.job(
        "purge a prompt from five sets",
        page=lambda: admin.submit(f"/{path}purge/?id=request-4"),
        rest=lambda: admin.post(f"{path}purge/", id="request-5"),
        command=lambda: admin.command("set", "purge", pk, "request-6", "--yes"),
    )


def _build(admin: Visitor, timer: Timer, prompts: int) -> None:
    log = inputs.log(admin.folder / "log.jsonl", rows := 10 * prompts)
    timer.job(
        f"draw 4,000 to a mix from {rows:,} rows ({log.stat().st_size / 1e6:.0f} MB)",
        rest=lambda: make(admin, log, sample=4000, mix="preset"),
    )
    log = inputs.log(log, rows := prompts // 10)
    timer.job(f"scrub {rows:,} prompts", rest=lambda: make(admin, log, "scrub"))
    log = inputs.log(log, rows := prompts // 40)
    with ModelServer() as server:
        server.answer = _rewrite
        options = {"rewriter": admin.arm("rewriter", server.url), "keep_system": True}
        timer.job(f"rebuild {rows:,} prompts", rest=lambda: make(admin, log, "rebuild", **options))


def _rewrite(request: Received) -> str:
    """The same letters in another order, and approval at the second look."""
    if request.prompt.startswith("{") and "original" in json.loads(request.prompt):
        return "equivalent"
    return "".join(Random(0).sample(request.prompt, len(request.prompt)))
