"""Chromium, driven by Playwright.

    def test_voting(open_page):
        page = open_page(make.user("reviewer"), dark=True, width=390)
        page.goto("/review/")

A script error, a failed request or a CSP violation fails the test. One that provokes them
passes `strict=False`, and finds them in `page.problems`.
"""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client

CHROMIUMS = ["chromium", "chromium-browser", "google-chrome"]
NO_BROWSER = "no Chromium: install it, or run `.venv/bin/playwright install chromium`"
UNWANTED_FEATURES = [
    # Each window would load these hidden pages, which takes longer than most tests do.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    # The list replaces Playwright's own. Of that, these would use the network or hold back input.
    "AimEnabled",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
]


def system_chromium():
    return next(filter(None, map(shutil.which, CHROMIUMS)), None)


@pytest.fixture(scope="session")
def _playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield playwright, loop
        asyncio._set_running_loop(loop)


@pytest.fixture(scope="session")
def browser(_playwright):
    playwright, loop = _playwright
    path = system_chromium() or playwright.chromium.executable_path
    if not Path(path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER)
    asyncio._set_running_loop(loop)
    chromium = playwright.chromium.launch(
        executable_path=path, args=[f"--disable-features={','.join(UNWANTED_FEATURES)}"]
    )
    asyncio._set_running_loop(None)
    yield chromium
    asyncio._set_running_loop(loop)
    chromium.close()


@pytest.fixture(autouse=True)
def _event_loop_of_playwright(request, monkeypatch):
    """Playwright leaves its loop marked as running. Keep that within the tests that use it.

    Django would refuse queries, and `asyncio.run` would fail in later tests.
    """
    if "browser" not in request.fixturenames:
        yield
        return
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    asyncio._set_running_loop(request.getfixturevalue("_playwright")[1])
    yield
    connections.close_all()  # Django keeps separate ones while a loop runs
    asyncio._set_running_loop(None)


@pytest.fixture
def open_page(browser, live_server, transactional_db):
    """A factory of pages on the live server, each with its own cookies."""
    contexts, problems = [], []

    def open_(user=None, *, dark=False, width=1280, strict=True, **options):
        context = browser.new_context(
            base_url=live_server.url,
            color_scheme="dark" if dark else "light",
            viewport={"width": width, "height": 900},
            **options,
        )
        contexts.append(context)
        if user:
            context.add_cookies([{**session_cookie(user), "url": live_server.url}])
        page = context.new_page()
        page.problems = problems if strict else []
        _collect_problems(page)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not problems, "the browser reported errors"


def session_cookie(user):
    client = Client()
    client.force_login(user)
    name = settings.SESSION_COOKIE_NAME
    return {"name": name, "value": client.cookies[name].value}


def _collect_problems(page):
    def on_console(message):
        if message.type == "error":  # CSP violations and failed requests arrive this way too
            page.problems.append(f"{message.text} ({message.location['url']})")

    page.on("console", on_console)
    page.on("pageerror", lambda error: page.problems.append(str(error)))
