import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from judging.notifications import services
from judging.notifications.tasks import deliver
from tests.support.worker import run_errands


def deliver_due():
    """What a worker does every five seconds."""
    deliver()
    run_errands()


class Receiver(ThreadingHTTPServer):
    """Keeps what is posted to it, and answers as its attributes say."""

    status, headers, reply, delay = 200, {}, b"", 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hidden-path"
        self.posts = []

    def heard(self):
        """Send what is due, and return every message so far."""
        deliver_due()
        return [json.loads(body) for body, _ in self.posts]

    def handle_error(self, request, client_address):
        """A sender that gave up has closed its end."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append((body, dict(self.headers)))
        time.sleep(self.server.delay)
        if self.server.status:
            self.send_response(self.server.status)
            for name, value in self.server.headers.items():
                self.send_header(name, value)
            self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hook(admin, receiver):
    return services.add_webhook(actor=admin, name="ops", url=receiver.url)[0]
