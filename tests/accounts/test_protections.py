import os
import runpy
import subprocess
import sys

import pytest
from django.test import Client

from config.settings import security, servers
from tests.support import make

JSON = "application/json"


@pytest.fixture
def serve_at(settings, monkeypatch):
    """Take on the security settings that follow from a public address."""

    def apply(url, secret_key=settings.SECRET_KEY):
        monkeypatch.setattr(servers, "PUBLIC_URL", url)
        monkeypatch.setattr(servers, "SECRET_KEY", secret_key)
        for name, value in runpy.run_path(security.__file__).items():
            if name.startswith(("ALLOWED_", "BEHIND_", "CSRF_", "PUBLIC_", "SECURE_", "SESSION_")):
                setattr(settings, name, value)

    return apply


def sign_in(origin, **headers):
    user = make.user()
    user.set_password("plum-harbour-47")
    user.save()
    browser = Client(enforce_csrf_checks=True, headers=headers)
    token = browser.get("/sign-in/").context["csrf_token"]
    form = {"username": user.username, "password": "plum-harbour-47", "csrfmiddlewaretoken": token}
    return browser.post("/sign-in/", form, headers={"Origin": origin})


@pytest.mark.parametrize("host", ["unseat.example.com", "127.0.0.1:8000"])
def test_behind_a_tls_proxy_cookies_are_secure(db, serve_at, host):
    serve_at("https://unseat.example.com")
    response = sign_in("https://unseat.example.com", host=host, x_forwarded_proto="https")
    assert response.status_code == 302
    assert response["Strict-Transport-Security"] == "max-age=31536000"
    assert len(response.cookies) == 2
    for name, cookie in response.cookies.items():
        assert name.startswith("__Host-")
        assert (cookie["secure"], cookie["httponly"], cookie["samesite"]) == (True, True, "Lax")


def test_under_tls_only_local_commands_may_use_plain_http(db, serve_at):
    serve_at("https://unseat.example.com")
    local = Client(headers={"Host": "127.0.0.1:8000"})
    assert local.get("/people/").url == "https://unseat.example.com/people/"
    assert local.get("/api/v1/me/").status_code == 401


@pytest.mark.parametrize("host", ["192.168.1.20:8000", "[fd00::20]:8000"])
def test_plain_http_works_on_a_lan(db, serve_at, host):
    serve_at(f"http://{host}")
    response = sign_in(f"http://{host}", host=host)
    assert response.status_code == 302
    assert not any(cookie["secure"] for cookie in response.cookies.values())


def test_other_hosts_and_origins_are_refused(db, serve_at):
    serve_at("http://192.168.1.20:8000")
    assert Client().get("/sign-in/", headers={"Host": "elsewhere.example"}).status_code == 400
    response = sign_in("http://192.168.1.20:9000", host="192.168.1.20:8000")
    assert (response.status_code, "form has expired" in response.text) == (403, True)


def test_two_installations_on_a_host_share_no_cookie(db, serve_at):
    names = []
    for port in (8000, 8001):
        serve_at(f"http://localhost:{port}", secret_key=f"key of {port}")
        names += sign_in(f"http://localhost:{port}", host=f"localhost:{port}").cookies
    assert len(set(names)) == 4


def test_a_session_needs_the_csrf_token_for_rest(admin):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin)
    token = str(browser.get("/account/").context["csrf_token"])
    assert browser.post("/api/v1/tokens/", {"name": "a"}, JSON).status_code == 403
    made = browser.post("/api/v1/tokens/", {"name": "a"}, JSON, headers={"X-CSRFToken": token})
    assert made.status_code == 201


def test_the_deployment_check_is_clean_and_loads_no_sso_library():
    script = (
        "import sys; from django.core.management import execute_from_command_line as run;"
        "run('manage.py check --deploy --tag=security --tag=urls --fail-level=WARNING'.split());"
        "assert 'accounts.pages.sso' in sys.modules and 'authlib' not in sys.modules"
    )
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "UNSEAT_PUBLIC_URL": "https://unseat.example.com",
        "UNSEAT_SECRET_KEY": os.urandom(32).hex(),
    }
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_policy_allows_nothing_inline_or_remote(db, client):
    policy = client.get("/sign-in/")["Content-Security-Policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert "default-src 'none'" in policy
    assert sources == {"'none'", "'self'", "data:"}


def test_a_large_body_is_refused_unread(api):
    response = api.post("/api/v1/users/", {}, CONTENT_LENGTH="10000001")
    assert (response.status_code, "10 MB" in response.json()["detail"]) == (413, True)


def test_only_admins_may_send_a_large_form(pages, client, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    assert client.post("/sign-in/", {"a": ""}).status_code == 413
    assert (
        pages.get("/people/", CONTENT_TYPE="multipart/form-data", CONTENT_LENGTH="11").status_code
        == 200
    )
    settings.MAX_UPLOAD_BYTES = 10
    assert pages.post("/people/", {"a": ""}).status_code == 413


@pytest.mark.parametrize(("depth", "refused"), [(64, False), (65, True), (200_000, True)])
def test_deep_json_is_refused(api, depth, refused):
    response = api.post("/api/v1/users/", "[" * depth + "]" * depth, content_type=JSON)
    assert (response.status_code, "nested" in response.text) == (400, refused)


@pytest.mark.parametrize("url", ["/audit/?search=%00", "/api/v1/audit/?action=a%00", "/a%00/"])
def test_a_nul_in_an_address_is_refused(pages, url):
    response = pages.get(url)
    assert (response.status_code, "NUL" in response.text) == (400, True)


def test_a_write_without_its_last_slash_is_refused_and_a_read_is_redirected(api):
    response = api.post("/api/v1/tokens", {"name": "ci"})
    assert (response.status_code, "use /api/v1/tokens/" in response.text) == (400, True)
    assert api.get("/api/v1/tokens").url == "/api/v1/tokens/"
