"""Each vendor's SDK and Unseat call the same server: they must ask alike and read alike."""

import base64
import json

import pytest
from pydantic.alias_generators import to_camel

from models_registry.wire.types import Request, Usage
from tests.models_registry.calling import call
from tests.support.provider import Script

KEY = "test-key"
PIXELS = b"\x89PNG pixels"
BASE64 = base64.b64encode(PIXELS).decode()
IMAGE = f"data:image/png;base64,{BASE64}"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
SCHEMA = {
    "type": "object",
    "properties": {
        "degrees": {"type": "integer", "minimum": -90, "description": "Celsius"},
        "days": {"type": "array", "items": {"type": "string", "format": "date"}, "maxItems": 3},
        "sky": {"oneOf": [{"$ref": "#/$defs/place"}, {"type": "null"}]},
    },
    "$defs": {"place": CITY},
    "required": ["degrees"],
}
WEATHER = {"name": "weather", "description": "Today's weather."}
TOOLS = [{"type": "function", "function": WEATHER | {"parameters": CITY}}]
FORMAT = {"type": "json_schema", "json_schema": {"name": "report", "schema": SCHEMA}}
OPENING = [
    {"role": "system", "content": "Be brief."},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Weather here?"},
            {"type": "image_url", "image_url": {"url": IMAGE}},
        ],
    },
]
TEXT = "Let me look\u2028it up. ☀"
SCRIPT = Script(
    TEXT,
    reasoning="That is Oslo.",
    tool_calls=[{"name": "weather", "arguments": {"city": "Oslo"}}],
    model_version="m-2027",
    usage={
        "prompt_tokens": 100,
        "completion_tokens": 40,
        "total_tokens": 140,
        "prompt_tokens_details": {"cached_tokens": 60},
        "completion_tokens_details": {"reasoning_tokens": 25},
    },
)


def tool_loop(server, **settings):
    """Unseat's first reply, and the two requests of a tool call and its result."""
    settings |= {"api_key": KEY, "max_tokens": 500, "reasoning": "low"}
    reply = call(server, SCRIPT, Request(OPENING, TOOLS, FORMAT), **settings)
    turn = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0]["id"], "content": "3 °C"}
    messages = [*OPENING, turn | {"provider_state": reply.provider_state}, result]
    call(server, SCRIPT, Request(messages, TOOLS, FORMAT), **settings)
    return reply


def read(reply):
    function = reply.tool_calls[0]["function"]
    arguments = json.loads(function["arguments"])
    return reply.text, function["name"], arguments, reply.model_version, reply.usage


def assert_asked_alike(server, *headers, tidy=lambda body: body):
    ours, theirs = server.requests[:2], server.requests[2:]
    for mine, sdks in zip(ours, theirs, strict=True):
        assert mine.path == sdks.path
        assert tidy(mine.body) == tidy(sdks.body)
        assert [mine.headers[name] for name in headers] == [sdks.headers[name] for name in headers]


@pytest.mark.parametrize("version", ["", "2025-04-01-preview"], ids=["openai", "azure"])
def test_chat(model_server, version):
    import openai
    from openai.lib.streaming.chat import ChatCompletionStreamState

    root = model_server.url.removesuffix("/v1")
    reply = tool_loop(
        model_server,
        base_url=f"{root}/openai" if version else model_server.url,
        api_version=version,
        budget_field="max_completion_tokens",
    )
    if version:
        sdk = openai.AzureOpenAI(azure_endpoint=root, api_key=KEY, api_version=version)
    else:
        sdk = openai.OpenAI(base_url=model_server.url, api_key=KEY)

    def ask(messages):
        state = ChatCompletionStreamState()
        for chunk in sdk.chat.completions.create(
            model="m",
            messages=messages,
            tools=TOOLS,
            response_format=FORMAT,
            max_completion_tokens=500,
            reasoning_effort="low",
            stream=True,
            stream_options={"include_usage": True},
        ):
            state.handle_chunk(chunk)
        return state.get_final_completion()

    done = ask(OPENING)
    message, used = done.choices[0].message, done.usage
    [called] = message.tool_calls
    function = {"name": called.function.name, "arguments": called.function.arguments}
    turn = message.model_dump(include={"role", "content", "reasoning_content"})
    turn["tool_calls"] = [{"id": called.id, "type": "function", "function": function}]
    ask([*OPENING, turn, {"role": "tool", "tool_call_id": called.id, "content": "3 °C"}])
    cached = used.prompt_tokens_details.cached_tokens
    usage = Usage(used.prompt_tokens - cached, cached, 0, used.completion_tokens)
    arguments = json.loads(function["arguments"])
    assert read(reply) == (message.content, function["name"], arguments, done.model, usage)
    assert_asked_alike(model_server, "api-key" if version else "authorization")


