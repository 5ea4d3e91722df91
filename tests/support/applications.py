"""A team's application behind HTTP, played by the loopback model server."""

import json

from tests.support import make
from tests.support.provider import Script


def returning(body, content_type="application/json", **script):
    """A reply that holds these bytes, or this value as JSON."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Script(raw=[content], headers={"content-type": content_type}, **script)


def endpoint_arm(server, label="v1", **provider_fields):
    provider = make.provider(f"{server.url}/answer", kind="http", **provider_fields)
    return make.arm(label, provider)
