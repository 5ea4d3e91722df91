import subprocess
import sys

import pytest
from django.apps import apps

from accounts import audit
from benchmark_hub.models import BenchmarkRun
from config.demo import contests, seeding
from config.demo.removing import SEEDED
from config.demo.stage import Stage, is_decided, is_idle, work
from config.home.needs import needs
from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from judging.findings import tasks as findings
from judging.models import Finding, JudgeTrial, Notice, Verdict
from judging.traffic import tasks as traffic
from judging.trials.report import report
from judging.verdicts.refresh import current_verdicts
from judging.watch.tasks import tend_watches
from models_registry import specs
from models_registry.models import Arm, Call, Provider
from models_registry.wire.simulated.material import GRADES, question_in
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
    return verdict.challenger.model.removeprefix("demo-"), verdict.decision, failed


def vote_to_the_end(reviewer, evaluation):
    while pair := next_pair(reviewer, evaluation.pk):
        question = question_in(transcript(pair.prompt))
        left, right = (GRADES.index(question.grade_of(each)) for each in (pair.left, pair.right))
        choice = "tie" if left == right else "left" if left > right else "right"
        record_vote(reviewer, pair.lease, choice)
    settle()


def tables_in_use():
    return {model.__name__ for model in apps.get_models() if model._base_manager.exists()}


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_feature_has_something_to_show_and_removal_takes_it_all(
    transactional_db, admin, api, no_topic_model, monkeypatch
):
    downloads = []
    monkeypatch.setattr(findings.download, "start", downloads.append)
    unused_before = {model.__name__ for model in apps.get_models()} - tables_in_use()
    seeding.begin(admin)
    assert [need.kind for need in needs()] == ["review", "review"]

    # A start that was stopped goes on, and does nothing twice.
    for step in seeding.AFTERWARDS:
        step(Stage(admin))
    seeding.begin(admin)
    seeding.complete(admin)
    settle()
    tend_watches()
    traffic.keep_up()
    settle()
    verdicts = list(current_verdicts(evaluation__is_check=False).order_by("pk"))
    assert [standing(verdict) for verdict in verdicts] == [
        ("strong", "pending", []),
        ("search-v2", "pending", []),
        ("weak", "inconclusive", []),
        ("slow", "keep", ["latency"]),
        ("strong-3", "promote", []),
        ("close-2", "inconclusive", []),
        ("steady-2", "inconclusive", []),
        ("strong-2", "promote", []),
        ("weak", "keep", []),
        ("flaky", "keep", ["failures", "acceptance"]),
        ("close", "keep", []),
        ("patchy", "keep", ["categories"]),
        ("shifting", "stale", []),
    ]
    by_model = {standing(verdict)[0]: verdict for verdict in verdicts}
    assert [name for name, each in by_model.items() if each.promoted] == ["strong-2", "shifting"]
    assert [need.kind for need in needs()] == ["decide", "review", "review"] + ["notice"] * 3
    told = dict(Notice.objects.values_list("kind", "text"))
    assert "In German" in told["traffic_shifted"]
    assert "demo-shifting (simulated) has changed under its name" in told["model_changed"]
    assert "demo-strong-next (simulated) looks better" in told["promising_model"]
    checks = api.get("/api/v1/checks/").json()["results"]
    assert [check["outcome"] for check in checks] == ["regression", "passed"]
    assert not Arm.objects.filter(simulated=False).exists()
    assert not Vote.objects.filter(reviewer__simulated=False).exists()

    memo = api.get(f"/api/v1/verdicts/{by_model['strong-3'].pk}/memo/").text
    assert "simulated answers, judge's scores and votes" in memo
    assert "At 150,000 usable answers a month" in memo
    assert "The figure for demo-steady (simulated) could be anywhere from $" in memo
    assert "A simulated reviewer preferred demo-strong-3 (simulated)" in memo

    made = Call.objects.count(), Vote.objects.count()
    seeding.begin(admin)
    seeding.complete(admin)
    assert (Call.objects.count(), Vote.objects.count()) == made

    workings = next_pair(admin, by_model["search-v2"].evaluation_id).left_workings
    assert workings.sources and workings.steps
    for name in ("search-v2", "strong"):
        vote_to_the_end(admin, by_model[name].evaluation)
        decided = Verdict.objects.get(pk=by_model[name].pk)
        assert (decided.decision, decided.simulated_votes) == ("promote", contests.HEAD_START)
        assert 3 < decided.human_votes - contests.HEAD_START < 20

    url = f"/api/v1/verdicts/{by_model['patchy'].pk}/findings/"
    api.get(url)
    settle()
    found = api.get(url).json()
    assert "team: finance" in [each["name"] for each in found["slices"] if each["clearly_worse"]]
    assert found["themes"] and all(each["simulated"] for each in found["themes"])
    assert (found["status"], downloads) == ("ready", [])

    faults = Finding.objects.filter(faulty=True).values_list(
        "answer__run__arm__model", "answer__run__replay_set__probe_set__probe"
    )
    assert set(faults) == {("demo-steady", "recall"), ("demo-weak", "drift")}
    scores = dict(BenchmarkRun.objects.values_list("arm__model", "score"))
    assert scores["demo-weak"] < scores["demo-strong"] == 1

    tried, suggested = map(report, JudgeTrial.objects.order_by("pk"))
    assert tried.outcome == "worse"
    assert "biased by position" in tried.tried.warnings[0]
    assert suggested.tried.model_written and not suggested.tried.warnings

    assert api.delete("/api/v1/demo/").json()["kept"] == []
    records = {"AuditEntry", "Job", "Reminder"}
    built_in_tests = {"Benchmark", "Sample", "ProbeSet", "ReplaySet", "Prompt"}
    assert tables_in_use() & unused_before <= records | built_in_tests
    assert not ReplaySet.objects.filter(internal=False).exists()
    assert api.delete("/api/v1/demo/").status_code == 409


