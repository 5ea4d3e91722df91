"""`unseat up`, as real processes."""

import os
import shutil
import signal
import socket
import subprocess
import threading

import httpx
import psutil
import pytest

from config.celery import PERIODIC, app
from config.installation.folder import Folder
from config.installation.processes import Processes, wait_until
from config.launcher import local
from tests.support import remote


def family(installation):
    leaders = [psutil.Process(pid) for pid in installation.pids().values()]
    return {member for leader in leaders for member in (leader, *leader.children(recursive=True))}


def survivors(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_the_printed_link_signs_an_admin_in(installation):
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        browser.get(installation.sign_in_url, headers={"Sec-Fetch-Dest": "document"})
        assert browser.get(f"{installation.url}/api/v1/providers/").status_code == 200


def test_a_body_in_chunks_is_read_unless_it_is_large(installation):
    def post(*chunks):
        with installation.client() as api:
            url, headers = (
                f"{installation.url}/api/v1/tokens/",
                {"Content-Type": "application/json"},
            )
            return api.post(url, content=iter(chunks), headers=headers)

    assert post(b'{"name": ', b'"in chunks"}').json()["name"] == "in chunks"
    assert post(b" " * 10_000_001).status_code == 411


def test_a_header_cannot_move_the_site(installation):
    with installation.client() as api:
        assert api.get(f"{installation.url}/healthz", headers={"SCRIPT_NAME": "/x"}).is_success


def test_commands_know_the_running_address(installation):
    assert installation.add_user("colleague", "reader")["login_url"].startswith(installation.url)


def test_only_the_web_server_listens_on_a_port(installation):
    listening = {
        f"http://{connection.laddr.ip}:{connection.laddr.port}"
        for connection in psutil.net_connections()
        if connection.status == psutil.CONN_LISTEN
        and connection.pid in {process.pid for process in family(installation)}
    }
    assert listening == {installation.url}
    assert installation.folder.sockets.stat().st_mode & 0o077 == 0


def test_a_second_start_names_the_first(installation):
    second = installation.run("up", "--port=0")
    assert second.returncode == 1
    assert f"already running on {installation.folder.path}, at {installation.url}" in second.stderr
    installation.wait_until_healthy(0)


def test_another_installation_on_the_port_is_not_taken_for_this_one(installation, tmp_path):
    assert local.is_serving(Processes(installation.folder), installation.url)
    loser = Processes(Folder(tmp_path))
    loser.remember("web", os.getpid())  # which has not got the port
    assert not local.is_serving(loser, installation.url)


def test_a_busy_port_is_named(new_installation):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        done = new_installation().run("up", "--port", port)
    assert done.returncode == 1
    assert f"Port {port} on 127.0.0.1 is in use" in done.stderr


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("DATABASE_URL", "sqlite:///db", "DATABASE_URL must start with postgres://"),
        ("DATABASE_URL", "postgres://me:pa#ss@127.0.0.1/db", "DATABASE_URL is not a URL"),
        ("DATABASE_URL", "postgres://me:hunter2@/{empty}/db", "PostgreSQL can't be reached"),
        ("DATABASE_URL", "postgres://me@", "must end with the database's name"),
        ("UNSEAT_WORKER_PROCESSES", "1", "must be a number from 3 to 64"),
        ("UNSEAT_SERVER_PATH", "{empty}", "initdb is in none of the folders"),
        ("UNSEAT_DATA_DIR", "{empty}/file", "can't be the data folder"),
    ],
)
def test_a_bad_setting_is_named(new_installation, tmp_path, variable, value, message):
    (tmp_path / "file").touch()
    installation = new_installation()
    done = installation.run("up", "--port=0", **{variable: value.format(empty=tmp_path)})
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr and "hunter2" not in done.stderr
    assert not installation.pids()


