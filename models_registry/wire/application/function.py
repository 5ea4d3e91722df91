"""What the process that runs a Python function reports of one call."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import pydantic

from models_registry.wire.application.answers import Text, describe, failed_call, reply_from
from models_registry.wire.types import Reply, Target

TARGET = Target(kind="function", base_url="", model="", is_application=True)
LONGEST_TRACEBACK = 8000


class Result(pydantic.BaseModel):
    answer: Any = None
    error: Text = ""
    traceback: Text = ""
    timed_out: bool = False
    total_ms: Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)] | None = None


def read_result(written: str, mentioned: Callable[[], str]) -> tuple[Reply, str]:
    """The reply, and the traceback if the function raised. `written` is a `Result` in JSON."""
    try:
        parsed = json.loads(written)
        result = Result.model_validate(parsed if isinstance(parsed, dict) else {})
        if result.error:
            reply = replace(failed_call(result.error, TARGET), timed_out=result.timed_out)
        else:
            reply = reply_from(result.answer, TARGET, mentioned)
    except pydantic.ValidationError as error:
        return failed_call(f"The result could not be read. {describe(error)}", TARGET), ""
    except (ValueError, RecursionError):
        return failed_call("The result is not JSON, or is nested too deeply.", TARGET), ""
    return replace(reply, total_ms=result.total_ms), result.traceback[-LONGEST_TRACEBACK:]
