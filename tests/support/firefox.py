"""The system's Firefox, driven over WebDriver BiDi (https://w3c.github.io/webdriver-bidi/).

Playwright can't drive the long-term release that Debian ships: it sends a command that this lacks.
A script error fails the test.
"""

import asyncio
import json
import os
import shutil
import subprocess
from itertools import count

import aiohttp
import pytest

from config.installation.processes import wait_until
from tests.support.browser import session_cookie

KEY_CODES = {"Enter": "\ue006", "ArrowLeft": "\ue012", "ArrowRight": "\ue014"}


class Firefox:
    """A connection to a running Firefox."""

    def __init__(self, url):
        self.problems = []
        self._ids, self._loop = count(), asyncio.new_event_loop()
        self._loop.run_until_complete(self._connect(url))
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    async def _connect(self, url):
        self._http = aiohttp.ClientSession()
        self._socket = await self._http.ws_connect(url)

    def send(self, method, **params):
        return self._loop.run_until_complete(self._send(method, params))

    async def _send(self, method, params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        while (reply := await self._socket.receive_json(timeout=60))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.problems.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def disconnect(self):
        self._loop.run_until_complete(self._http.close())
        self._loop.close()


class Tab:
    def __init__(self, firefox, user_context):
        self._firefox = firefox
        made = firefox.send("browsingContext.create", type="tab", userContext=user_context)
        self._id = made["context"]

    def send(self, method, **params):
        return self._firefox.send(method, context=self._id, **params)

    def evaluate(self, expression):
        done = self._firefox.send(
            "script.evaluate",
            expression=f"JSON.stringify({expression} ?? null)",
            target={"context": self._id},
            awaitPromise=False,
        )
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def text(self, selector):
        """What the element shows, or nothing if it is hidden or missing."""
        shown = f"[...document.querySelectorAll({selector!r})].find((e) => e.checkVisibility())"
        return self.evaluate(f"{shown}?.innerText") or ""

    def wait_for(self, selector, text):
        assert wait_until(lambda: text in self.text(selector), 10), self.text(selector)

    def go_offline(self):
        self._firefox.send(
            "emulation.setNetworkConditions",
            networkConditions={"type": "offline"},
            contexts=[self._id],
        )

    def press(self, *keys):
        actions = [
            {"type": move, "value": KEY_CODES.get(key, key)}
            for key in keys
            for move in ("keyDown", "keyUp")
        ]
        self.send("input.performActions", actions=[{"type": "key", "id": "k", "actions": actions}])

    def click(self, selector, times=1):
        box = self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        click = [{"type": move, "button": 0} for move in ("pointerDown", "pointerUp")]
        actions = [{"type": "pointerMove", "x": int(x), "y": int(y)}, *click * times]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send("input.performActions", actions=[mouse])


@pytest.fixture(scope="module")
def _firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed")
    profile = tmp_path_factory.mktemp("firefox")
    arguments = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with (profile / "log").open("w") as log:
        process = subprocess.Popen([program, *arguments], stdout=log, stderr=log)
    try:
        firefox = Firefox(_address(profile))
        yield firefox
        firefox.disconnect()
    finally:
        process.terminate()
        process.wait()


def _address(profile):
    announced = profile / "WebDriverBiDiServer.json"
    started = wait_until(lambda: announced.exists() and announced.read_text(), 60)
    assert started, (profile / "log").read_text()
    return "ws://{ws_host}:{ws_port}/session".format(**json.loads(announced.read_text()))


@pytest.fixture
def open_in_firefox(_firefox, live_server, transactional_db):
    """A factory of tabs on the live server, which share the test's own cookies and storage."""
    user_context = _firefox.send("browser.createUserContext")["userContext"]
    _firefox.problems.clear()

    def open_(user, path, width=1280):
        cookie = session_cookie(user)
        value = {"type": "string", "value": cookie["value"]}
        _firefox.send(
            "storage.setCookie",
            cookie={**cookie, "value": value, "domain": live_server.thread.host},
            partition={"type": "storageKey", "userContext": user_context},
        )
        tab = Tab(_firefox, user_context)
        tab.send("browsingContext.setViewport", viewport={"width": width, "height": 900})
        tab.send("browsingContext.navigate", url=live_server.url + path, wait="complete")
        return tab

    yield open_
    _firefox.send("browser.removeUserContext", userContext=user_context)
    assert not _firefox.problems, "Firefox reported errors"