@pytest.mark.slow
def test_a_newcomer_who_holds_a_pair_does_not_hold_up_the_demo(transactional_db, admin):
    stage = Stage(admin)
    evaluation = stage.evaluate(stage.workload("emails"), "strong")
    work(evaluation.job_id, until=lambda: is_idle(evaluation))
    assert next_pair(admin)
    contests.review_to_the_end(evaluation)
    assert is_decided(evaluation)


def test_removing_the_demo_spares_what_the_team_made(admin, api):
    stage = Stage(admin)
    stage.workload("emails")
    own = make.workload(stage.arm("weak"))
    Workload.objects.filter(pk=own.pk).update(replay_set=stage.prompts("tickets"))
    unused, _ = specs.resolve("simulated/strong", actor=admin)
    assert unused.provider != stage.provider
    audit.record(None, SEEDED, "The demo")
    kept = api.delete("/api/v1/demo/").json()["kept"]
    assert kept == ["Tickets to sort (demo, model-written)", "demo-weak (simulated)"]
    assert list(Workload.objects.all()) == [own]
    assert set(Arm.objects.all()) == {own.incumbent, unused}
    assert set(Provider.objects.all()) == {stage.provider, unused.provider}


def test_a_model_priced_by_its_providers_list_has_a_page(admin, client):
    client.force_login(admin)
    assert "$2.50" in client.get(Stage(admin).arm("steady").get_absolute_url()).text


def test_removing_the_demo_spares_an_evaluation_with_a_real_judge(arena, api):
    stage = Stage(arena.admin)
    workload = stage.workload("emails")
    start(Proposal(workload, [stage.arm("strong")], arena.arm("judge")), arena.admin)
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
                assert "Support replies (demo)" in browser.get("/workloads/").text
        finally:
            demo.terminate()
    assert (demo.returncode, list(scratch.glob("unseat-demo-*"))) == (0, [])
    assert not own.folder.postgres.exists()
