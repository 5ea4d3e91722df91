import asyncio
import json
import socket
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from common import outbound
from models_registry.wire import client
from models_registry.wire.errors import classify
from models_registry.wire.types import Fault, Outcome, Target, Usage
from tests.models_registry.calling import QUESTION, call
from tests.support.provider import Script

TARGET = Target("openai", "", "m", api_key="sk-secret")
PER_MINUTE = "You exceeded your current quota, please check your plan and billing details."


def meaning(status, error, **headers):
    error = {"message": error} if isinstance(error, str) else error
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return classify(status, headers, {"error": error}, TARGET)


def quota(name):
    details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "36s"}]
    return {"message": PER_MINUTE, "status": "RESOURCE_EXHAUSTED", "details": details}


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (401, "Incorrect API key provided", "key"),
        (400, "API key not valid. Please pass a valid API key.", "key"),
        (400, "Incorrect API key provided: sk***YA.", "key"),
        (429, "Your team has either used all available credits or reached its limit.", "credit"),
        (400, "temperature: range: 0..1", "settings"),
        (400, "temperature may only be set to 1 when thinking is enabled", "settings"),
        (400, "Budget 0 is invalid. This model only works in thinking mode.", "settings"),
        (400, "Reasoning is mandatory for this endpoint and cannot be disabled.", "settings"),
        (400, "reasoning_effort is not enabled for this model", "settings"),
        (403, "Country not supported", "denied"),
        (404, "The model `gpt-9` does not exist", "model is not known"),
        (400, "x/y is not a valid model ID", "model is not known"),
        (404, "Not Found", "base URL"),
        (308, "", "redirects"),
        (429, {"type": "insufficient_quota"}, "credit"),
        (429, {"code": "project_spend_limit_exceeded"}, "credit"),
        (429, quota("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        (400, "Your credit balance is too low", "credit"),
        (400, {"type": "budget_exceeded"}, "credit"),
        (402, "Payment required", "credit"),
        (412, "Account a is suspended", "denied"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "tool calling"),
        (500, "tools param requires --jinja flag", "tool calling"),
        (400, "Unsupported value: 'temperature' does not support 0.2 with this model.", "settings"),
    ],
)
def test_what_only_an_admin_can_mend_pauses_with_the_reason(status, error, words):
    reply = meaning(status, error)
    assert reply.fault is Fault.NEEDS_ADMIN
    assert words in reply.detail.partition("HTTP")[0]


@pytest.mark.parametrize(
    ("status", "error", "headers", "wait"),
    [
        (429, "Slow down", {"retry_after": "2"}, 2),
        (429, "Slow down", {"retry_after": "2", "retry_after_ms": "1500"}, 1.5),
        (429, "Slow down", {"retry_after": "nan"}, None),
        (429, "Slow down", {"retry_after": "soon"}, None),
        (429, "Limit 30000, Used 29000, Requested 2000. Lower max_tokens.", {}, None),
        (429, quota("GenerateRequestsPerMinutePerProjectPerModel"), {}, 36),
        (402, "Too many requests in flight", {"retry_after": "3"}, 3),
    ],
)
def test_a_rate_limit_waits_as_long_as_asked(status, error, headers, wait):
    reply = meaning(status, error, **headers)
    assert (reply.fault, reply.retry_after) == (Fault.RATE_LIMITED, wait)


def test_a_wait_can_be_a_date():
    date = formatdate(time.time() + 100, usegmt=True)
    assert meaning(429, "", retry_after=date).retry_after == pytest.approx(100, abs=5)


CONTEXT = "This model's maximum context length is 8192 tokens. However, "


