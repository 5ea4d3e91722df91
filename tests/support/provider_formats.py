"""A scripted reply as each vendor streams it. The first piece comes before any token."""

import json

SIGNATURE = "c2lnbmVkIHRob3VnaHQh"


def stream(request, script):
    path = request.path.partition("?")[0]
    formats = {"/messages": _anthropic, "/responses": _responses, "GenerateContent": _gemini}
    write = next((write for end, write in formats.items() if path.endswith(end)), _chat)
    return list(write(request, script))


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


def _counts(request, script):
    """Input in all, of which read from and written to the cache; output, of which reasoning."""
    usage = _usage(request, script) or {}
    cache = usage.get("prompt_tokens_details", {})
    return (
        usage.get("prompt_tokens", 0),
        cache.get("cached_tokens", 0),
        cache.get("cache_write_tokens", 0),
        usage.get("completion_tokens", 0),
        usage.get("completion_tokens_details", {}).get("reasoning_tokens", 0),
    )


def _typed(kind, **fields):
    return event({"type": kind, **fields}, kind)


def _anthropic(request, script):
    total, read, written, output, _ = _counts(request, script)
    usage = {
        "input_tokens": total - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": min(output, 1),
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage}
    message["model"] = script.model_version or request.model
    yield _typed("message_start", message=message) + _typed("ping")
    blocks = []
    if script.reasoning:
        deltas = [("thinking", "thinking", script.reasoning), ("signature", "signature", SIGNATURE)]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if script.deltas:
        blocks.append(({"type": "text", "text": ""}, [("text", "text", d) for d in script.deltas]))
    for index, call in enumerate(script.tool_calls):
        block = {"type": "tool_use", "id": f"call_{index}", "name": call["name"], "input": {}}
        blocks.append((block, [("input_json", "partial_json", half) for half in _halves(call)]))
    for index, (block, deltas) in enumerate(blocks):
        yield _typed("content_block_start", index=index, content_block=block)
        for kind, name, text in deltas:
            delta = {"type": f"{kind}_delta", name: text}
            yield _typed("content_block_delta", index=index, delta=delta)
        yield _typed("content_block_stop", index=index)
    reasons = {
        "stop": "end_turn",
        "length": "max_tokens",
        "tool_calls": "tool_use",
        "content_filter": "refusal",
    }
    if script.error:
        yield _typed("error", **script.error_body)
    elif not script.cut:
        delta = {"stop_reason": reasons.get(_finish(script), script.finish_reason)}
        usage = {"input_tokens": None, "output_tokens": output}
        yield _typed("message_delta", delta=delta, usage=usage) + _typed("message_stop")


def _responses(request, script):
    model = script.model_version or request.model
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": model}
    yield _typed("response.created", response=response | {"status": "in_progress", "output": []})
    items = []

    def item(whole, empty, kind, deltas, part=None):
        place = {"output_index": len(items), "item_id": whole["id"], "content_index": 0}
        yield _typed("response.output_item.added", item=whole | empty, **place)
        if part:
            yield _typed("response.content_part.added", part=part, **place)
        yield from (_typed(f"response.{kind}.delta", delta=delta, **place) for delta in deltas)
        yield _typed("response.output_item.done", item=whole, **place)
        items.append(whole)

    if script.reasoning:
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
        yield from item(thought, {}, "reasoning_summary_text", [script.reasoning])
    if script.deltas:
        part = {"type": "output_text", "text": "", "annotations": []}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        message["content"] = [part | {"text": "".join(script.deltas)}]
        yield from item(message, {"content": []}, "output_text", script.deltas, part)
    for index, call in enumerate(script.tool_calls):
        whole = {"type": "function_call", "id": f"fc_{index}", "call_id": f"call_{index}"}
        whole |= {"name": call["name"], "arguments": "".join(_halves(call))}
        yield from item(whole, {"arguments": ""}, "function_call_arguments", _halves(call))
    total, read, written, output, reasoning = _counts(request, script)
    response["output"] = items
    response["usage"] = {
        "input_tokens": total,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": reasoning},
        "total_tokens": total + output,
    }
    if script.error:
        yield _typed("response.failed", response=response | script.error_body)
    elif not script.cut:
        status = "completed" if _finish(script) in ("stop", "tool_calls") else "incomplete"
        if status == "incomplete":
            reason = script.finish_reason.replace("length", "max_output_tokens")
            response["incomplete_details"] = {"reason": reason}
        yield _typed(f"response.{status}", response=response | {"status": status})


def _gemini(request, script):
    total, read, _, output, reasoning = _counts(request, script)
    usage = {"promptTokenCount": total, "cachedContentTokenCount": read}

    def chunk(part, **fields):
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **fields}
        version = script.model_version or request.model
        data = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": version}
        return event(data).replace(b"\n", b"\r\n")

    yield b""
    if script.reasoning:
        yield chunk({"text": script.reasoning, "thought": True})
    yield from (chunk({"text": delta}) for delta in script.deltas)
    for call in script.tool_calls:
        called = {"name": call["name"], "args": json.loads("".join(_halves(call)))}
        yield chunk({"functionCall": called, "thoughtSignature": SIGNATURE})
    usage |= {"candidatesTokenCount": output - reasoning, "thoughtsTokenCount": reasoning}
    reasons = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS"}
    reasons["content_filter"] = "SAFETY"
    if script.error:
        yield json.dumps(script.error_body, indent=2).encode()
    elif not script.cut:
        yield chunk({"text": ""}, finishReason=reasons.get(_finish(script), script.finish_reason))
