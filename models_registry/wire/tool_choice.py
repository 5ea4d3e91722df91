"""A request's `tool_choice`, which is "none", "required" or one function, as in OpenAI's chat."""

from dataclasses import replace

from models_registry.wire.messages import with_instruction
from models_registry.wire.types import Request


def named_tool(request: Request) -> str | None:
    choice = request.tool_choice
    return choice["function"]["name"] if isinstance(choice, dict) else None


def forces_a_call(request: Request) -> bool:
    return request.tool_choice not in (None, "none")


def asked_in_words(request: Request) -> Request:
    """The request with its system prompt asking for the call that it would have forced."""
    name = named_tool(request)
    demand = f"Reply by calling {f'the tool {name}' if name else 'one of the tools'}."
    return replace(with_instruction(request, demand), tool_choice=None)