@pytest.mark.parametrize(
    ("message", "budget", "is_cap"),
    [
        ("max_tokens is too large: 32768. This model supports at most 16384 tokens", 16384, True),
        (
            "max_tokens: 32768 > 8192, which is the maximum for claude-3-5-haiku-20241022",
            8192,
            True,
        ),
        ("`max_tokens` must be less than or equal to `8,192`", 8192, True),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192, True),
        ("maxOutputTokens is 32768 but the range is from 1 to 8193 (exclusive)", 8192, True),
        ("max_tokens must be at most 4096.", 4096, True),
        ("max_completion_tokens is too large", 16384, True),
        (CONTEXT + "you requested 32800 tokens (32 in the messages, 32768 in the", 8160, False),
        (CONTEXT + "you requested 32768 output tokens and at least 1 input tokens", 4096, False),
        (
            "max_tokens=32768 cannot be greater than max_model_len=max_total_tokens=8192.",
            8192,
            True,
        ),
        (
            "This model's maximum context length is 32768 tokens. However, you requested 32768"
            " output tokens and your prompt contains 92 characters (more than 0 characters, which"
            " is the upper bound for 0 input tokens).",
            16384,
            False,
        ),
        (
            "input length and `max_tokens` exceed context limit: 188000 + 32768 > 200000",
            12000,
            False,
        ),
        ("Request too large on tokens per min (TPM): Limit 30000, Requested 32800.", 29968, False),
    ],
)
def test_a_budget_that_is_too_high_is_lowered_to_the_most_that_fits(message, budget, is_cap):
    reply = meaning(400, message)
    assert (reply.fault, reply.budget) == (Fault.BUDGET_TOO_HIGH, budget)
    assert reply.budget_is_cap is is_cap


PER_MINUTE = "on tokens per min (TPM): Limit 30000,"


@pytest.mark.parametrize(
    ("status", "message", "fault", "limit"),
    [
        (429, f"Request too large {PER_MINUTE} Requested 32800.", Fault.BUDGET_TOO_HIGH, 30_000),
        (429, f"Request too large {PER_MINUTE} Requested 62500.", None, 30_000),  # 268 are left
        (429, f"Limit reached {PER_MINUTE} Used 268, Requested 32800.", Fault.RATE_LIMITED, 30_000),
        (400, f"max_tokens is over the limit {PER_MINUTE} Used 268.", None, 30_000),
        (429, "Requests have exceeded token rate limit of your tier.", Fault.RATE_LIMITED, None),
    ],
)
def test_a_budget_that_uses_up_the_tokens_a_minute_is_named(status, message, fault, limit):
    reply = meaning(status, message)
    assert (reply.fault, reply.tokens_per_minute) == (fault, limit)
    assert all(
        words in reply.detail for words in ("32,768", "Lower the model's max_tokens", message)
    )


@pytest.mark.parametrize(
    "message",
    [
        f"Limit reached {PER_MINUTE} Used 29990, Requested 40.",
        "Limit reached on tokens per min (TPM): Limit 9000000, Used 8999999, Requested 32800.",
        "Limit reached on requests per min (RPM): Limit 3, Used 3, Requested 1.",
    ],
)
def test_other_rate_limits_are_not_blamed_on_the_budget(message):
    assert meaning(429, message).detail == f"HTTP 429: {message}"


