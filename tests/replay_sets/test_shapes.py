"""Each tool's records become the request that was sent, without its logged answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay_sets.reading.errors import LeftOut, Unreadable
from replay_sets.reading.shapes import Layout, Shapes

SYSTEM, USER = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Weather?"}
ANSWER = {"role": "assistant", "content": "Sunny."}
CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"at": "Oslo"}'}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "12 C"}
LOOP = [SYSTEM, USER, CALLING, RESULT]
SCHEMA = {"type": "object"}
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
CHAT = {"model": "m", "messages": LOOP, "tools": TOOLS}
USE = {"type": "tool_use", "id": "c1", "name": "look", "input": {"at": "Oslo"}}
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "messages": [
        USER,
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, USE]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "12 C"}],
        },
    ],
    "tools": [{"name": "look", "input_schema": SCHEMA}],
}
RESPONSES = {
    "model": "m",
    "instructions": "Be brief.",
    "input": [
        {
            "type": "message",
            "role": "user",
            "content": [{"type": "input_text", "text": "Weather?"}],
        },
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c1", **CALL["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": "12 C"},
    ],
    "tools": [{"type": "function", "name": "look", "parameters": SCHEMA}],
}


def langchain(kind, **fields):
    return {"lc": 1, "id": ["langchain", "schema", "messages", kind], "kwargs": fields}


LANGCHAIN = [
    langchain("SystemMessage", content="Be brief."),
    langchain("HumanMessage", content="Weather?"),
    langchain(
        "AIMessage", content="", tool_calls=[{"id": "c1", "name": "look", "args": USE["input"]}]
    ),
    langchain("ToolMessage", content="12 C", tool_call_id="c1"),
]
PARTS = [
    {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
    {"role": "user", "parts": [{"text": "Weather?"}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", **CALL["function"]}]},
    {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "result": "12 C"}]},
]
LOOK = {"toolCallId": "c1", "toolName": "look"}
AI_SDK = [
    SYSTEM,
    USER,
    {"role": "assistant", "content": [LOOK | {"type": "tool-call", "input": USE["input"]}]},
    {"role": "tool", "content": [LOOK | {"type": "tool-result", "output": {"value": "12 C"}}]},
]
GEMINI = {
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
    "contents": [
        {"parts": [{"text": "Weather?"}]},
        {
            "role": "model",
            "parts": [{"functionCall": {"id": "c1", "name": "look", "args": USE["input"]}}],
        },
        {"role": "user", "parts": [{"function_response": {"name": "look", "response": "12 C"}}]},
    ],
    "tools": [{"functionDeclarations": [{"name": "look", "parameters": {"type": "OBJECT"}}]}],
}
WITH_TOOLS = {
    "gemini": GEMINI,
    "gemini batch": {"key": "1", "request": GEMINI},
    "braintrust": {"span_attributes": {"type": "llm"}, "input": LOOP, "metadata": {"tools": TOOLS}},
    "langfuse attributes": {
        "traceId": "t",
        "input": LOOP[1:],
        "metadata": {
            "attributes": {
                "gen_ai.system_instructions": '[{"type": "text", "content": "Be brief."}]',
                "llm.request.functions.0.name": "look",
                "llm.request.functions.0.parameters": json.dumps(SCHEMA),
            }
        },
    },
    "langchain kwargs": {
        "messages": [
            *LANGCHAIN[:2],
            langchain(
                "AIMessage", content="", tool_calls=[], additional_kwargs={"tool_calls": [CALL]}
            ),
            LANGCHAIN[3],
        ],
        "tools": TOOLS,
    },
    "chat": CHAT,
    "fine-tuning": CHAT | {"messages": [*LOOP, ANSWER | {"weight": 1}]},
    "batch": {"custom_id": "1", "url": "/v1/chat/completions", "body": CHAT},
    "responses": RESPONSES,
    "responses batch": {"custom_id": "1", "url": "/v1/responses", "body": RESPONSES},
    "anthropic": ANTHROPIC,
    "anthropic batch": {"custom_id": "1", "params": ANTHROPIC},
    "wrapped": {"request": CHAT, "response": ANSWER},
    "langfuse blob": {
        "trace_id": "t",
        "type": "GENERATION",
        "input": json.dumps(CHAT),
        "output": "x",
    },
    "langfuse langchain": {"traceId": "t", "input": [*LOOP, {"role": "tool", "content": TOOLS[0]}]},
    "langsmith openai": {"run_type": "llm", "inputs": json.dumps(CHAT), "outputs": {}},
    "langsmith langchain": {
        "run_type": "llm",
        "inputs": {"messages": [LANGCHAIN]},
        "extra": {"invocation_params": {"tools": TOOLS}},
    },
    "litellm": {"call_type": "acompletion", "messages": LOOP, "model_parameters": {"tools": TOOLS}},
    "litellm responses": {
        "call_type": "aresponses",
        "messages": RESPONSES["input"],
        "model_parameters": {"instructions": "Be brief.", "tools": RESPONSES["tools"]},
    },
    "langfuse download": {"projectId": "p", "input": json.dumps(json.dumps(CHAT))},
    "langfuse opentelemetry": {"traceId": "t", "input": {"messages": PARTS, "tools": TOOLS}},
    "langfuse ai sdk": {
        "traceId": "t",
        "input": AI_SDK,
        "metadata": {"tools": [json.dumps({"name": "look", "inputSchema": SCHEMA})]},
    },
    "litellm spend": {"call_type": "acompletion", "messages": "{}", "proxy_server_request": CHAT},
}
PLAIN = {
    "sharegpt": {
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": "Weather?"},
            {"from": "gpt", "value": "Sunny."},
        ],
    },
    "alpaca": {"system": "Be brief.", "instruction": "Weather?", "input": "", "output": "Sunny."},
    "mt-bench": {"system": "Be brief.", "turns": ["Weather?", "And tomorrow?"]},
    "langfuse trace": {"projectId": "p", "input": [SYSTEM, USER]},
    "langsmith example": {"inputs": {"messages": [SYSTEM, USER]}, "outputs": {}},
    "langsmith gemini": {
        "run_type": "llm",
        "inputs": {"messages": [USER], "config": {"system_instruction": "Be brief."}},
    },
}
FORMAT = {"format": {"type": "json_schema", "name": "response", "schema": SCHEMA}}
WITH_SCHEMA = {
    "gemini": {"contents": "Weather?", "config": {"response_schema": {"type": "OBJECT"}}},
    "responses": {"model": "m", "input": "Weather?", "text": FORMAT},
    "langfuse parse": {"traceId": "t", "input": [USER], "metadata": {"response_format": SCHEMA}},
    "langsmith parse": {"run_type": "llm", "inputs": {"input": "Weather?", "text_format": SCHEMA}},
    "langsmith anthropic": {
        "inputs": {"messages": [USER]},
        "extra": {"invocation_params": {"output_config": FORMAT}},
    },
    "langsmith class": {
        "inputs": {"messages": [USER]},
        "extra": {
            "invocation_params": {"response_format": "<class 'app.Weather'>"},
            "options": {"ls_structured_output_format": {"schema": SCHEMA}},
        },
    },
    "litellm": {"call_type": "responses", "messages": [USER], "model_parameters": {"text": FORMAT}},
}


@pytest.mark.parametrize("shape", WITH_TOOLS)
def test_a_tool_loop_is_kept(imported, shape):
    [record] = imported([WITH_TOOLS[shape]])
    assert (record["messages"], record["tools"]) == (LOOP, TOOLS)


@pytest.mark.parametrize("shape", PLAIN)
def test_a_plain_conversation_is_kept(imported, shape):
    [record] = imported([PLAIN[shape]])
    assert record["messages"] == [SYSTEM, USER]
    assert "reference" not in record


@pytest.mark.parametrize("shape", WITH_SCHEMA)
def test_a_response_schema_is_kept(shape):
    item = Shapes(Layout()).item(WITH_SCHEMA[shape])
    assert item.response_format["json_schema"] == {"name": "response", "schema": SCHEMA}


def test_a_downloaded_langfuse_trace_gives_its_generations(imported):
    generation = {"traceId": "t", "type": "GENERATION", "input": [USER]}
    download = {"trace": {}, "observations": [generation | {"type": "SPAN"}, generation]}
    assert [record["messages"] for record in imported([download])] == [[USER]]


def showing(data):
    image = {"type": "image", "source": {"media_type": "image/png", "data": data}}
    return [USER | {"content": [image]}]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"traceId": "t", "input": [USER, USER | {"role": "look"}]}, "needs a `role`"),
        ({"traceId": "t", "input": "redacted-by-litellm"}, "not logged"),
        ({"traceId": "t", "input": showing("@@@langfuseMedia:id=1@@@")}, "image is not in"),
        ({"call_type": "", "messages": showing("[base64_data truncated: 1MB]")}, "image is not in"),
        ({"inputs": {"messages": [USER], "response_format": "<class 'A'>"}}, "schema was not"),
        ({"inputs": {"messages": [USER], "config": {"tools": [{"googleSearch": {}}]}}}, "own tool"),
        ({"contents": "Hi", "cachedContent": "cachedContents/1"}, "stored at the provider"),
        ({"conversations": [{"from": "narrator", "value": "Hi"}]}, "a speaker who is neither"),
        ({"span_attributes": {"type": "score"}, "input": "Hi"}, "not a chat call"),
        ({"model": "m", "input": [USER, {"type": "mcp_list_tools"}]}, "own tool"),
        ({"custom_id": "a", "body": {"prompt": {"id": "p"}, "input": "Hi"}}, "stored at the"),
        ({"custom_id": "a", "body": {"conversation": "c", "input": "Hi"}}, "stored at the"),
        (
            WITH_SCHEMA["litellm"] | {"model_parameters": {"previous_response_id": "r"}},
            "earlier turns",
        ),
    ],
)
def test_a_logged_call_that_cannot_be_replayed_is_left_out(record, reason):
    with pytest.raises(LeftOut, match=reason):
        Shapes(Layout()).item(record)


def test_alpacas_history_is_its_earlier_turns(imported, upload):
    record = {"instruction": "Weather?", "history": [["Weather?", "Sunny."]], "output": "Still."}
    assert imported([record])[0]["messages"] == [USER, ANSWER, USER]
    assert "Line 1: `history`" in upload([record | {"history": ["ab"]}]).json()["file"][0]


def test_later_turns_that_are_taken_off_are_reported(upload):
    [reported] = upload([PLAIN["mt-bench"], CHAT]).json()["report"]["notes"]
    assert "later turns" in reported["note"] and reported["count"] == 1


def test_rows_that_make_no_prompt_are_counted_by_reason(upload):
    rows = [
        {"prompt": "fine"},
        {"run_type": "chain", "inputs": {"q": "x"}},
        {"traceId": "t", "type": "SPAN", "input": "x"},
        {"call_type": "aembedding", "messages": "x"},
        {"call_type": "completion", "messages": [USER | {"content": "redacted-by-litellm"}]},
        {"messages": [USER | {"content": [{"type": "input_audio", "input_audio": {}}]}]},
    ]
    report = upload(rows).json()["report"]
    assert [each["count"] for each in report["left_out"]] == [3, 1, 1]
    assert report["rows"] == 6


def test_promptfoo_cases_fill_their_template(imported):
    case = {"vars": {"who": {"name": 'A "b"'}}, "assert": [{"type": "icontains", "value": "hi"}]}
    template = json.dumps([SYSTEM, {"role": "user", "content": "Greet {{ who.name }}"}])
    [record] = imported([case], template=template)
    assert record["messages"] == [SYSTEM, {"role": "user", "content": 'Greet A "b"'}]
    assert record["checks"][0]["type"] == "contains"


@pytest.mark.parametrize(
    "template", ["{{ b }}", "{{ a * 10**9 }}", "{{ a.upper() }}", "{% if", "{% include 'x' %}"]
)
def test_a_template_only_reads_variables(upload, template):
    response = upload("a,__expected\nx,\n", "t.csv", template=template)
    assert response.status_code == 400
    assert "template" in response.json()["file"][0]


@pytest.mark.parametrize(
    "template",
    [
        "{% for i in a %}" * 3 + "{% endfor %}" * 3,
        "{% set a = a ~ a %}" * 40,
        "{% set a = [a, a] %}" * 40 + "{{ a }}",
        "{% set a = {'x': a, 'y': a} %}" * 40 + "{{ a|dump }}",
        "{% if a" + " ~ a" * 5_000 + " %}{% endif %}",
        "{{ a" + "|dump" * 40 + " }}",
        "{% set b %}{{ a }}{{ a }}{% endset %}" + "{% set b %}{{ b }}{{ b }}{% endset %}" * 40,
    ],
)
def test_a_template_that_multiplies_its_work_is_stopped(template):
    with pytest.raises(Unreadable, match=r"too much text|too many turns|may use only"):
        Shapes(Layout(template=template)).item({"a": "x" * 10_000})


def test_loops_that_make_no_text_have_a_limit_for_the_whole_file(upload):
    template = "{{ a }}" + "{% for i in a %}" * 2 + "{% endfor %}" * 2
    rows = [{"a": f"{n:0100}"} for n in range(40)]
    assert upload(rows[:10], template=template).status_code == 201
    assert "too many turns" in upload(rows, template=template).text


def test_a_template_may_loop_and_filter():
    template = "{% for x in a|load %}{{ x|upper }}{% endfor %}{{ b|default('!') }}"
    assert (
        Shapes(Layout(template=template)).item({"a": '["x", "y"]'}).messages[0]["content"] == "XY!"
    )


ODD = [None, True, 0, 10**30, 1e999, "", "x\0\ud800", "[", "{}", [], [[]], [None], {}, {"a": {}}]


def places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from places(each)


@settings(max_examples=400)
@given(st.sampled_from([*WITH_TOOLS.values(), *PLAIN.values(), *WITH_SCHEMA.values()]), st.data())
def test_a_damaged_record_is_refused_or_makes_a_sound_prompt(record, data):
    record = json.loads(json.dumps(record))
    holder, key = data.draw(st.sampled_from(list(places(record))))
    holder[key] = data.draw(st.sampled_from(ODD))
    try:
        item = Shapes(Layout()).item(record)
    except (Unreadable, LeftOut):
        return
    assert Shapes(Layout()).item(json.loads(item.line())).fingerprint() == item.fingerprint()


PUBLIC = {
    "prompt-files/dummy_conversation.json": 384,
    "prompt-files/mt_bench_question.jsonl": 80,
    "prompt-files/nightly_support_qa_batch.jsonl": 10,
    "prompt-files/toy_chat_fine_tuning.jsonl": 4,
    "arena-hard/v0.1/question.jsonl": 500,
}


@pytest.mark.parametrize("path", PUBLIC)
def test_public_files(imported, public_data, path):
    assert len(imported((public_data / path).read_bytes(), path.split("/")[-1])) == PUBLIC[path]


def test_ifeval_brings_its_checks(imported, public_data):
    records = imported((public_data / "ifeval/input_data.jsonl").read_bytes())
    assert sum(len(record["checks"]) for record in records) == 834


def test_promptfoos_own_files(upload, public_data):
    simple = (public_data / "prompt-files/promptfoo_simple-csv_tests.csv").read_bytes()
    assert "Line 2: this is a promptfoo test case" in upload(simple, "t.csv").json()["file"][0]
    template = "To {{language}}, {{style_config.tone}}: {{body}}"
    assert upload(simple, "t.csv", template=template).json()["prompt_count"] == 4
    graded = (public_data / "prompt-files/promptfoo_self-grading_tests.csv").read_bytes()
    [note] = upload(graded, "t.csv", template="{{name}}: {{question}}").json()["report"]["notes"]
    assert note["count"] == 10