def test_responses(model_server):
    import openai

    reply = tool_loop(model_server, kind="openai-responses")

    def ask(items):
        *_, last = openai.OpenAI(base_url=model_server.url, api_key=KEY).responses.create(
            model="m",
            instructions="Be brief.",
            input=items,
            tools=[WEATHER | {"type": "function", "parameters": CITY, "strict": False}],
            text={
                "format": {
                    "type": "json_schema",
                    "name": "report",
                    "schema": SCHEMA,
                    "strict": False,
                }
            },
            max_output_tokens=500,
            reasoning={"effort": "low"},
            include=["reasoning.encrypted_content"],
            store=False,
            stream=True,
        )
        return last.response

    image = {"type": "input_image", "image_url": IMAGE, "detail": "auto"}
    question = {"role": "user", "content": [{"type": "input_text", "text": "Weather here?"}, image]}
    done = ask([question])
    called, used = done.output[-1], done.usage
    result = {"type": "function_call_output", "call_id": called.call_id, "output": "3 °C"}
    ask([question, *done.output, result])
    cached = used.input_tokens_details.cached_tokens
    usage = Usage(used.input_tokens - cached, cached, 0, used.output_tokens)
    arguments = json.loads(called.arguments)
    assert read(reply) == (done.output_text, called.name, arguments, done.model, usage)
    assert_asked_alike(model_server, "authorization")


def test_anthropic(model_server):
    import anthropic

    reply = tool_loop(model_server, kind="anthropic")
    sdk = anthropic.Anthropic(base_url=model_server.url.removesuffix("/v1"), api_key=KEY)
    schema = {"type": "json_schema", "schema": anthropic.transform_schema(SCHEMA)}

    def ask(messages):
        with sdk.messages.stream(
            model="m",
            system="Be brief.",
            messages=messages,
            tools=[WEATHER | {"input_schema": CITY}],
            output_config={"effort": "low", "format": schema},
            thinking={"type": "adaptive"},
            max_tokens=500,
        ) as stream:
            return stream.get_final_message()

    source = {"type": "base64", "media_type": "image/png", "data": BASE64}
    content = [{"type": "text", "text": "Weather here?"}, {"type": "image", "source": source}]
    question = {"role": "user", "content": content}
    done = ask([question])
    (_, said, called), used = done.content, done.usage
    result = {"type": "tool_result", "tool_use_id": called.id, "content": "3 °C"}
    turn = {"role": "assistant", "content": done.content}
    ask([question, turn, {"role": "user", "content": [result]}])
    usage = Usage(used.input_tokens, used.cache_read_input_tokens, 0, used.output_tokens)
    assert read(reply) == (said.text, called.name, called.input, done.model, usage)
    assert_asked_alike(model_server, "anthropic-version")
    assert model_server.requests[0].headers["x-api-key"] == KEY


def camel_cased(value):
    """Google's JSON takes either spelling of a field, and its SDK uses both."""
    if isinstance(value, dict):
        return {to_camel(k) if "_" in k else k: camel_cased(v) for k, v in value.items()}
    return [camel_cased(each) for each in value] if isinstance(value, list) else value


def test_gemini(model_server):
    from google import genai
    from google.genai import types

    reply = tool_loop(model_server, kind="gemini")
    options = types.HttpOptions(base_url=model_server.url.removesuffix("v1"), api_version="v1")
    sdk = genai.Client(api_key=KEY, http_options=options, vertexai=False)
    declared = types.FunctionDeclaration(**WEATHER, parameters_json_schema=CITY)
    config = types.GenerateContentConfig(
        system_instruction=types.Content(parts=[types.Part(text="Be brief.")]),
        tools=[types.Tool(function_declarations=[declared])],
        response_mime_type="application/json",
        response_json_schema=SCHEMA,
        thinking_config=types.ThinkingConfig(thinking_level="LOW"),
        max_output_tokens=500,
    )

    def ask(*contents):
        stream = sdk.models.generate_content_stream(model="m", contents=[*contents], config=config)
        return list(stream)

    image = types.Part.from_bytes(data=PIXELS, mime_type="image/png")
    question = types.UserContent(["Weather here?", image])
    *chunks, last = ask(question)
    parts = [part for chunk in chunks for part in chunk.parts]
    result = types.Part.from_function_response(name="weather", response={"output": "3 °C"})
    ask(question, types.ModelContent(parts), types.UserContent([result]))
    text = "".join(part.text for part in parts if part.text and not part.thought)
    called, used = parts[-1].function_call, last.usage_metadata
    cached = used.cached_content_token_count
    output = used.candidates_token_count + used.thoughts_token_count
    usage = Usage(used.prompt_token_count - cached, cached, 0, output)
    assert read(reply) == (text, called.name, called.args, last.model_version, usage)
    assert_asked_alike(model_server, "x-goog-api-key", tidy=camel_cased)
