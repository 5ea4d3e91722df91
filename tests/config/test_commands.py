"""The commands, as CI and scripts use them."""

import signal
import subprocess
import sys
import threading
from functools import partial

import httpx
import pytest
from click.testing import CliRunner

from config.installation.processes import wait_until
from tests.support.installation import UNSEAT, Installation
from tests.support.provider import Script
from unseat import Client
from unseat.cli import app


@pytest.mark.parametrize("token", ["unseat_secret\nmore", "“unseat_secret”"])
def test_a_mangled_token_is_refused_and_never_printed(model_server, token):
    environment = {"UNSEAT_URL": model_server.url, "UNSEAT_TOKEN": token}
    done = CliRunner().invoke(app, ["verdict", "1"], env=environment)
    assert (done.exit_code, "UNSEAT_TOKEN" in done.output) == (1, True)
    assert "secret" not in done.output


def test_a_pasted_address_and_token_work_and_a_missing_verdict_is_named(installation):
    environment = {
        "UNSEAT_URL": f"{installation.url}/api/v1/",
        "UNSEAT_TOKEN": f"{installation.token}\n",
    }
    assert CliRunner().invoke(app, ["set", "list"], env=environment).exit_code == 0
    missing = CliRunner().invoke(app, ["verdict", "999999"], env=environment)
    assert (missing.exit_code, "verdicts/999999/" in missing.output) == (1, True)
    missing = CliRunner().invoke(app, ["memo", "999999"], env=environment)
    assert (missing.exit_code, "no such verdict" in missing.output) == (1, True)


def test_a_refusal_names_the_commands_option_and_not_the_field(installation, tmp_path):
    environment = {"UNSEAT_URL": installation.url, "UNSEAT_TOKEN": installation.token}
    (unclear := tmp_path / "unclear.csv").write_text("asked,told\nHi,Hello\n")

    def refusal(*options):
        arguments = ["set", "import", str(unclear), "--privacy", "keep", *options]
        return CliRunner().invoke(app, arguments, env=environment).stderr

    assert "name it as --prompt-column." in refusal()
    assert "Error: --sample: " in refusal("--sample", "-1")


def test_polling_outlasts_a_restart(model_server, monkeypatch):
    monkeypatch.setenv("UNSEAT_URL", model_server.url)
    monkeypatch.setenv("UNSEAT_TOKEN", "token")
    api, working = Client(), model_server.models
    before = api.get("verdicts/1/")
    model_server.models = Script(status=502)
    threading.Timer(0.2, setattr, [model_server, "models", working]).start()
    assert api.get("verdicts/1/") == before


def test_check_sends_both_system_prompts_and_stops_spending_when_ci_cancels_it(
    installation, model_server, tmp_path
):
    files = {"cases.csv": "prompt\nA question", "old.txt": "Be kind.", "new.txt": "Be terse."}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    model_server.answer = lambda request: Script("An answer", delay=2)
    api = installation.client()
    api.post("providers/", json={"name": "ci", "base_url": model_server.url}).raise_for_status()
    arguments = (
        "check cases.csv --incumbent ci/old --judge ci/judge"
        " --incumbent-system-prompt-file old.txt --system-prompt-file new.txt"
        " --policy spend_cap_usd=5 --price ci/old=0,0 --price ci/judge=0.5,2"
    )
    with subprocess.Popen(
        [sys.executable, *UNSEAT, *arguments.split()],
        env=installation.environment,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as check:
        assert any(line.startswith(b"Challenger:") for line in check.stdout)  # it knows its id
        assert wait_until(lambda: len(model_server.requests) >= 2, 60)
        check.send_signal(signal.SIGTERM)
        check.communicate()
    assert {r.messages[0]["content"] for r in model_server.requests} == {"Be kind.", "Be terse."}
    latest = api.get("checks/").json()["results"][0]
    assert (check.returncode, latest["outcome"]) == (130, "cancelled")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_check_is_cancelled_though_it_is_interrupted_before_it_knows_its_id(
    installation, model_server, tmp_path, monkeypatch, request, number
):
    send = httpx.Client.send

    def interrupted_in_flight(client, sent, **options):
        response = send(client, sent, **options)
        if sent.method == "POST" and "/checks/" in sent.url.path:  # the cancelling one too
            signal.raise_signal(number)
        return response

    monkeypatch.setattr(httpx.Client, "send", interrupted_in_flight)
    for each in (signal.SIGINT, signal.SIGTERM):
        request.addfinalizer(partial(signal.signal, each, signal.getsignal(each)))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    (cases := tmp_path / "cases.csv").write_text("prompt\nA question")
    model_server.answer = lambda request: Script("An answer", delay=2)
    api, lab = installation.client(), f"lab-{number}"
    api.post("providers/", json={"name": lab, "base_url": model_server.url}).raise_for_status()
    arguments = f"--incumbent {lab}/old --challenger {lab}/new --judge {lab}/judge --branch {lab}"
    environment = {"UNSEAT_URL": installation.url, "UNSEAT_TOKEN": installation.token}
    done = CliRunner().invoke(app, ["check", str(cases), *arguments.split()], env=environment)
    (started,) = api.get("checks/", params={"branch": lab}).json()["results"]
    assert (done.exit_code, started["outcome"]) == (130, "cancelled")
    assert "The check has been cancelled." in done.stderr


def test_analyze_says_which_votes_it_left_out_and_which_are_simulated(tmp_path):
    file = tmp_path / "votes.csv"
    file.write_text(
        "challenger,incumbent,score,kind,status,simulated\n"
        "2,1,1,first,standing,true\n2,1,0,first,standing,false\n2,1,0,check,standing,true\n"
    )
    notes = CliRunner().invoke(app, ["analyze", str(file)]).stderr
    assert "were left out: 1." in notes
    assert "Simulated votes among these: 1." in notes


def test_prompts_come_from_a_pipe_and_a_proxy_is_not_used_for_this_machine(
    installation, model_server
):
    proxied = {"http_proxy": model_server.url, "no_proxy": "", "NO_PROXY": ""}
    arguments = ["set", "import", "/dev/stdin", "--privacy", "keep"]
    done = installation.run(*arguments, input='{"prompt": "From a pipe"}', **proxied)
    assert done.returncode == 0, done.stderr
    assert model_server.requests == []


def test_an_import_tells_of_the_traffic_and_of_conversations(installation):
    arguments = ["set", "import", "/dev/stdin", "--privacy", "keep", "--all-turns"]
    said = installation.run(*arguments, input="prompt,thread_id\na,1\nb,1\nb,2\nb,3\n").stderr
    assert "4 rows, 2 different prompts; the most frequent is 75% of the traffic" in said
    assert "come from only 1 conversation," in said


def test_the_command_starts_without_django(tmp_path):
    code = "import sys, config.cli; print({'django', 'pydantic', 'httpx'} & set(sys.modules))"
    assert Installation(tmp_path).python("-c", code).stdout == "set()\n"
