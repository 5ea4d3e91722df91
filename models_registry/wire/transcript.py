"""What a stream has said so far, and the reply that it adds up to."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from models_registry.wire.messages import estimate_input
from models_registry.wire.text import estimate_tokens, storable
from models_registry.wire.types import Fault, Outcome, Reply, Request, Usage

LONGEST_LABEL = 200
MOST_TOKENS = 10**9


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

    OUTCOMES: ClassVar[Mapping[str, Outcome]]  # by finish reason; any other is an error
    RETRIED_REASONS: ClassVar[tuple[str, ...]] = ()  # finish reasons that are the server's failure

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
        self.token_counts: dict[str, Any] = {}
        self.model_version = ""
        self.fingerprint = ""

    @abstractmethod
    def read_event(self, event: Any, at: float) -> None:
        """Take in one parsed event of the stream, which arrived `at` that time."""

    @abstractmethod
    def reported_usage(self) -> Usage: ...

    @abstractmethod
    def provider_state(self) -> Any:
        """Reasoning that must go back to the provider with the results of its tool calls."""

    def add_text(self, text: str | None, at: float) -> None:
        if text:
            self.pieces.append(text)
            self.times.append(at)

    def answer_start(self, text: str) -> int:
        """The index in the streamed text at which reasoning ends and the answer begins."""
        return 0

    @property
    def has_output(self) -> bool:
        return bool(self.pieces or self.reasoning or self.tool_calls)

    def usage(self) -> Usage:
        """The provider's counts, with estimates for those it left out or did not get to."""
        used = self.reported_usage()
        has_input = used.input_tokens or used.cached_tokens or used.cache_write_tokens
        if has_input and self.finish_reason and (used.output_tokens or not self.has_output):
            return used
        arguments = (piece for call in self.tool_calls.values() for piece in call.arguments)
        written = "".join(map(str, (*self.reasoning, *self.pieces, *arguments)))
        return Usage(
            input_tokens=used.input_tokens if has_input else estimate_input(self.request),
            cached_tokens=used.cached_tokens,
            cache_write_tokens=used.cache_write_tokens,
            output_tokens=max(used.output_tokens, estimate_tokens(written)),
            estimated=True,
        )

    def reply(self) -> Reply:
        whole = "".join(self.pieces)
        start = self.answer_start(whole)
        text = storable(whole[start:])
        outcome = self._outcome(text)
        reason = _label(self.finish_reason)
        failed = outcome is Outcome.ERROR
        state = self.provider_state() if self.tool_calls else None
        return Reply(
            outcome=outcome,
            text="" if failed else text,
            tool_calls=[] if failed else self._tool_calls(),
            provider_state=json.dumps(state) if state else None,
            finish_reason=reason,
            ttft_ms=self._first_token_ms(start),
            total_ms=self.last_event_at * 1000,
            usage=self.usage(),
            model_version=_label(self.model_version),
            fingerprint=_label(self.fingerprint),
            fault=Fault.TRANSIENT if reason in self.RETRIED_REASONS else None,
            detail=f"The model stopped with the reason “{reason}”." if failed else "",
        )

    def _outcome(self, text: str) -> Outcome:
        outcome = self.OUTCOMES.get(self.finish_reason, Outcome.ERROR)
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


def count(counts: Any, *path: str) -> int:
    """A token count, or 0 where the provider gave none that can be believed."""
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    return int(counts) if isinstance(counts, int | float) and 0 < counts < MOST_TOKENS else 0


def split_input(total: int, *, read: int, written: int, output: int) -> Usage:
    """From an input total that includes what was read from and written to the cache."""
    return Usage(max(total - read - written, 0), read, written, output)


def _label(value: object) -> str:
    return storable(str(value)[:LONGEST_LABEL])
