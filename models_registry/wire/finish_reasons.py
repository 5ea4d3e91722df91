"""What it means that a model stopped. Gateways pass any vendor's reasons along, in any case."""

from models_registry.wire.types import Outcome

FINISHED = (
    "stop", "end_turn", "stop_sequence", "completed", "complete", "finished", "normal", "eos",
    "eos_token", "end", "tool_calls", "tool_call", "tool_use", "function_call",
)  # fmt: skip
OUT_OF_TOKENS = (
    "length", "max_tokens", "max_output_tokens", "max_completion_tokens", "max_length",
    "token_limit", "model_length", "model_context_window_exceeded", "continuation",
)  # fmt: skip
BLOCKED = (
    "content_filter", "content_filtered", "guardrail_intervened", "refusal", "sensitive", "safety",
    "recitation", "blocklist", "prohibited_content", "spii", "escalation", "model_armor",
    "image_safety", "image_prohibited_content", "image_recitation", "prompt_blocked",
)  # fmt: skip
SERVER_FAILED = (
    "error", "network_error", "abort", "insufficient_system_resource", "schema_enforcement_failed",
)  # fmt: skip

_OUTCOMES = {
    "": Outcome.OK,  # the stream was closed in good order, with no reason given
    **dict.fromkeys(FINISHED, Outcome.OK),
    **dict.fromkeys(OUT_OF_TOKENS, Outcome.BUDGET),
    **dict.fromkeys(BLOCKED, Outcome.REFUSED),
}


def outcome_of(reason: str) -> Outcome:
    """An unknown reason is an error, since the answer may not be whole."""
    return _OUTCOMES.get(reason.lower(), Outcome.ERROR)


def is_worth_retrying(reason: str) -> bool:
    return reason.lower() in SERVER_FAILED
