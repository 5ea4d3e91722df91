"""Live traffic: taking it, comparing it with the workload's set, and cutting a set from it."""

from random import Random

from benchmarks.features import inputs
from benchmarks.features.lab import Lab
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until
from tests.support.traffic import PROTOBUF, as_protobuf, span

BATCH = 500
SCRUBBED = 10  # at both sizes: benchmarks.scrubbing measures the speed of that


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    calls = 2000 * scale
    with Lab(admin) as lab:
        path = f"workloads/{lab.workload('live', 400 * scale)}/"
    log = inputs.log(admin.folder / "logged.jsonl", calls)
    timer.job(f"add a log of {calls:,} calls", rest=lambda: admin.post(f"{path}traffic/", log))
    timer.job(
        "wait until they are compared with the set",
        rest=lambda: until(lambda: admin.api.get(f"{path}traffic/drift/").status_code == 200),
    )
    random = Random(0)
    batches = [
        as_protobuf(span(inputs.prose(random)) for _ in range(BATCH)) for _ in range(calls // BATCH)
    ]

    def export() -> None:
        for batch in batches:
            options = {"content": batch, "headers": {"Content-Type": PROTOBUF}}
            admin.api.post(f"{path}otlp/v1/traces", **options).raise_for_status()

    timer.job("add as many as OpenTelemetry spans", rest=export)
    timer.view("the traffic and its shifts", **admin.reads(f"/{path}traffic/", f"{path}traffic/"))
    timer.job(
        "erase a name from it",
        page=lambda: admin.submit(f"/{path}traffic/act/", erase="Nobody Known"),
        rest=lambda: admin.post(f"{path}traffic/erase/", text="Nobody Else"),
    )
    made = timer.job(
        "start to cut a set from it",
        rest=lambda: admin.post(f"{path}traffic/cut/", sample=SCRUBBED)["id"],
    )
    timer.job(
        f"draw and scrub only {SCRUBBED} prompts for it",
        rest=lambda: admin.wait(f"replay-sets/{made}/", "ready"),
    )
