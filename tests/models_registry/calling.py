import asyncio

from common import outbound
from models_registry.wire import client
from models_registry.wire.types import Request, Target

QUESTION = Request([{"role": "user", "content": "What is the capital of France?"}])


def call(server, script=None, request=QUESTION, **settings):
    """One attempt at the loopback server, which answers with `script` if one is given."""
    if script is not None:
        server.answer = lambda request: script
    target = Target(**{"kind": "openai", "base_url": server.url, "model": "m", **settings})

    async def attempt():
        async with outbound.connect() as http:
            return await client.send(http, target, request)

    return asyncio.run(attempt())
