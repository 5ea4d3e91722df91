"""A request's `tool_choice`, which is "none", "required" or one function, as in OpenAI's chat."""

from dataclasses import replace

from models_registry.wire.messages import dialogue, system_text
from models_registry.wire.types import Fault, Reply, Request


def named_tool(request: Request) -> str | None:
    choice = request.tool_choice
    return choice["function"]["name"] if isinstance(choice, dict) else None


def forces_a_call(request: Request) -> bool:
    return request.tool_choice not in (None, "none")


def refuses_forced_calls(reply: Reply) -> bool:
    """As Claude 5.5 does, and other models while they reason."""
    return reply.fault in (None, Fault.NEEDS_ADMIN) and "tool_choice" in reply.detail


def asked_in_words(request: Request) -> Request:
    """The request with its system prompt asking for the call that it would have forced."""
    name = named_tool(request)
    demand = f"Reply by calling {f'the tool {name}' if name else 'one of the tools'}."
    system = {"role": "system", "content": f"{system_text(request)}\n\n{demand}".lstrip()}
    return replace(request, messages=[system, *dialogue(request)], tool_choice=None)
