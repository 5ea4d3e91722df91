"""Chart geometry for `parts/chart.html`, in percentages so that text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    title: str = ""

    @classmethod
    def around(cls, values: Iterable[float], label: Callable[[float], str], title: str) -> "Axis":
        """Round limits that hold the values and zero."""
        values = [0, *values]
        span = max(values) - min(values) or 1
        unit = 10 ** math.floor(math.log10(span / 5))
        step = next(unit * m for m in (1, 2, 5, 10) if span / (unit * m) <= 5)
        first, last = math.floor(min(values) / step), math.ceil(max(values) / step)
        ticks = [n * step for n in range(first, max(last, first + 1) + 1)]
        return cls(ticks[0], ticks[-1], [(tick, label(tick)) for tick in ticks], title)

    def share(self, value: float) -> float:
        return min(max(100 * (value - self.low) / (self.high - self.low), 0), 100)


@dataclass
class Chart:
    """A tone is a CSS class that sets the colour: `challenger` or `incumbent`."""

    description: str
    x: Axis
    y: Axis
    paths: list[dict[str, Any]] = field(default_factory=list)
    rules: list[dict[str, Any]] = field(default_factory=list)
    dots: list[dict[str, Any]] = field(default_factory=list)

    def line(self, points: Sequence[Point], tone: str) -> None:
        self.paths.append({"d": self._path(points), "kind": "line", "tone": tone})

    def band(self, lower: Sequence[Point], upper: Sequence[Point], tone: str) -> None:
        outline = self._path([*lower, *reversed(upper)])
        self.paths.append({"d": f"{outline}Z", "kind": "band", "tone": tone})

    def rule(self, y: float, label: str, *, above: bool = True) -> None:
        self.rules.append({"y": self._top(y), "label": label, "dy": -6 if above else 15})

    def dot(self, point: Point, tone: str, label: str = "", radius: int = 4) -> None:
        left = self.x.share(point[0])
        place = {"x": f"{left:.2f}", "y": self._top(point[1]), "flip": left > 60}
        # A label goes above its dot, or one line lower for each labelled dot at that height.
        level = sum(
            abs(float(d["y"]) - float(self._top(point[1]))) < 6 for d in self.dots if d["label"]
        )
        self.dots.append(
            {**place, "dy": 15 * level - 7, "tone": tone, "label": label, "radius": radius}
        )

    def x_ticks(self) -> list[tuple[str, str]]:
        return [(f"{self.x.share(value):.2f}", label) for value, label in self.x.ticks]

    def y_ticks(self) -> list[tuple[str, str]]:
        return [(self._top(value), label) for value, label in self.y.ticks]

    def _top(self, y: float) -> str:
        return f"{100 - self.y.share(y):.2f}"

    def _path(self, points: Sequence[Point]) -> str:
        return "M" + "L".join(f"{self.x.share(x):.2f} {self._top(y)}" for x, y in points)
