"""Uploaded answers, checks, the reviewers' records, exports and probes."""

from benchmarks.features import inputs, sets
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor
from benchmarks.pages import VOTES
from tests.support import remote
from tests.support.provider import ModelServer

CHECKS = [{"type": "words", "max": 200}, {"type": "regex", "pattern": r"\bthe\b"}]
POLICY = remote.QUIET | {"stop_early": False, "bar": 0.4999, "target": 0.5001}
GRADED = """
from reviews.models import Grade
from time import sleep
while Grade.objects.count() < {}:
    sleep(0.5)
"""


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    evaluation = _evaluate(admin, timer, 4000 * scale)
    admin.shell(VOTES)
    _oversee(admin, timer, 10_000 * scale)
    for name in ("answers", "votes"):
        for form, label in (("jsonl", "JSON Lines"), ("csv", "CSV")):
            path = f"evaluations/{evaluation}/{name}/?type={form}"
            timer.job(f"export the {name} as {label}", rest=lambda path=path: admin.download(path))
    _probe(admin, timer, quick=scale == 1)


def _evaluate(admin: Visitor, timer: Timer, prompts: int) -> int:
    replay_set = sets.make(admin, inputs.log(admin.folder / "answered.jsonl", prompts))
    old, new = (inputs.answers(admin.folder / f"{n}.jsonl", prompts) for n in ("old", "new"))
    timer.job(
        f"upload {3 * prompts:,} answers ({old.stat().st_size / 1e6:.0f} MB)",
        page=lambda: admin.submit("/uploaded-arms/new/", old, name="old", replay_set=replay_set),
        rest=lambda: admin.post("uploaded-arms/", new, name="new", replay_set=replay_set),
    )
    arms = {arm["name"]: arm["id"] for arm in admin.get("arms/")["results"]}
    fields = {"name": "work", "incumbent": arms["old"], "replay_set": replay_set, "policy": POLICY}
    workload = admin.post("workloads/", **fields)["id"]
    rules = f"workloads/{workload}/acceptance/"
    admin.api.put(rules, json={"checks": CHECKS}).raise_for_status()

    def check() -> int:
        made = admin.post("evaluations/", workload=workload, challengers=[arms["new"]])
        admin.shell(GRADED.format(6 * prompts))
        return made["id"]

    pk = timer.job(f"pair {6 * prompts:,} answers, and run two checks on each", rest=check)
    paths = {
        "the acceptance rules": rules,
        "the arms side by side": f"evaluations/{pk}/arms/",
        "their repeats by prompt": f"evaluations/{pk}/arms/prompts/",
    }
    for work, path in paths.items():
        timer.view(work, **admin.reads(f"/{path}", path))
    return pk


def _oversee(admin: Visitor, timer: Timer, votes: int) -> None:
    timer.view(
        f"the records of 20 reviewers, with {votes:,} votes",
        **admin.reads("/reviewers/", "reviewers/"),
    )
    timer.view("their votes", **admin.reads("/reviewers/votes/", "votes/"))
    timer.view(
        "their disagreements", **admin.reads("/reviewers/disagreements/", "votes/?disputed=true")
    )
    one, other, *_ = (record["id"] for record in admin.get("reviewers/")["results"])
    timer.job(
        "exclude one of them",
        page=lambda: admin.submit(f"/reviewers/{one}/", reason="Hasty"),
        rest=lambda: admin.post(f"reviewers/{other}/exclude/", reason="Hasty"),
    )


def _probe(admin: Visitor, timer: Timer, *, quick: bool) -> None:
    with ModelServer() as server:
        arm = admin.arm("probed", server.url)
        calls = admin.get(f"arms/{arm}/probes/plan/?quick={quick}")["calls"]

        def run() -> int:
            started = admin.post(f"arms/{arm}/probes/", quick=quick)
            return admin.wait(f"probe-runs/{started['id']}/", "finished")["id"]

        pk = timer.job(f"probe an arm with {calls:,} prompts", rest=run)
    timer.view("the probes' findings", **admin.reads(f"/arms/{arm}/probes/", f"probe-runs/{pk}/"))
