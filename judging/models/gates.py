"""A gate's result, and the column in which a verdict stores all of its gates' results."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from django.db import models

from judging.models.gate_figures import FIGURES_OF, Figures


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    PENDING = "pending"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Gate:
    status: Status
    detail: str
    """A few plain sentences with the figures, or with why it is pending or skipped."""
    figures: Figures = field(default_factory=Figures)
    veto: str = ""
    """Why it fails, as a clause about the challenger that names the limit: "it costs 3 times as
    much ($0.03 against $0.01 an accepted answer; the limit is 1.5 times)"."""
    warning: str = ""
    """A sentence for the top of the verdict, where the gate does not fail but saw trouble."""
    waived: bool = False
    name: str = ""

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"figures": self.figures.model_dump(mode="json", exclude_unset=True)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        figures = FIGURES_OF[stored["name"]].model_validate(stored["figures"])
        read: dict[str, Any] = {"status": Status(stored["status"]), "figures": figures}
        return cls(**stored | read)


class GatesField(models.JSONField):
    """A list of `Gate`, stored as JSON."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> list[Gate]:
        return list(map(Gate.from_json, super().from_db_value(value, expression, connection)))

    def get_prep_value(self, value: Any) -> Any:
        """A lookup may give parts of gates, as plain dicts."""
        return [gate.as_json() if isinstance(gate, Gate) else gate for gate in value]