@pytest.mark.parametrize(
    ("status", "error", "outcome"),
    [
        (400, CONTEXT + "your messages resulted in 9000 tokens.", Outcome.CONTEXT_OVERFLOW),
        (400, CONTEXT + "you requested 41768 (9000 in the messages", Outcome.CONTEXT_OVERFLOW),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Outcome.CONTEXT_OVERFLOW),
        (400, "The input token count (2000000) exceeds the maximum", Outcome.CONTEXT_OVERFLOW),
        (500, {"type": "exceed_context_size_error"}, Outcome.CONTEXT_OVERFLOW),
        (413, "", Outcome.CONTEXT_OVERFLOW),
        (400, {"code": "content_filter"}, Outcome.REFUSED),
        (403, "Your input was flagged for harassment", Outcome.REFUSED),
        (404, "No endpoints found that support image input", Outcome.ERROR),
        (400, "Invalid image", Outcome.ERROR),
        (200, "Try to load the model with a larger context length", Outcome.CONTEXT_OVERFLOW),
        (200, {"code": "bio_policy"}, Outcome.REFUSED),
        (400, {"code": "invalid_prompt"}, Outcome.REFUSED),
        (403, "Request blocked: prompt injection patterns detected", Outcome.REFUSED),
        (403, {"metadata": {"error_type": "refusal"}}, Outcome.REFUSED),
        (400, {"metadata": {"error_type": "invalid_prompt"}}, Outcome.ERROR),
        (404, {"metadata": {"error_type": "image_not_found"}}, Outcome.ERROR),
        (400, "`reasoning_content` in the thinking mode must be passed back", Outcome.ERROR),
        (400, {"failed_generation": "Your credit balance is $5."}, Outcome.ERROR),
        (403, {"message": "It was flagged", "flagged_input": "unknown model"}, Outcome.REFUSED),
    ],
)
def test_what_the_prompt_caused_is_final(status, error, outcome):
    reply = meaning(status, error)
    assert (reply.outcome, reply.fault) == (outcome, None)


@pytest.mark.parametrize(
    ("status", "message", "need"),
    [
        (400, "Invalid content type. image_url is only supported by certain models.", "images"),
        (400, "This model doesn't support the image content block that you provided.", "images"),
        (400, "Image input modality is not enabled for models/gemini-1.5-flash", "images"),
        (400, "Intern-S1 is not a multimodal model", "images"),
        (500, "image input is not supported - hint: you may need to provide the mmproj", "images"),
        (500, "this model is missing data required for image input", "images"),
        (404, "No endpoints found that support image input", "images"),
        (400, "messages[7]: unknown variant `image_url`, expected `text`", "images"),
        (400, "registry.ollama.ai/library/qwen3-thinking:4b does not support tools", "tools"),
        (400, "Function calling is not enabled for models/gemma-3-27b-it", "tools"),
        (404, "No endpoints found that support tool use.", "tools"),
    ],
)
def test_a_provider_that_names_the_lack_rejects_a_prompt_that_needs_it(status, message, need):
    reply = classify(status, {}, message, TARGET, [need])
    assert (reply.outcome, reply.finish_reason, reply.fault) == (Outcome.ERROR, "rejected", None)
    assert classify(status, {}, message, TARGET).finish_reason == ""


@pytest.mark.parametrize(
    ("status", "message", "rejected"),
    [
        (422, "data did not match any variant of untagged enum ChatCompletionRequestContent", True),
        (400, "This model does not support the image format", True),
        (500, "tools param requires --jinja flag", True),
        (400, "Function tools with reasoning_effort are not supported", False),
        (400, "prompt is too long", False),
        (400, "Your credit balance is too low", False),
        (401, "", False),
        (404, "Not Found", False),
        (408, "", False),
        (429, "", False),
        (500, "", False),
    ],
)
def test_any_other_final_4xx_is_a_rejection_only_if_the_box_is_unticked(status, message, rejected):
    both = ("images", "tools")
    unticked = classify(status, {}, message, replace(TARGET, unconfirmed=both), both)
    assert (unticked.finish_reason == "rejected") is rejected
    assert classify(status, {}, message, TARGET, both).finish_reason == ""


def test_an_error_that_a_gateway_passes_on_is_read():
    raw = json.dumps({"error": {"code": 400, "message": "max_tokens must be at most 256."}})
    reply = meaning(400, {"message": "Provider returned error", "metadata": {"raw": raw}})
    assert (reply.budget, reply.detail) == (256, "HTTP 400: max_tokens must be at most 256.")


def test_a_refused_field_is_named():
    problem = {"loc": ["body", "messages", 0, "name"], "msg": "Extra inputs are not permitted"}
    assert "body.messages.0.name: Extra" in meaning(422, {"detail": [problem]}).detail


