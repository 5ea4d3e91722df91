"""A fast OpenAI-compatible server on loopback, in a process of its own, that keeps the time.

Answers are 300 words, in 30 chunks for clients that ask for a stream. A model whose name
starts with `paced` gives its first token after 0.2 s and its last after 1 s. One whose name starts
with `judge` calls every pair a tie.
"""

import asyncio
import json
import logging
import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import httpx
from aiohttp import web

CHUNKS = 30
FIRST_TOKEN, LAST_TOKEN = 0.2, 1.0
USAGE = {"prompt_tokens": 10, "completion_tokens": 300, "total_tokens": 310}


@cache
def events(model: str) -> list[bytes]:
    def event(**fields: object) -> bytes:
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": model}
        return f"data: {json.dumps(chunk | fields)}\n\n".encode()

    word = "plain " if model.endswith("a") else "other "
    piece = event(choices=[{"index": 0, "delta": {"content": word * 10}, "finish_reason": None}])
    end = event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])
    end += event(choices=[], usage=USAGE) + b"data: [DONE]\n\n"
    if model.startswith("judge"):
        tie = json.dumps({"reason": "Alike.", "winner": "tie"})
        return [event(choices=[{"index": 0, "delta": {"content": tie}}]) + end]
    return [*[piece] * (CHUNKS - 1), piece + end]


class Server:
    def __init__(self) -> None:
        self.calls: list[dict] = []
        self.open = self.most_open = 0
        self.fault = ""

    async def complete(self, request: web.Request) -> web.StreamResponse:
        started, body = time.time(), await request.json()
        call = {"model": body["model"], "prompt": body["messages"][-1]["content"], "start": started}
        call["from"] = request.remote
        self.calls.append(call)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            return await self._answer(request, body, call)
        finally:
            self.open -= 1
            call["end"] = time.time()

    async def _answer(self, request: web.Request, body: dict, call: dict) -> web.StreamResponse:
        model, paced, fault = body["model"], body["model"].startswith("paced"), self.fault
        call["fault"] = fault
        if fault == "fail":
            return web.json_response({"error": {"message": "Simulated outage"}}, status=500)
        if not body.get("stream"):
            await asyncio.sleep(LAST_TOKEN * paced)
            message = {"role": "assistant", "content": "plain " * 300}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            reply = {"id": "1", "object": "chat.completion", "created": 1, "model": model}
            return web.json_response(reply | {"choices": [choice], "usage": USAGE})
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        while fault in ("hang", "drip"):  # for as long as the client stays
            await asyncio.sleep(0.5)
            if fault == "drip":
                await response.write(b":\n")
        for index, event in enumerate(events(model)):
            if paced:
                due = FIRST_TOKEN + index * (LAST_TOKEN - FIRST_TOKEN) / (CHUNKS - 1)
                await asyncio.sleep(call["start"] + due - time.time())
            call.setdefault("ttft_ms", (time.time() - call["start"]) * 1000)
            await response.write(event)
        await response.write_eof()
        return response

    async def answer(self, request: web.Request) -> web.Response:
        """An application's endpoint, in Unseat's shape, that answers at once."""
        started, body = time.time(), await request.json()
        word = "plain " if body["model"].endswith("a") else "other "
        self.calls.append({"model": body["model"], "start": started, "end": time.time()})
        return web.json_response({"text": word * 300})

    async def log(self, request: web.Request) -> web.Response:
        """GET gives the calls so far; DELETE also forgets them."""
        response = web.json_response({"calls": self.calls, "most_open": self.most_open})
        if request.method == "DELETE":
            self.calls, self.most_open = [], 0
        return response

    async def set_fault(self, request: web.Request) -> web.Response:
        self.fault = await request.text()
        return web.Response()


def _serve(listener: socket.socket) -> None:
    logging.disable()  # clients that hang up are expected
    server, app = Server(), web.Application()
    app.router.add_post("/v1/chat/completions", server.complete)
    app.router.add_post("/v1/answer", server.answer)
    app.router.add_route("*", "/v1/log", server.log)
    app.router.add_put("/v1/fault", server.set_fault)
    web.run_app(
        app, sock=listener, print=None, access_log=None, handler_cancellation=True, backlog=2048
    )


@contextmanager
def serving(host: str = "127.0.0.1") -> Iterator[str]:
    """Yields the base URL."""
    with socket.create_server((host, 0), backlog=2048) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=[listener])
        process.start()
        try:
            yield f"http://{host}:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()


def read_log(url: str) -> dict:
    return httpx.get(f"{url}/log", trust_env=False).json()


def take_log(url: str) -> dict:
    return httpx.delete(f"{url}/log", trust_env=False).json()


def set_fault(url: str, fault: str) -> None:
    """New calls `fail`, `hang` or `drip` until the fault is set to nothing."""
    httpx.put(f"{url}/fault", content=fault, trust_env=False)
