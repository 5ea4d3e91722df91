"""A race from its plan to its choice, with a judge and one simulated reviewer who never pauses."""

import re
from functools import partial
from typing import Any

from benchmarks.features.lab import QUICK, Lab
from benchmarks.features.start import Screen
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until
from unseat import Comparison
from unseat.contests import is_answered

RATES = (72, 55, 50, 45, 58, 40, 52, 48, 35, 53, 47, 42)  # as many as an evaluation takes


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    prompts, field = 4000 * scale, [f"nova-{rate}" for rate in RATES[: 5 if scale == 1 else None]]
    with Lab(admin) as lab:
        workload = lab.workload("raced", prompts, **QUICK, repeats=1)
        _plan(lab, timer, workload, field, prompts)
        pk = timer.job("start the race", rest=lambda: lab.start(workload, *field)["id"])
        path = f"evaluations/{pk}/"
        timer.job("screen them", rest=lambda: until(lambda: _is_screened(admin, pk)))
        for _ in range(20):
            until(lambda: lab.vote(pk))
        until(lambda: is_answered(admin.get(path)))
        _views(admin, timer, pk, "the race under way")
        _live(admin, timer, path)
        timer.job("vote until it has chosen", rest=lambda: lab.vote_to_the_end(pk))
        assert admin.get(path)["choice"]["best"] == lab.arm(field[0])
        _views(admin, timer, pk, "its choice")


def _plan(lab: Lab, timer: Timer, workload: int, field: list[str], prompts: int) -> None:
    admin, proposal = lab.admin, {"workload": workload, "challengers": list(map(lab.arm, field))}
    screen = Screen(admin, workload=workload, challengers=field)

    def ways(on_page: dict[str, Any], **limits: float) -> dict[str, Any]:
        return {
            "page": partial(screen.choose, **on_page),
            "rest": partial(admin.post, "evaluations/plan/", **proposal, **limits),
            "python": partial(admin.client.plan, proposal | limits),
        }

    timer.view(f"plan a race of {len(field)} on {prompts:,} prompts", **ways({}))
    caps = {"spend_cap_usd": 3, "vote_cap": 200, "fit": "on"}
    timer.view("fit it to a budget and a number of votes", **ways(caps, budget=3, votes=200))


def _is_screened(admin: Visitor, pk: int) -> bool:
    return any(v["place"] == "leading" for v in admin.get(f"verdicts/?evaluation={pk}")["results"])


def _views(admin: Visitor, timer: Timer, pk: int, work: str) -> None:
    comparison = Comparison(pk, client=admin.client)
    timer.view(
        work,
        **admin.reads(f"/evaluations/{pk}/", f"evaluations/{pk}/"),
        python=lambda: comparison.verdicts,
    )


def _live(admin: Visitor, timer: Timer, path: str) -> None:
    def state() -> str:
        return re.findall(r'hx-get="([^"]*seen=\w+)"', admin.browser.get(f"/{path}").text)[0]

    unchanged = until(lambda: admin.browser.get(seen := state()).status_code == 204 and seen)
    timer.view("its page asks whether anything is new", page=lambda: admin.open(unchanged))