def test_it_survives_the_death_of_any_process(new_installation, tmp_path):
    deep = tmp_path / ("a folder, with a long name é" * 5) / "data"
    installation = new_installation(UNSEAT_DATA_DIR=str(deep)).up()
    api = installation.client()
    api.post("providers/", json={"name": "kept", "base_url": "http://127.0.0.1:9/v1"})
    ever = family(installation)

    # A worker that holds a delayed message outlives Redis, and so do its calls.
    installation.manage("shell", "-c", "from models_registry import jobs; jobs.nudge(0, after=99)")
    before = installation.pids()
    os.kill(before["redis"], signal.SIGKILL)
    assert wait_until(lambda: installation.pids().get("redis") not in (None, before["redis"]), 60)
    installation.wait_until_healthy()
    assert installation.pids()["worker"] == before["worker"]

    os.kill(before["up"], signal.SIGSTOP)  # or it would mend this before anyone could ask
    try:
        shutil.rmtree(installation.folder.sockets)  # as a cleaner of /tmp may
        health, report = api.get(f"{installation.url}/healthz"), installation.run("doctor")
    finally:
        os.kill(before["up"], signal.SIGCONT)
    assert health.status_code == 503
    assert not (health.json()["database"] or health.json()["broker"])
    assert (report.returncode, "PostgreSQL can't be reached" in report.stdout) == (1, True), report
    assert wait_until(lambda: (installation.folder.sockets / "redis").exists(), 60)
    installation.wait_until_healthy()
    assert api.get("providers/").json()["results"]
    ever |= family(installation)

    before = installation.pids()
    children = before.keys() - {"up"}
    for name in children:
        os.kill(before[name], signal.SIGKILL)

    def replaced():
        now = installation.pids()
        return all(now.get(name, before[name]) != before[name] for name in children)

    assert wait_until(replaced, 60), installation.log.read_text()
    installation.wait_until_healthy()
    ever |= family(installation)
    assert "Warning" not in installation.log.read_text()

    installation.stop(signal.SIGKILL)
    installation.up()
    assert [provider["name"] for provider in api.get("providers/").json()["results"]] == ["kept"]
    ever |= family(installation)

    assert installation.stop(signal.SIGINT) == 0
    assert not survivors(ever)
    assert not installation.folder.sockets.exists()


def test_stopping_does_not_wait_for_calls_and_loses_none(new_installation, model_server):
    released = threading.Event()

    def answer(request):
        if "Question 0" in request.prompt:
            released.wait(120)
        return "An answer"

    model_server.answer = answer
    installation = new_installation().up()
    api = installation.client()
    evaluation = remote.evaluate(api, model_server.url, 4, repeats=1, stop_early=False)
    remote.wait_for_answers(api, evaluation, but=2)
    assert installation.stop() == 0
    assert installation.log.read_text().splitlines()[1:] == []
    released.set()

    leases = "print(Driver.objects.count(), Call.objects.filter(outcome='').count())"
    assert installation.manage("shell", "-v0", "-c", leases).stdout == "0 2\n"
    installation.up()
    remote.wait_for_answers(api, evaluation)
    assert len(model_server.requests) == 8 + 2


def test_every_periodic_task_exists():
    app.loader.import_default_modules()
    assert PERIODIC.keys() <= app.tasks.keys()


def test_commands_work_whether_or_not_it_is_running(new_installation):
    installation = new_installation()
    installation.add_user("early", "reader")
    assert not installation.pids()

    connect = ["-c", "from config.launcher.local import connect; print(*connect())"]
    started = installation.python(*connect)
    url, token = started.stdout.split()
    assert "`unseat down` stops it" in started.stderr
    assert installation.python(*connect).stdout == started.stdout
    installation.url = url
    assert installation.client(token).get("providers/").status_code == 200
    assert "/sign-in/" not in (installation.folder.logs / "unseat.log").read_text()

    installation.folder.token_file.write_text("revoked")
    assert (
        installation.client(installation.python(*connect).stdout.split()[1])
        .get("providers/")
        .is_success
    )

    running = family(installation)
    assert installation.run("down").stdout == "Unseat has stopped.\n"
    assert not survivors(running)


def test_it_shares_outside_servers_and_leaves_them_running(installation, new_installation):
    sockets = installation.folder.sockets
    second = new_installation(
        DATABASE_URL=f"postgres://unseat@/{sockets}/postgres",
        REDIS_URL=f"unix://{sockets}/redis",
        UNSEAT_SECRET_KEY=installation.folder.secret_key_file.read_text(),
    ).up()
    assert second.pids().keys() == {"up", "web", "worker", "errands", "beat"}
    assert second.client(installation.token).get("providers/").status_code == 200
    assert second.stop() == 0
    installation.wait_until_healthy(0)


def test_a_stranger_with_a_recorded_id_is_left_alone(new_installation):
    folder = new_installation().folder
    with subprocess.Popen(["sleep", "30"], start_new_session=True) as stranger:
        (folder.run / "web.pid").write_text(f"{folder.id} {stranger.pid} 0.01 sleep")
        Processes(folder).stop("web")
        assert stranger.poll() is None
        stranger.kill()
