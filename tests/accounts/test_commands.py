import json

import pytest
from click.testing import CliRunner

from tests.support import make
from unseat.cli import app


def unseat(*arguments):
    return CliRunner().invoke(app, ["user", *arguments])


def test_add_prints_a_token_and_a_link_that_work(db, client):
    made = json.loads(unseat("add", "dana", "--role", "reader", "--json").stdout)
    assert set(made) == {"token", "login_url"}
    me = client.get("/api/v1/me/", headers={"Authorization": f"Bearer {made['token']}"}).json()
    assert (me["name"], me["role"]) == ("dana", "reader")
    assert client.post(made["login_url"]).url == "/"


def test_link_signs_in_someone_who_exists(db, client):
    dana = make.user(username="dana")
    client.post(unseat("link", "Dana").stdout.strip())
    assert client.get("/api/v1/me/").json()["id"] == dana.pk


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["add", "DANA", "--role", "admin"], "already an account named DANA"),
        (["add", "caf\udce9", "--role", "admin"], "printable characters"),
        (["link", "nobody"], "no account named nobody"),
        (["link", "dana"], "dana is deactivated"),
    ],
)
def test_a_refusal_says_why(db, arguments, reason):
    make.user(username="dana", is_active=False)
    result = unseat(*arguments)
    assert (result.exit_code, reason in result.stderr, result.stdout) == (1, True, "")
