"""A model server on loopback that says what a test tells it to.

model_server.answer = lambda request: f"{request.model} on {request.prompt}"
model_server.answer = lambda request: Script(status=429, headers={"Retry-After": "2"})
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from models_registry.wire.types import GREETING
from tests.support import provider_formats


@dataclass
class Script:
    """One reply. Finish reason, usage and tool calls are given as OpenAI's chat API has them."""

    text: str | list[str] = ""  # a list gives the deltas; a string is streamed a word at a time
    reasoning: str = ""
    tool_calls: list[dict] = field(default_factory=list)  # {"name", "arguments": dict or str}
    finish_reason: str | None = None  # "stop", or "tool_calls" where there are some
    usage: dict | bool = True  # True counts words; False leaves usage out
    model_version: str | None = None  # the model that was asked for
    fingerprint: str | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    error: dict | str | None = None  # a message or a body; with status 200, it ends the stream
    delay: float = 0  # seconds before the first token
    gap: float = 0  # seconds between pieces
    cut: bool = False  # hang up after the text
    raw: list[bytes] | None = None  # sent as they are, in place of any events

    @property
    def deltas(self):
        if isinstance(self.text, list):
            return self.text
        first, *rest = self.text.split(" ")
        return [piece for piece in (first, *(f" {word}" for word in rest)) if piece]

    @property
    def error_body(self):
        if isinstance(self.error, dict):
            return self.error
        return {"error": {"message": self.error or f"Scripted error {self.status}"}}


@dataclass
class Received:
    path: str
    headers: dict  # by lower-case name
    body: dict

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents", [])

    @property
    def prompt(self):
        """The text of the last user turn."""
        turns = [turn for turn in self.messages if turn.get("role") == "user"]
        content = (turns[-1].get("content") or turns[-1].get("parts") or "") if turns else ""
        if isinstance(content, str):
            return content
        return "\n".join(part["text"] for part in content if "text" in part)


def default_answer(request):
    """Differs by model without naming it."""
    return f"Answer {int.from_bytes(request.model.encode()) % 99991} to: {request.prompt[:200]}"


def but_healthy(answer):
    """As `answer`, which may be a Script, but a health check's greeting is answered."""

    def healthy(request):
        if request.messages == GREETING.messages:
            return "ok"
        return answer(request) if callable(answer) else answer

    return healthy


def able_model(request):
    """Passes the checks of `unseat provider test`."""
    if result := re.search(r"(\d+) Celsius", str(request.body)):
        return f"It is {result[1]} degrees."
    if tool := re.search(r"'name': '(\w+)'", str(request.body.get("tools"))):
        return Script(tool_calls=[{"name": tool[1], "arguments": {"city": "Oslo"}}])
    return "Red." if "colour" in request.prompt else '{"city": "Oslo"}'


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass

    def do_POST(self):
        request = self._received(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.server.requests.append(request)
        script = self.server.answer(request)
        self._play(request, Script(script) if isinstance(script, str) else script)

    def do_GET(self):
        request, models = self._received({}), self.server.models
        self.server.listings.append(request)
        if isinstance(models, Script):
            self._play(request, models)
        else:
            self._send_json(200, {"models" if "pageSize" in self.path else "data": models}, {})

    def _play(self, request, script):
        if script.status != 200 and script.raw is None:
            time.sleep(script.delay)
            self._send_json(script.status, script.error_body, script.headers)
        else:
            self._stream(request, script)

    def _received(self, body):
        return Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in {name.lower(): value for name, value in headers.items()}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status, body, headers):
        content = json.dumps(body).encode()
        usual = {"content-type": "application/json", "content-length": len(content)}
        self._start(status, usual | headers)
        self.wfile.write(content)

    def _stream(self, request, script):
        usual = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._start(script.status, usual | script.headers)
        if script.raw is None:
            opening, *pieces = provider_formats.stream(request, script)
            self._write(opening)
        else:
            pieces = script.raw
        time.sleep(script.delay)
        for piece in pieces if script.gap or script.raw else [b"".join(pieces)]:
            self._write(piece)
            time.sleep(script.gap)
        if script.cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _write(self, piece):
        if piece:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.answer = default_answer
        self.listings = []  # requests for the list of models
        self.models = [{"id": "old"}, {"id": "new"}]  # its rows, or a Script

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
