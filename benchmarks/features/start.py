"""From a file to a running evaluation: the start screen, `unseat.compare` and `unseat evaluate`."""

import re
from pathlib import Path
from typing import Any

import unseat
from benchmarks.features import sets
from benchmarks.features.lab import QUICK, Lab
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until
from unseat.contests import is_answered

CHOICES = {"incumbent": "base", "challengers": ["nova-60"], "privacy": "keep"}


class Screen:
    """Sends the form as the page's script does."""

    def __init__(self, admin: Visitor, **chosen: Any) -> None:
        self.admin, self.chosen, self.page = admin, {"preset": "quick", **chosen}, ""

    def choose(self, file: Path | None = None, **changes: Any) -> "Screen":
        self.chosen |= changes
        self.page = self.admin.send("/evaluations/new/", file, **self.chosen).text
        if file:
            self.chosen["upload"] = self._find(r'name="upload" value="([^"]+)"')
        assert not self.chosen.get("challengers") or 'class="primary" name="go"' in self.page
        return self

    def start(self) -> int:
        """Returns the evaluation's id."""
        go = self._find(r'value="(start \w+)"')
        return int(self.admin.submit("/evaluations/new/", **self.chosen, go=go).split("/")[2])

    def _find(self, pattern: str) -> str:
        found = re.search(pattern, self.page)
        assert found, self.page
        return found[1]


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    with Lab(admin) as lab:
        for model in ("base", "nova-60", "judge"):
            lab.arm(model)
        _step_by_step(lab, timer, 4000 * scale)
        _at_once(lab, timer, 4000 * scale)


def _step_by_step(lab: Lab, timer: Timer, prompts: int) -> None:
    admin, file = lab.admin, lab.file("dropped", prompts)
    screen = Screen(admin, draw=prompts)
    timer.job(f"drop a file of {prompts:,} prompts", page=lambda: screen.choose(file))
    workload = lab.workload("planned", prompts, **QUICK)
    proposal: Any = {"workload": workload, "challengers": [lab.arm("nova-60")]}
    timer.view(
        "plan an evaluation of them",
        page=lambda: screen.choose(**CHOICES, judge="judge"),
        rest=lambda: admin.post("evaluations/plan/", **proposal),
        python=lambda: admin.client.plan(proposal),
    )
    ways = {"page": screen.start, "rest": lambda: admin.post("evaluations/", **proposal)["id"]}
    for way, start in ways.items():
        admin.post(f"evaluations/{timer.job('start it', **{way: start})}/cancel/")


def _at_once(lab: Lab, timer: Timer, prompts: int) -> None:
    admin = lab.admin

    def by_page(file: Path) -> int:
        return Screen(admin, draw=prompts, repeats=1).choose(file).choose(**CHOICES).start()

    def by_rest(file: Path) -> int:
        fields = {"incumbent": lab.arm("base"), "policy": QUICK | {"repeats": 1}}
        workload = admin.post("workloads/", name="new", replay_set=sets.make(admin, file), **fields)
        return lab.start(workload["id"], "nova-60")["id"]

    def by_python(file: Path) -> int:
        options = {"quick": True, "policy": {"repeats": 1}, "progress": False}
        return unseat.compare(file, **CHOICES, **options, client=admin.client).id

    def by_command(file: Path) -> int:
        flags = "--incumbent base --challenger nova-60 --privacy keep --quick --policy repeats=1"
        return evaluation_in(admin.command("evaluate", file, *flags.split(), "--yes"))

    ways = {"page": by_page, "rest": by_rest, "python": by_python, "command": by_command}
    for way, start in ways.items():
        file = lab.file(f"started-by-{way}", prompts)

        def to_answers(start: Any = start, file: Path = file) -> str:
            path = f"evaluations/{start(file)}/"
            until(lambda: is_answered(admin.get(path)))
            return path

        path = timer.job("from such a file to all answers that await no vote", **{way: to_answers})
        admin.post(f"{path}cancel/")


def evaluation_in(printed: str) -> int:
    return int(printed.partition("Evaluation ")[2].split()[0])
