"""The main job on a real installation: PostgreSQL, Redis, gunicorn, a Celery worker and beat."""

import gzip
import json
import os
import re
import signal

import pytest

from config.installation.processes import wait_until
from tests.support import contests, remote
from tests.support.installation import database
from tests.support.provider import Script


def published(public_data, model):
    with gzip.open(public_data / f"arena-hard/v0.1/model_answer/{model}.jsonl.gz") as file:
        rows = map(json.loads, file)
        return {row["uid"]: row["messages"][1]["content"]["answer"] for row in rows}


def test_arena_hard_goes_through_generation_chromium_verdict_and_rest(
    installation, model_server, browser, public_data
):
    questions = (public_data / "arena-hard/v0.1/question.jsonl").read_bytes()
    uids = {row["prompt"].strip(): row["uid"] for row in map(json.loads, questions.splitlines())}
    answers = {
        model: published(public_data, model) for model in ("gpt-3.5-turbo-0125", "gpt-4-0314")
    }

    def answer(request):
        text = answers[request.model][uids[request.prompt.strip()]]
        return Script([text[start : start + 200] for start in range(0, len(text), 200)])

    model_server.answer = answer
    api = installation.client()
    evaluation = remote.evaluate(
        api, model_server.url, questions, answers, repeats=1, attention_share=0, stop_early=False
    )
    remote.wait_for_answers(api, evaluation)
    state = api.get(f"evaluations/{evaluation}/").json()
    by_arm = dict(zip([state["incumbent"], *state["challengers"]], answers.values(), strict=True))
    stored = remote.rows(api, f"evaluations/{evaluation}/answers/")
    assert len(stored) == len(model_server.requests) == 1000
    assert [
        row["prompt"] for row in stored if row["text"] != by_arm[row["arm"]][row["prompt"]]
    ] == []

    reviewer = installation.add_user("simulated-arena-reviewer", "reviewer")
    page = browser.new_page()
    page.goto(reviewer["login_url"])
    page.wait_for_url("**/review/")
    page.goto(f"{installation.url}/review/?evaluation={evaluation}")
    verdict = f"verdicts/{state['verdicts'][0]}/"
    old, new = ({text.strip() for text in texts.values()} for texts in answers.values())
    while api.get(verdict).json()["decision"] == "pending":
        page.wait_for_timeout(300)
        shown = page.locator("[data-side] [data-in=raw]").all_text_contents()
        if len(shown) == 2:  # the simulated reviewer always prefers the challenger
            left, right = (text.strip() for text in shown)
            page.keyboard.press("ArrowLeft" if left in new or right in old else "ArrowRight")
    page.close()

    final = api.get(verdict).json()
    print(final["summary"])
    assert (final["decision"], final["win_rate"]["estimate"] > 0.9) == ("promote", True)
    assert api.post(f"{verdict}promote/").status_code == 200
    assert api.get(f"workloads/{state['workload']}/").json()["incumbent"] == final["challenger"]


@pytest.fixture
def command(installation, model_server, tmp_path):
    """Runs `unseat NAME FILE` with the models of a provider that the environment names."""
    model_server.answer = contests.answer
    file = tmp_path / f"{tmp_path.name}.csv"
    file.write_text("prompt\n" + "".join(f"Question {number}\n" for number in range(30)))
    remotely = {"UNSEAT_URL": installation.url, "UNSEAT_TOKEN": installation.token}

    def run(name, *arguments, **options):
        provider = {"OPENAI_BASE_URL": model_server.url, "OPENAI_API_KEY": "sk-test"}
        given = [name, file, "--incumbent", "openai/old", *arguments]
        return installation.run(*given, **provider, **remotely, **options)

    return run


