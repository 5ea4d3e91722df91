"""Calls that the wire client reads for each CPU second, in each format, storing nothing.

    python -m benchmarks.streams

Answers are 300 words in 30 chunks, from a loopback server in another process. An instant
stream arrives in one read; a paced one takes a read for each chunk.
"""

import asyncio
import multiprocessing
import time

from common import outbound
from models_registry.wire import client
from models_registry.wire.types import Outcome, Request, Target
from tests.support.provider import ModelServer, Script

STREAMS, CALLS_EACH = 32, 16
GAPS = {"instant": 0, "paced": 0.005}
REQUEST = Request([{"role": "user", "content": "A question of some length. " * 10}])


async def calls_per_cpu_second(target: Target) -> float:
    async with outbound.connect() as http:

        async def stream() -> None:
            for _ in range(CALLS_EACH):
                reply = await client.send(http, target, REQUEST)
                assert reply.outcome is Outcome.OK, reply.detail

        started = time.process_time()
        await asyncio.gather(*(stream() for _ in range(STREAMS)))
        return STREAMS * CALLS_EACH / (time.process_time() - started)


def main() -> None:
    server = ModelServer()
    server.answer = lambda request: Script(["word " * 10] * 30, gap=GAPS[request.model])
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    for kind in client.FORMATS:
        for pace in GAPS:
            rate = asyncio.run(calls_per_cpu_second(Target(kind, server.url, pace)))
            print(f"{kind:18}{pace:9}{rate:6,.0f} calls per CPU second")


if __name__ == "__main__":
    main()
