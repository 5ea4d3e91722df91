"""What is marked for a vendor's prompt cache."""

import json
from pathlib import Path

import pytest

from models_registry.wire import client, prompt_cache
from models_registry.wire.types import Request, Target
from tests.models_registry.calling import call
from tests.support.provider import Script

LOGGED = Path(__file__).parents[2] / "reported/logs/shared-system-cache-control.jsonl"
MANUAL = "".join(f"Rule {number} of the manual.\n" for number in range(300))
TOOLS = [{"type": "function", "function": {"name": "look"}}]


def asking(question, system=None, tools=None):
    opening = [{"role": "system", "content": system}] if system else []
    return Request([*opening, {"role": "user", "content": question}], tools)


def first_of(*requests):
    """The first request, knowing what it shares with the others."""
    shared = prompt_cache.shared_prefix(requests[0], prompt_cache.count_prefixes(requests))
    return Request(requests[0].messages, requests[0].tools, shared_prefix=shared)


def body(request, kind="anthropic", model="m"):
    return client.FORMATS[kind].body(Target(kind, "", model), request)


def marked(node):
    """The text of each marked part, and the name of each marked tool."""
    if isinstance(node, dict) and node.keys() & {"cache_control", "prompt_cache_breakpoint"}:
        return [node.get("text") or node["name"]]
    inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [text for each in inner for text in marked(each)]


def test_a_shared_system_prompt_is_marked_for_anthropic():
    logged = map(json.loads, LOGGED.read_text().splitlines())
    requests = [asking(r["messages"][0]["content"], r["system"][0]["text"]) for r in logged]
    assert marked(body(first_of(*requests))) == ["A long shared manual."]


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("anthropic", "m"),
        ("openai", "anthropic/claude-sonnet-5.6"),
        ("openai", "gpt-6.2-sol"),
        ("openai-responses", "gpt-5.6-luna"),
    ],
)
@pytest.mark.parametrize(
    ("make", "marks"),
    [
        (lambda name: asking(name, MANUAL), [MANUAL]),
        (lambda name: asking("Hi", f"{MANUAL}The customer is {name}."), [MANUAL]),
        (lambda name: asking(f"{MANUAL}What about {name}?"), [MANUAL]),
        (lambda name: asking("Hi", f"For {name}:\n{MANUAL}"), []),
    ],
)
def test_the_mark_ends_what_is_shared_and_no_text_is_lost(kind, model, make, marks):
    sent = body(first_of(make("Ada"), make("Bo")), kind, model)
    assert marked(sent) == marks
    assert "Ada" in str(sent) and str(sent).count("Rule 299") == 1
    assert sent.get("prompt_cache_options") == ({"mode": "explicit"} if "gpt" in model else None)


def test_one_more_line_that_a_few_prompts_share_does_not_split_the_entry():
    questions = ("Hello,\nA", "Hello,\nB", "Hi,\nC")
    assert marked(body(first_of(*(asking(q, MANUAL) for q in questions)))) == [MANUAL]


def test_tools_are_marked_where_nothing_else_is_shared():
    assert marked(body(first_of(asking("Hi", "A", TOOLS), asking("Hi", "B", TOOLS)))) == ["look"]


def test_a_model_that_caches_unasked_gets_the_prompt_as_it_is():
    request = first_of(asking("A", MANUAL), asking("B", MANUAL))
    assert body(request, "openai", "gpt-5.5")["messages"] == request.messages


def test_a_server_that_refuses_the_marks_is_sent_none(model_server):
    refusal = Script(status=400, error="Unknown parameter: 'prompt_cache_options'.")
    model_server.answer = lambda sent: refusal if "prompt_cache" in str(sent.body) else "Paris."
    request = first_of(asking("A", MANUAL), asking("B", MANUAL))
    assert call(model_server, request=request, model="gpt-6-sol").text == "Paris."
