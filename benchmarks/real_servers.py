"""Call real model servers on loopback in every format that they speak, and print what came back.

    uv run --script benchmarks/small_model.py FOLDER  # for llama.cpp and the model; stop it
    micromamba create -p FOLDER/ollama -c conda-forge 'ollama=*=cpu*'
    python -m venv FOLDER/litellm && FOLDER/litellm/bin/pip install 'litellm[proxy]'
    python -m benchmarks.real_servers FOLDER [SERVER ...]

The model is too small to call tools or to see, so those checks fail on its account wherever it
answers. LiteLLM is therefore also put before a scripted model, which does both.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx

from common import outbound
from config.installation.processes import wait_until
from models_registry.wire import client, prompt_cache, trial
from models_registry.wire.types import Reply, Request, Target
from tests.support.provider import ModelServer, able_model

KEY = "sk-real-servers"
CONTEXT = 1024
MODEL_FILE = "smollm2-135m.gguf"
OWN_FORMATS = ("openai", "openai-responses", "anthropic")
MANUAL = "".join(f"Rule {number} is to be kind.\n" for number in range(90))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command: list[object], health: str, **environment: str) -> Iterator[None]:
    def is_up() -> bool:
        with suppress(httpx.HTTPError):
            return httpx.get(health, trust_env=False).is_success
        return False

    with tempfile.TemporaryFile() as log:
        arguments = [str(part) for part in command]
        process = subprocess.Popen(arguments, env=os.environ | environment, stdout=log, stderr=log)
        try:
            if not wait_until(is_up, 300):
                log.seek(0)
                raise SystemExit(log.read().decode(errors="replace"))
            yield
        finally:
            process.terminate()
            process.wait()


@contextmanager
def llama_cpp(folder: Path) -> Iterator[list[Target]]:
    root = f"http://127.0.0.1:{(port := free_port())}"
    command: list[object] = [folder / "server/bin/llama-server", "--model", folder / MODEL_FILE]
    command += ["--port", port, "--threads", 1, "--parallel", 1, "--ctx-size", CONTEXT]
    with serving([*command, "--api-key", KEY], f"{root}/health"):
        yield [Target(kind, f"{root}/v1", "small", KEY) for kind in OWN_FORMATS]


@contextmanager
def ollama(folder: Path) -> Iterator[list[Target]]:
    host, program = f"127.0.0.1:{free_port()}", folder / "ollama/bin/ollama"
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
        recipe = Path(home, "Modelfile")
        limits = f"PARAMETER num_thread 1\nPARAMETER num_ctx {CONTEXT}\n"
        recipe.write_text(f"FROM {folder / MODEL_FILE}\n{limits}")
        with serving([program, "serve"], f"http://{host}", **settings):
            create = [str(program), "create", "small", "--file", str(recipe)]
            subprocess.run(create, env=os.environ | settings, check=True, capture_output=True)
            yield [Target(k, f"http://{host}/v1", "small", is_ollama=True) for k in OWN_FORMATS]


@contextmanager
def litellm(folder: Path) -> Iterator[list[Target]]:
    root = f"http://127.0.0.1:{(port := free_port())}"
    with llama_cpp(folder) as (small, *_), ModelServer() as scripted:
        scripted.answer = able_model
        routes = {
            "small": ("hosted_vllm/small", small.base_url),
            "scripted": ("anthropic/claude-sonnet-5-6", scripted.url.removesuffix("/v1")),
        }
        models = [
            {"model_name": name, "litellm_params": {"model": to, "api_base": at, "api_key": KEY}}
            for name, (to, at) in routes.items()
        ]
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
            json.dump({"model_list": models, "general_settings": {"master_key": KEY}}, config)
            config.flush()
            command: list[object] = [folder / "litellm/bin/litellm", "--config", config.name]
            command += ["--host", "127.0.0.1", "--port", port]
            with serving(command, f"{root}/health/liveliness", LITELLM_LOCAL_MODEL_COST_MAP="True"):
                yield [
                    Target(kind, f"{root}/{'v1beta' if kind == 'gemini' else 'v1'}", model, KEY)
                    for model in routes
                    for kind in client.FORMATS
                ]


def send(target: Target, request: Request) -> Reply:
    async def attempt() -> Reply:
        async with outbound.connect() as http:
            return await client.send(http, target, request)

    return asyncio.run(attempt())


def user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


def edge_cases(target: Target) -> dict[str, tuple[Target, Request]]:
    brief = replace(target, max_tokens=3)
    manual = {"role": "system", "content": MANUAL}
    first, second = (Request([manual, user(f"What is rule {number}?")]) for number in (1, 2))
    shared = prompt_cache.shared_prefix(first, prompt_cache.count_prefixes([first, second]))
    long_talk = [user(MANUAL), {"role": "assistant", "content": "Noted."}] * 5
    return {
        "budget of 3": (brief, Request([user("Count from 1 to 20.")])),
        "cold cache": (brief, replace(first, shared_prefix=shared)),
        "warm cache": (brief, replace(second, shared_prefix=shared)),
        "long prompt": (brief, Request([user(MANUAL * 3)])),
        "long talk": (brief, Request([*long_talk, user("What is rule 1?")])),
        "wrong model": (replace(brief, model="missing"), Request([user("Hi")])),
        "wrong key": (replace(brief, api_key="sk-wrong-key"), Request([user("Hi")])),
    }


def report(target: Target) -> None:
    for name, key in (("connection", target.api_key), ("with wrong key", "sk-wrong-key")):
        listing = client.list_models(replace(target, model="", api_key=key))
        print(f"  {name:<15}{'ok' if listing.ok else 'failed':<17}{listing.detail[:150]}")
    for check in trial.run(replace(target, max_tokens=150, temperature=0)).checks:
        print(f"  {check.name:<15}{check.status:<17}{check.detail[:220]}")
    for name, call in edge_cases(target).items():
        reply = send(*call)
        used = reply.usage
        counts = f"{used.input_tokens} in, {used.cached_tokens} cached, {used.output_tokens} out"
        print(f"  {name:<15}{reply.fault or reply.outcome:<17}{reply.detail[:220] or counts}")


def main() -> None:
    servers: dict[str, Callable] = {"llama.cpp": llama_cpp, "ollama": ollama, "litellm": litellm}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("servers", nargs="*", default=list(servers), help=", ".join(servers))
    options = parser.parse_args()
    for name in options.servers:
        with servers[name](options.folder.resolve()) as targets:
            for target in targets:
                print(f"{name}, {target.model} model, {target.kind} format", flush=True)
                report(target)


if __name__ == "__main__":
    main()
