"""The benchmark hub: loading items, running them and reading the scores."""

from benchmarks.features import inputs
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor
from tests.support.provider import ModelServer

RUNS_AN_ARM = 10


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    items, size = 1200 * scale, 300 * scale
    a, b, c = (inputs.exam(admin.folder / f"exam-{name}.jsonl", items) for name in "abc")
    benchmark = timer.job(
        f"load {items:,} benchmark items",
        page=lambda: admin.submit("/benchmarks/load/mmlu-pro/", a),
        command=lambda: admin.command("benchmark", "load", "mmlu-pro", "--file", b),
        rest=lambda: admin.post("benchmarks/", c, kind="mmlu-pro")["id"],
    )
    with ModelServer() as server:
        # The model changes its mind after the first run, so that the second is compared with it.
        server.answer = lambda request: f"The answer is ({'AB'[len(server.requests) > size]})"
        arms = [admin.arm(f"sitter-{number}", server.url) for number in range(3 * scale)]

        def start(arm: int, size: int) -> str:
            made = admin.post("benchmark-runs/", benchmark=benchmark, arm=arm, size=size)
            return f"benchmark-runs/{made['id']}/"

        options = ("--arm=sitter-0", f"--size={size}", "--yes")
        run = timer.job(
            f"run {size:,} of them",
            command=lambda: admin.command("benchmark", "run", "mmlu-pro", *options),
            rest=lambda: admin.wait(start(arms[0], size), "finished"),
        )
        for path in [start(arm, 2) for arm in arms * RUNS_AN_ARM]:
            admin.wait(path, "finished")
    timer.view(
        "that run, beside one that scored otherwise",
        **admin.reads(f"/benchmarks/runs/{run['id']}/", f"benchmark-runs/{run['id']}/"),
    )
    timer.job("its raw outputs", rest=lambda: admin.download(run["archive"]))
    timer.view(
        f"the leaderboard of {len(arms)} arms, with {RUNS_AN_ARM * len(arms)} runs",
        **admin.reads("/benchmarks/", "scorecards/"),
        command=lambda: admin.command("benchmark", "scores"),
    )
    timer.view(
        "one arm's scorecard",
        **admin.reads(f"/benchmarks/scorecards/{arms[0]}/", f"scorecards/{arms[0]}/"),
    )
    timer.view("the list of runs", **admin.reads("/benchmarks/runs/", "benchmark-runs/"))
    timer.view("the archive", **admin.reads("/benchmarks/archive/", "audit-raw/"))
