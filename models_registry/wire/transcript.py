"""What a stream has said so far, and the reply that it adds up to."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from models_registry.wire import finish_reasons, usage
from models_registry.wire.control_tokens import mentions, visible_answer
from models_registry.wire.messages import estimate_input
from models_registry.wire.text import estimate_tokens, storable
from models_registry.wire.types import Fault, Outcome, Reply, Request, Usage

LONGEST_LABEL = 200


class StreamError(Exception):
    """The provider reported an error inside a stream that began with HTTP 200."""

    def __init__(self, event: Any) -> None:
        self.event = event


@dataclass
class ToolCall:
    at: float
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Transcript(ABC):
    """Each format fills one from its own events. Times are seconds since the call was sent."""

    INPUT_EXCLUDES_CACHE: ClassVar[bool] = False  # whether the input count leaves out cached tokens

    def __init__(self, request: Request) -> None:
        self.request = request
        self.pieces: list[str] = []
        self.times: list[float] = []
        self.reasoning: list[str] = []
        self.tool_calls: dict[Any, ToolCall] = {}
        self.refused = False
        self.finish_reason = ""
        self.closed = False  # the format's last event has come
        self.last_event_at = 0.0
        self.token_counts: dict[str, int] = {}
        self.model_version = ""
        self.fingerprint = ""

    @abstractmethod
    def read_event(self, event: Any, at: float) -> None:
        """Take in one parsed event of the stream, which arrived `at` that time."""

    @abstractmethod
    def provider_state(self) -> Any:
        """Reasoning that must go back to the provider with the results of its tool calls."""

    def add_text(self, text: str | None, at: float) -> None:
        if text:
            self.pieces.append(text)
            self.times.append(at)

    def add_counts(self, counts: Any) -> None:
        """Counts are cumulative, and a later event may leave some out."""
        if counts:
            self.token_counts |= usage.flattened(counts)

    def answer_start(self, text: str) -> int:
        """The index in the streamed text at which the format says that the answer begins."""
        return 0

    @property
    def has_output(self) -> bool:
        return bool(self.pieces or self.reasoning or self.tool_calls)

    @property
    def is_whole(self) -> bool:
        """Whether the model said why it stopped, or the server closed a stream with a reply."""
        return bool(self.finish_reason or (self.closed and (self.has_output or self.token_counts)))

    def usage(self) -> Usage:
        """The provider's counts, with estimates for those it left out or did not get to."""
        used = usage.billed(self.token_counts, input_excludes_cache=self.INPUT_EXCLUDES_CACHE)
        if used.prompt_tokens and self.is_whole and (used.output_tokens or not self.has_output):
            return used
        sent = used.prompt_tokens or estimate_input(self.request)
        total = max(self.token_counts.get(name, 0) for name in usage.TOTAL)
        arguments = (piece for call in self.tool_calls.values() for piece in call.arguments)
        written = "".join(map(str, (*self.reasoning, *self.pieces, *arguments)))
        return Usage(
            input_tokens=used.input_tokens if used.prompt_tokens else sent,
            cached_tokens=used.cached_tokens,
            cache_write_tokens=used.cache_write_tokens,
            output_tokens=max(used.output_tokens, estimate_tokens(written), total - sent),
            estimated=True,
        )

    def reply(self, budget: int) -> Reply:
        """`budget` is the completion budget that the call was sent with."""
        whole = "".join(self.pieces)
        start = self.answer_start(whole)
        visible = visible_answer(
            whole[start:],
            lambda: mentions(self.request.messages),
            reasoned_apart=bool(self.reasoning),
        )
        text = storable(visible.text)
        used, reason = self.usage(), _label(self.finish_reason)
        # In the Responses format, llama.cpp and Ollama call an answer completed when they cut it.
        ran_out = (
            reason in ("", "completed") and not used.estimated and used.output_tokens >= budget
        )
        outcome = Outcome.BUDGET if ran_out else self._outcome(text)
        failed = outcome is Outcome.ERROR
        state = self.provider_state() if self.tool_calls else None
        return Reply(
            outcome=outcome,
            text="" if failed else text,
            tool_calls=[] if failed else self._tool_calls(),
            provider_state=json.dumps(state) if state else None,
            finish_reason=reason,
            ttft_ms=self._first_token_ms(start + visible.start),
            total_ms=self.last_event_at * 1000,
            usage=used,
            model_version=_label(self.model_version),
            fingerprint=_label(self.fingerprint),
            fault=Fault.TRANSIENT if finish_reasons.is_worth_retrying(reason) else None,
            detail=f"The model stopped with the reason “{reason}”." if failed else "",
        )

    def _outcome(self, text: str) -> Outcome:
        outcome = finish_reasons.outcome_of(_label(self.finish_reason))
        if outcome is not Outcome.OK:
            return outcome
        if self.refused:
            return Outcome.REFUSED
        return Outcome.OK if text.strip() or self.tool_calls else Outcome.EMPTY

    def _first_token_ms(self, start: int) -> float | None:
        moments = [call.at for call in self.tool_calls.values()]
        for piece, at in zip(self.pieces, self.times, strict=True):
            start -= len(piece)
            if start < 0:
                moments.append(at)
                break
        return min(moments) * 1000 if moments else None

    def _tool_calls(self) -> list[dict[str, Any]]:
        turn = len(self.request.messages)  # keeps made-up ids apart within a conversation
        return [
            {
                "id": storable(str(call.id)) or f"call_{turn}_{number}",
                "type": "function",
                "function": {
                    "name": _label(call.name),
                    "arguments": storable("".join(call.arguments)) or "{}",
                },
            }
            for number, call in enumerate(self.tool_calls.values())
        ]


def _label(value: object) -> str:
    return storable(str(value)[:LONGEST_LABEL])