def test_server_failures_are_retried_unless_the_server_says_not_to():
    assert {meaning(status, "").fault for status in (408, 409, 500, 529)} == {Fault.TRANSIENT}
    assert meaning(500, "", x_should_retry="false").fault is None
    assert meaning(400, "", x_should_retry="true").fault is Fault.TRANSIENT


def test_a_local_server_that_is_starting_or_full_is_asked_again():
    assert meaning(503, "Loading model").fault is Fault.UNREACHABLE
    assert meaning(200, "Context size has been exceeded.").fault is Fault.TRANSIENT


def test_a_proxy_that_fails_is_named_and_is_not_the_models_failure(model_server, monkeypatch):
    def through(proxy):
        monkeypatch.setenv("https_proxy", proxy)
        return call(model_server, base_url="https://provider.invalid/v1")

    refused = through(model_server.url.removesuffix("/v1"))  # it knows no CONNECT
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = through(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert {refused.fault, away.fault} == {Fault.UNREACHABLE}
    assert "The proxy answered" in refused.detail
    assert "connect to the proxy" in away.detail


def test_the_detail_is_short_storable_and_without_the_key(model_server):
    script = Script(status=500, error="sk-secret\0" + "x" * 380 + "sk-secret" * 500)
    reply = call(model_server, script, api_key="sk-secret")
    assert reply.detail.startswith("HTTP 500: [key]\ufffd")
    assert (len(reply.detail), "sk-" in reply.detail, reply.usage) == (400, False, Usage())


def test_a_placeholder_key_does_not_garble_the_detail(model_server):
    reply = call(model_server, Script(status=500, error="Unexpected key x"), api_key="x")
    assert reply.detail == "HTTP 500: Unexpected key [key]"


def test_a_redirect_is_not_followed(model_server):
    reply = call(model_server, Script(status=307, headers={"Location": model_server.url}))
    assert (reply.fault, len(model_server.requests)) == (Fault.NEEDS_ADMIN, 1)


def test_https_at_a_plain_server_says_to_try_http(model_server):
    reply = call(model_server, base_url=model_server.url.replace("http", "https"))
    assert (reply.fault, "try http://" in reply.detail) == (Fault.NEEDS_ADMIN, True)


def test_a_web_page_is_a_wrong_address(model_server):
    page = Script(raw=[b"<html>\n<p>Welcome"], headers={"Content-Type": "text/html"})
    assert call(model_server, page).fault is Fault.NEEDS_ADMIN


def test_a_refused_connection_is_not_the_models_failure_but_a_dropped_one_is(model_server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert call(model_server, base_url=address).fault is Fault.UNREACHABLE

    def hang_up(request):
        raise ConnectionError

    model_server.answer = hang_up
    assert call(model_server).fault is Fault.TRANSIENT


def test_a_kept_connection_that_the_server_has_closed_costs_no_attempt(model_server):
    def hang_up_once(request):
        if len(model_server.requests) == 1:
            raise ConnectionError
        return "Hi"

    model_server.answer = hang_up_once
    assert call(model_server).text == "Hi"


def test_a_model_that_asks_for_the_newer_budget_field_gets_it_from_then_on(model_server):
    refusal = Script(status=400, error="Unsupported. Use 'max_completion_tokens' instead.")
    model_server.answer = lambda request: refusal if "max_tokens" in request.body else "Hi"
    assert [call(model_server, model="o9").text for _ in range(2)] == ["Hi", "Hi"]
    assert len(model_server.requests) == 3


def test_cookies_are_not_kept_and_cancellation_gets_through(model_server):
    target = Target("openai", model_server.url.replace("127.0.0.1", "localhost"), "m")
    scripts = [Script("Hi", delay=5), "Hi", Script("Hi", headers={"Set-Cookie": "a=b"})]
    model_server.answer = lambda request: scripts.pop()

    async def twice():
        async with outbound.connect() as http:
            for _ in range(2):
                await client.send(http, target, QUESTION)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.send(http, target, QUESTION), 0.1)

    asyncio.run(twice())
    assert "cookie" not in model_server.requests[1].headers
