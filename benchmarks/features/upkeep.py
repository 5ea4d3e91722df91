"""Keeping the default right: the watch for new models, and rechecks for a silent change."""

from functools import partial
from typing import Any

from benchmarks.features.lab import BY_JUDGE, Lab
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until

PRICING = {"prompt": "0.000001", "completion": "0.000003"}


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    with Lab(admin) as lab:
        workload = lab.workload("kept", 4000 * scale, **BY_JUDGE)
        _watch(lab, timer, f"workloads/{workload}/watch/", 100 * scale)
        _recheck(lab, timer)


def _watch(lab: Lab, timer: Timer, path: str, listed: int) -> None:
    admin = lab.admin
    lab.models = [{"id": f"vendor/model-{n}b", "pricing": PRICING} for n in range(listed)]

    def until_it_has_looked(ask: Any) -> None:
        before = admin.get(path)["looked_at"]
        ask()
        until(lambda: admin.get(path)["looked_at"] != before)

    settings = {"enabled": True, "providers": [lab.provider["id"]], "monthly_budget_usd": 50}
    turn_on = partial(admin.client.patch, path, **settings)
    timer.job(f"turn on a watch of {listed:,} models", rest=lambda: until_it_has_looked(turn_on))
    timer.job(
        "have it look again",
        page=lambda: until_it_has_looked(partial(admin.submit, f"/{path}look/")),
        rest=lambda: until_it_has_looked(partial(admin.api.post, f"{path}look/")),
    )
    timer.view("what it has seen", **admin.reads(f"/{path}", path))

    def screen_newcomers() -> None:
        lab.models = [*lab.models, *({"id": m, "pricing": PRICING} for m in ("a-30", "b-80"))]
        admin.api.post(f"{path}look/").raise_for_status()
        ended = {"known", "promising", "passed_over"}
        until(lambda: {row["state"] for row in admin.get(path)["models"]} == ended)

    timer.job("find and screen two newcomers", rest=screen_newcomers)


def _recheck(lab: Lab, timer: Timer) -> None:
    admin, arm = lab.admin, f"arms/{lab.arm('base')}/"

    def recheck(ask: Any) -> None:
        ask()
        assert until(lambda: admin.get(f"{arm}recheck/")["latest"][0]["result"]) == "unchanged"

    timer.job(
        "recheck the default",
        page=partial(recheck, partial(admin.submit, f"/{arm}rechecks/now/")),
        rest=partial(recheck, partial(admin.post, f"{arm}recheck/")),
    )
    timer.view("its rechecks", **admin.reads(f"/{arm}rechecks/", f"{arm}recheck/"))
