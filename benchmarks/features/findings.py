"""What follows a verdict: its findings, pairs and memo, and trials of the judge on its votes."""

from functools import partial
from typing import Any

from benchmarks.features.lab import QUICK, Lab
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until
from benchmarks.findings.installed import FORGET
from tests.support.remote import ENDLESS
from unseat import Comparison

POLICY = QUICK | ENDLESS | {"stop_early": False, "repeats": 1, "overlap_share": 0}


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    with Lab(admin) as lab:
        pairs, votes = 200 * scale, 60 * scale
        workload = lab.workload("explained", pairs, **POLICY, vote_cap=votes)
        evaluation = lab.start(workload, "nova-55")["id"]
        lab.vote_to_the_end(evaluation)
        [verdict] = Comparison(evaluation, client=admin.client).verdicts
        _findings(lab, timer, verdict, pairs)
        _pairs_and_memo(admin, timer, verdict)
        _judge(lab, timer, workload, 40 * scale)


def _findings(lab: Lab, timer: Timer, verdict: Any, pairs: int) -> None:
    admin, path = lab.admin, f"verdicts/{verdict.id}/"
    admin.shell(FORGET)
    timer.job(f"work out the findings of {pairs:,} pairs", python=verdict.findings)
    timer.view(
        "read them",
        **admin.reads(f"/{path}findings/", f"{path}findings/"),
        python=verdict.findings,
        command=partial(admin.command, "findings", verdict.id),
    )

    def find_themes() -> None:
        admin.post(f"{path}themes/", arm=lab.arm("judge"))
        admin.wait(f"{path}themes/", "finished")

    plan = f"{path}themes/plan/?arm={lab.arm('judge')}"
    timer.view("plan a search for themes", **admin.reads(f"/{path}themes/", plan))
    timer.job("search for them", rest=find_themes)


def _pairs_and_memo(admin: Visitor, timer: Timer, verdict: Any) -> None:
    path = f"verdicts/{verdict.id}/"
    weakest = verdict.findings()["slices"][0]["id"]
    for work, query in {
        "its pairs": "",
        "those of one slice, worst first": f"slice={weakest}&sort=worst",
        "search them for words that they lack": "search=never+uttered",
    }.items():
        timer.view(work, **admin.reads(f"/{path}pairs/?{query}", f"{path}pairs/?{query}"))
    timer.job("fetch all of them", python=verdict.pairs)
    timer.view(
        "the memo",
        page=partial(admin.open, f"/{path}memo/"),
        rest=partial(admin.download, f"{path}memo/"),
        python=verdict.memo,
        command=partial(admin.command, "memo", verdict.id),
    )
    timer.view("the verdict", **admin.reads(f"/{path}", path))


def _judge(lab: Lab, timer: Timer, workload: int, pairs: int) -> None:
    admin, judge, trials = lab.admin, lab.arm("judge"), f"workloads/{workload}/judge-trials/"
    timer.view("the judge's report", **admin.reads(f"/judges/{judge}/", f"judges/{judge}/"))
    tried = {"judge": judge, "instructions": "Prefer the plainer answer.", "pairs": pairs}
    timer.view(
        f"plan a trial of the judge on {pairs:,} voted pairs",
        page=partial(admin.send, f"/workloads/{workload}/judge/trials/", **tried),
        rest=partial(admin.post, f"{trials}plan/", **tried),
    )

    def run(**wanted: object) -> int:
        pk = admin.post(trials, **wanted)["id"]
        until(lambda: admin.get(trials)["results"][0]["status"] == "finished")
        return pk

    pk = timer.job("run the trial", rest=partial(run, **tried))
    timer.view("the trial's report", **admin.reads(f"/judges/trials/{pk}/", f"judge-trials/{pk}/"))
    timer.job("have instructions suggested and tried", rest=partial(run, writer=judge, pairs=pairs))
