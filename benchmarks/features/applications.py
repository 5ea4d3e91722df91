"""Endpoints and functions as contestants, checks for CI, and unseat.yaml. The judge decides."""

import json
from functools import partial
from pathlib import Path

import unseat
from benchmarks.features import sets
from benchmarks.features.lab import BY_JUDGE, Lab
from benchmarks.features.start import Screen, evaluation_in
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor

POLICY = BY_JUDGE | {"stop_early": False}  # so that the work grows with the prompts
APP = """
def old(request):
    return f"Fairly put: {request['prompt']}"

def new(request):
    return f"{'Well' if len(request['prompt']) % 4 else 'Poorly'} put: {request['prompt']}"
"""


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    with Lab(admin) as lab:
        lab.arm("judge")
        _compare(lab, timer, 30 * scale)
        _check(lab, timer, 100 * scale)
        _apply(lab, timer, 4000 * scale)


def _compare(lab: Lab, timer: Timer, prompts: int) -> None:
    admin, app = lab.admin, lab.admin.folder / "app.py"
    app.write_text(APP)

    def by_page(file: Path, old: str, new: str) -> None:
        sides = {"incumbent": old, "challengers": [new], "judge": "judge"}
        screen = Screen(admin, privacy="keep", **POLICY).choose(file).choose(**sides)
        admin.wait(f"evaluations/{screen.start()}/", "finished")

    def by_rest(file: Path, *sides: str) -> None:
        old, new = (admin.post("arms/resolve/", spec=side)["id"] for side in sides)
        fields = {"incumbent": old, "replay_set": sets.make(admin, file), "policy": POLICY}
        workload = admin.post("workloads/", name=file.stem, **fields)["id"]
        proposal = {"workload": workload, "challengers": [new], "judge": lab.arm("judge")}
        admin.wait(f"evaluations/{admin.post('evaluations/', **proposal)['id']}/", "finished")

    def by_python(file: Path, old: str, new: str) -> None:
        sides = {"incumbent": old, "challengers": new, "judge": "judge"}
        options = {"privacy": "keep", "policy": POLICY, "progress": False}
        made = unseat.compare(file, **sides, **options, client=admin.client).wait()
        admin.wait(f"evaluations/{made.id}/", "finished")

    def by_command(file: Path, old: str, new: str) -> None:
        flags = [f"--incumbent={old}", f"--challenger={new}", "--judge=judge", "--privacy=keep"]
        flags += [f"--policy={name}={value}" for name, value in POLICY.items()]
        printed = admin.command("evaluate", file, *flags, "--yes")
        admin.wait(f"evaluations/{evaluation_in(printed)}/", "finished")

    in_process = {"python": by_python, "command": by_command}
    for kind, sides, ways in [
        (
            "endpoints",
            [f"{lab.url}/{name}/answer" for name in ("base", "nova-75")],
            {"page": by_page, "rest": by_rest, **in_process},
        ),
        ("functions", [f"{app}:old", f"{app}:new"], in_process),
    ]:
        for way, compare in ways.items():
            work = f"compare two {kind} on {prompts:,} prompts: {4 * prompts:,} calls"
            file = lab.file(f"{kind}-by-{way}", prompts)
            timer.job(work, **{way: partial(compare, file, *sides)})
            admin.age_verdicts()


def _check(lab: Lab, timer: Timer, prompts: int) -> None:
    admin = lab.admin
    for way in ("rest", "command"):
        lab.workload(f"checked-by-{way}", prompts, **BY_JUDGE)

    def by_rest() -> str:
        made = admin.post("checks/", workload="checked-by-rest", challenger={"spec": "lab/nova-65"})
        admin.wait(f"evaluations/{made['id']}/", "finished")
        admin.get(report := f"checks/{made['id']}/report/")
        return report

    flags = ["--workload=checked-by-command", "--challenger=lab/nova-65", "--commit=", "--branch="]
    report = timer.job(
        f"check a change, on a workload of {prompts:,} prompts",
        command=lambda: admin.command("check", *flags, "--markdown=report.md"),
        rest=by_rest,
    )
    admin.age_verdicts()
    timer.view("the check's report", rest=lambda: admin.get(report))
    timer.view("the list of checks", **admin.reads("/checks/", "checks/"))


def _apply(lab: Lab, timer: Timer, prompts: int) -> None:
    admin, file = lab.admin, lab.admin.folder / "unseat.yaml"
    arms = {f"terse-{n}": {"model": "lab/base", "max_tokens": 500 + n} for n in range(12)}
    incumbent, *challengers = arms
    described = {
        "workload": "described",
        "prompts": lab.file("described", prompts).name,
        "privacy": "keep",
        "arms": arms,
        "incumbent": incumbent,
        "challengers": challengers,
        "checks": [{"type": "words", "max": 200}],
    }
    file.write_text(json.dumps(described))  # which is YAML too
    apply = partial(admin.command, "apply", "--yes")
    timer.job(f"apply an unseat.yaml with 12 models and {prompts:,} prompts", command=apply)
    timer.job("apply it again, unchanged", command=apply)