def test_evaluate_shows_the_plan_asks_and_leads_to_a_verdict(installation, command, model_server):
    arguments = ["--challenger", "openai/new", "--privacy", "keep", "--quick"]
    declined = command("evaluate", *arguments, input="n\n")
    assert (declined.returncode, model_server.requests) == (1, [])
    assert "180 calls at the start" in declined.stdout

    started = command("evaluate", *arguments, "--policy", "attention_share=0", "--yes")
    assert started.returncode == 0, started.stderr
    assert len(model_server.requests) == 180
    evaluation = re.search(r"Review at \S+evaluation=(\d+)", started.stdout)[1]
    verdict = re.search(r"unseat verdict (\d+)", started.stdout)[1]
    assert installation.run("verdict", verdict, "--wait", "--timeout", "0").returncode == 12

    api = installation.client()
    while (pair := api.post("reviews/next/", json={"evaluation": evaluation})).status_code == 200:
        choice = "left" if "better" in pair.json()["left"] else "right"
        api.post(f"reviews/{pair.json()['lease']}/vote/", json={"choice": choice})
    decided = installation.run("verdict", verdict, "--wait", "--json")
    assert (decided.returncode, json.loads(decided.stdout)["human_votes"]) == (0, 10)


def test_check_passes_a_harmless_edit_fails_a_regression_and_errs_on_a_broken_judge(
    command, model_server, tmp_path
):
    edit = tmp_path / "system.txt"
    edit.write_text("Be polite.")
    harmless = command("check", "--system-prompt-file", edit, "--judge", "openai/judge")
    assert harmless.returncode == 0, harmless.stderr
    assert "rules out a drop of 0.15" in harmless.stdout

    model_server.requests.clear()
    worse = command("check", "--challenger", "openai/weak", "--judge", "openai/judge", "--json")
    assert (worse.returncode, json.loads(worse.stdout)["regression"]) == (10, True)
    assert "old" not in {request.model for request in model_server.requests}

    broken = command("check", "--challenger", "openai/weak", "--judge", "openai/other")
    assert broken.returncode == 1
    assert "no readable verdict" in broken.stderr


def test_a_check_token_checks_its_workload_and_writes_both_reports(
    installation, model_server, tmp_path
):
    model_server.answer = contests.answer
    api = installation.client()
    proposal = remote.propose(api, model_server.url, 12, judge="judge", repeats=1)
    workload = api.patch(
        f"workloads/{proposal['workload']}/", json={"judge": proposal["judge"]}
    ).json()
    provider = api.get(f"arms/{workload['incumbent']}/").json()["provider"]
    weak = remote.create(api, "arms/", name="weak in CI", provider=provider, model="weak")
    for arm in (workload["incumbent"], weak, proposal["judge"]):
        remote.create(api, f"arms/{arm}/prices/", input=1, output=1)

    def run(token, *arguments):
        ci = {"UNSEAT_URL": installation.url, "UNSEAT_TOKEN": token, "GITHUB_HEAD_REF": "cheaper"}
        return installation.run(*arguments, "--workload", workload["name"], **ci)

    token = run(installation.token, "token", "add", "repo", "--spend-cap", "5").stdout.strip()
    comment, tests = tmp_path / "report.md", tmp_path / "report.xml"
    done = run(
        token, "check", "--challenger", "weak in CI", "--markdown", comment, "--junit", tests
    )
    assert done.returncode == 10, done.stderr
    for report in (comment, tests):
        assert report.read_text().count("A worse reply to Question") == 5
    assert api.get("checks/?branch=cheaper").json()["results"][0]["token_name"] == "repo"
    assert "can only run checks" in run(token, "token", "add", "more", "--spend-cap", "9").stderr


def test_a_killed_worker_and_an_emptied_redis_lose_nothing(new_installation, model_server):
    installation = new_installation().up()
    model_server.answer = lambda request: Script(contests.answer(request), delay=0.1)
    api = installation.client()
    evaluation = remote.evaluate(api, model_server.url, 40, concurrency=8)
    assert wait_until(lambda: len(model_server.requests) > 40, 30)
    pids = installation.pids()
    for name in ("worker", "redis"):
        os.killpg(pids[name], signal.SIGKILL)
    with database(installation.folder) as server:  # skip most of the wait for its lease to end
        server.execute("UPDATE models_registry_driver SET expires_at = expires_at - interval '13s'")

    remote.wait_for_answers(api, evaluation)
    stored = remote.rows(api, f"evaluations/{evaluation}/answers/")
    assert len({(row["arm"], row["prompt"], row["repeat"]) for row in stored}) == len(stored) == 240
    assert {row["outcome"] for row in stored} == {"ok"}
    assert len(model_server.requests) <= 240 + 8
