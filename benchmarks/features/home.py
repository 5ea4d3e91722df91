"""Home and a workload's page, with many workloads and verdicts. Most are copies of a real one."""

from benchmarks.features.lab import BY_JUDGE, QUICK, Lab
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor, until
from unseat.contests import is_answered

SPREAD = """
from reviews.models import Evaluation, Workload
from tests.support.history import copy_evaluation

last = Evaluation.objects.latest("pk").pk
copy_evaluation(ORIGINAL, COPIES)
first = Evaluation.objects.get(pk=ORIGINAL).workload
others = Workload.objects.bulk_create(
    Workload(name=f"job {n}", incumbent=first.incumbent, replay_set=first.replay_set)
    for n in range(WORKLOADS)
)
copies = list(Evaluation.objects.filter(pk__gt=last))
for n, copy in enumerate(copies):
    copy.workload = first if n % 10 == 0 else others[n % WORKLOADS]
Evaluation.objects.bulk_update(copies, ["workload"])
"""


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    workloads, tried, waiting = 10 * scale, 3 * scale, 1 + scale
    with Lab(admin) as lab:
        workload = lab.workload("busiest", 40, **BY_JUDGE, race=False)
        for n in range(scale):
            made = lab.start(workload, *(f"nova{n}-{rate}" for rate in (95, 55, 35)))
            admin.wait(f"evaluations/{made['id']}/", "finished")
            admin.age_verdicts()
        sizes = f"ORIGINAL, COPIES, WORKLOADS = {made['id']}, {50 * scale}, {workloads}"
        admin.shell(f"{sizes}\n{SPREAD}")
        for n in range(waiting):
            started = lab.start(lab.workload(f"waiting-{n}", 10, **QUICK, repeats=1), "nova0-55")
            until(lambda pk=started["id"]: is_answered(admin.get(f"evaluations/{pk}/")))
        timer.view(
            f"Home, with {150 * scale:,} verdicts and {waiting} evaluations that await votes",
            page=lambda: admin.open("/"),
        )
        timer.view(f"the list of {workloads} workloads", **admin.reads("/workloads/", "workloads/"))
        timer.view("the list of verdicts", **admin.reads("/verdicts/", "verdicts/"))
        path = f"workloads/{workload}/"
        timer.view(
            f"a workload with {tried + 15 * scale} verdicts on {tried} models",
            **admin.reads(f"/{path}", f"{path}standings/"),
        )
        timer.view("the start screen, still empty", page=lambda: admin.open("/evaluations/new/"))
