import subprocess
import sys

from accounts import audit
from accounts.models import User
from benchmark_hub.models import BenchmarkRun
from config.demo.contests import HEAD_START, seed
from config.demo.removing import SEEDED, SET_NAME
from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from judging.models import Finding, JudgeTrial, Verdict
from judging.trials.report import report
from judging.verdicts.refresh import current_verdicts
from models_registry import specs
from models_registry.models import Arm, Call
from models_registry.wire.simulated.material import question_in
from replay_sets.models import ReplaySet
from reviews.models import Vote, Workload
from reviews.rendering import transcript
from reviews.reviewing.queue import next_pair
from reviews.reviewing.voting import record_vote
from tests.support import make
from tests.support.installation import UNSEAT, browser_for
from tests.support.worker import settle


def standing(verdict):
    failed = [gate.name for gate in verdict.gates if gate.status == "fail"]
    return verdict.challenger.model, verdict.decision, verdict.preference, failed


def test_a_newcomer_finds_each_kind_of_verdict_and_decides_one_more(
    transactional_db, admin, api, no_topic_model
):
    seed(admin)
    verdicts = list(current_verdicts().order_by("pk"))
    assert [standing(verdict) for verdict in verdicts] == [
        ("strong", "promote", "win", []),
        ("strong-2", "stale", "win", []),
        ("weak", "keep", "no_clear_win", []),
        ("flaky", "keep", "open", ["failures", "acceptance"]),
        ("close", "inconclusive", "exhausted", []),
        ("weak-2", "inconclusive", "set_aside", []),
        ("slow", "keep", "win", ["latency"]),
        ("strong-4", "promote", "win", []),
        ("close-2", "inconclusive", "set_aside", []),
        ("steady-2", "inconclusive", "set_aside", []),
        ("patchy", "inconclusive", "exhausted", []),
        ("strong-3", "pending", "open", []),
    ]
    assert not Arm.objects.filter(simulated=False).exists()
    assert not Vote.objects.filter(reviewer__simulated=False).exists()

    memo = api.get(f"/api/v1/verdicts/{verdicts[7].pk}/memo/").text
    assert "simulated answers, judge's scores and votes" in memo
    assert "At 2,000,000 usable answers a month" in memo
    assert "The figure for demo-steady (simulated) could be anywhere from $" in memo
    assert "A simulated reviewer preferred demo-strong-4 (simulated)" in memo

    made = Call.objects.count(), Vote.objects.count()
    seed(admin)
    assert (Call.objects.count(), Vote.objects.count()) == made

    while pair := next_pair(admin):
        good = question_in(transcript(pair.prompt)).good
        lead = (good in pair.left) - (good in pair.right)
        record_vote(admin, pair.lease, {1: "left", 0: "tie", -1: "right"}[lead])
    settle()
    decided = Verdict.objects.get(pk=verdicts[-1].pk)
    assert (decided.decision, decided.simulated_votes) == ("promote", HEAD_START)
    assert 5 < decided.human_votes - HEAD_START < 20

    url = f"/api/v1/verdicts/{verdicts[-2].pk}/findings/"
    api.get(url)
    settle()
    found = api.get(url).json()
    assert "team: engineering" in [
        each["name"] for each in found["slices"] if each["clearly_worse"]
    ]
    assert found["themes"] and all(each["simulated"] for each in found["themes"])

    faults = Finding.objects.filter(faulty=True).values_list(
        "answer__run__arm__model", "answer__run__replay_set__probe_set__probe"
    )
    assert set(faults) == {("steady", "recall"), ("weak", "drift")}
    scores = dict(BenchmarkRun.objects.values_list("arm__model", "score"))
    assert scores["weak"] < scores["strong"] == 1

    tried, suggested = map(report, JudgeTrial.objects.order_by("pk"))
    print(tried, suggested, sep="\n")
    assert (tried.outcome, suggested.outcome) == ("worse", "unclear")
    assert "biased by position" in tried.tried.warnings[0]
    assert suggested.tried.model_written and not suggested.tried.warnings

    own = make.workload(Arm.objects.get(model="weak"))
    removed = api.delete("/api/v1/demo/").json()
    assert removed["kept"] == ["demo-weak (simulated)"]
    assert list(Workload.objects.all()) == [own]
    assert list(ReplaySet.objects.filter(internal=False)) == [own.replay_set]
    assert not (Vote.objects.exists() or User.objects.filter(simulated=True).exists())
    assert api.delete("/api/v1/demo/").status_code == 409


def test_removing_the_demo_spares_an_evaluation_with_a_real_judge(arena, api):
    old, new = (specs.resolve(f"simulated/{m}", actor=arena.admin)[0] for m in ("steady", "strong"))
    workload = make.workload(old, 2)
    ReplaySet.objects.update(name=SET_NAME)
    start(Proposal(workload, [new], arena.arm("judge")), arena.admin)
    audit.record(None, SEEDED, "The demo")
    assert workload.name in api.delete("/api/v1/demo/").json()["kept"]
    assert workload.evaluations.exists()


def test_the_demo_command_leaves_the_data_folder_alone_and_nothing_behind(new_installation):
    own = new_installation()
    scratch = own.directory / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [sys.executable, *UNSEAT, "demo"],
        env=own.environment | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
    ) as demo:
        try:
            with browser_for(demo.stdout.readline().split()[-1]) as browser:
                assert "Help desk (demo)" in browser.get("/workloads/").text
        finally:
            demo.terminate()
    assert (demo.returncode, list(scratch.glob("unseat-demo-*"))) == (0, [])
    assert not own.folder.postgres.exists()
