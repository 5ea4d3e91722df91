"""A scripted reply as each vendor streams it. The first piece comes before any token."""

import json


def stream(request, script):
    return list(_chat(request, script))


def event(data, name=None):
    heading = f"event: {name}\n" if name else ""
    text = f"{heading}data: {json.dumps(data, ensure_ascii=False)}\n\n"
    return text.encode(errors="backslashreplace")


def _usage(request, script):
    if script.usage is not True:
        return script.usage
    read, written = len(request.prompt.split()) + 1, len(script.deltas) + len(script.tool_calls)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _finish(script):
    return script.finish_reason or ("tool_calls" if script.tool_calls else "stop")


def _halves(call):
    arguments = call["arguments"]
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(request, script):
    head = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": script.model_version or request.model,
        "system_fingerprint": script.fingerprint,
    }

    def chunk(finish_reason=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return event(head | {"choices": [choice]})

    yield chunk(role="assistant", content="")
    if script.reasoning:
        yield chunk(reasoning_content=script.reasoning)
    yield from (chunk(content=delta) for delta in script.deltas)
    for index, call in enumerate(script.tool_calls):
        first, second = _halves(call)
        named = {"id": f"call_{index}", "type": "function", "index": index}
        yield chunk(tool_calls=[named | {"function": {"name": call["name"], "arguments": first}}])
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": second}}])
    if script.error:
        yield event(script.error_body)
    elif not script.cut:
        yield chunk(_finish(script))
        if usage := _usage(request, script):
            yield event(head | {"choices": [], "usage": usage})
        yield b"data: [DONE]\n\n"
