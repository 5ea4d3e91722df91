"""A verdict as an object, which displays itself in a terminal and a notebook."""

from dataclasses import dataclass
from html import escape
from typing import Literal

from unseat import records
from unseat.client import Client
from unseat.findings import findings_of
from unseat.importing import text_of
from unseat.records import Json
from unseat.shared.money import dollars
from unseat.terminal import printable

Result = Literal["all", "win", "tie", "loss", "disputed", "identical", "left_out"]

# Mid tones, which can be read on a light page and a dark one.
GREEN, RED, GREY = "#1f8a4c", "#d9453d", "#777f8c"
COLOURS = {"promote": GREEN, "pass": GREEN, "keep": RED, "fail": RED}
CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"
# Or a notebook would typeset "$5 and $10" as a formula.
NO_MATH = "tex2jax_ignore mathjax_ignore"


@dataclass(frozen=True, repr=False)
class Verdict:
    """Where one challenger stood when this was read. `record` has all that REST gives."""

    client: Client
    record: records.Verdict

    @property
    def id(self) -> int:
        return self.record["id"]

    @property
    def decision(self) -> records.Decision:
        return self.record["decision"]

    @property
    def summary(self) -> str:
        return self.record["summary"]

    @property
    def challenger(self) -> str:
        return self.record["challenger_name"]

    @property
    def incumbent(self) -> str:
        return self.record["incumbent_name"]

    @property
    def win_rate(self) -> records.Interval:
        return self.record["win_rate"]

    @property
    def gates(self) -> list[records.Gate]:
        return self.record["gates"]

    @property
    def url(self) -> str:
        return self.record["url"]

    def pairs(self, result: Result = "all", **filters: str) -> list[Json]:
        """Both answers to each prompt, with the challenger's score, notes and the judge's reasons.

        The filters are those of REST, such as `search`, `slice` and `sort`.
        """
        found = self.client.each(f"verdicts/{self.id}/pairs/", result=result, **filters)
        return [{"question": _last_user_turn(pair["messages"]), **pair} for pair in found]

    def memo(self, *, html: bool = False) -> str:
        """One page for someone who will never open Unseat, in Markdown or HTML."""
        return self.client.memo(self.id, html=html)

    def findings(self, timeout: float | None = None) -> Json:
        """Its `slices`, `differences` and `themes`, once they have been worked out."""
        return findings_of(self.client, self.id, timeout)

    def __str__(self) -> str:
        gates = [f"  {g['name']:<12}{g['status']:<9}{g['detail']}" for g in self.gates]
        paused = ["The evaluation is paused."] * (self.record["evaluation_status"] == "paused")
        return printable("\n".join([self.summary, *paused, "", *gates]))

    def __repr__(self) -> str:
        return f"<Verdict {self.id}, {self.decision}: {printable(self.summary)}>"

    def _repr_html_(self) -> str:
        rows = [
            *((name, "", text) for name, text in self._figures()),
            *((gate["name"].capitalize(), gate["status"], gate["detail"]) for gate in self.gates),
        ]
        table = "".join(
            f'<tr><th style="{CELL}">{escape(name)}</th><td style="{CELL}">{_coloured(status)}</td>'
            f'<td style="{CELL}">{escape(text)}</td></tr>'
            for name, status, text in rows
        )
        return (
            f'<div class="{NO_MATH}" style="max-width:48em;margin-bottom:1em">'
            f'<p style="font-size:1.15em">{_coloured(self.decision)} &nbsp;'
            f"{escape(self.challenger)} against {escape(self.incumbent)}</p>"
            f"<p>{escape(self.summary)}</p><table>{table}</table>"
            f"<p>{link(self.url, 'Open the verdict')}</p></div>"
        )

    def _figures(self) -> list[tuple[str, str]]:
        figures = []
        if self.record["observations"]:
            rate = "{estimate:.1%}, between {lower:.1%} and {upper:.1%}".format(**self.win_rate)
            figures.append(("Win rate", rate))
        costs = self.record["cost_per_accepted"]
        if costs["challenger"] is not None and costs["incumbent"] is not None:
            both = f"{dollars(costs['challenger'])} against {dollars(costs['incumbent'])}"
            figures.append(("Per accepted answer", both))
        return figures


def link(url: str, text: str) -> str:
    return f'<a href="{escape(url)}" target="_blank" rel="noopener">{escape(text)}</a>'


def _coloured(status: str) -> str:
    return f'<b style="color:{COLOURS.get(status, GREY)}">{escape(status)}</b>'


def _last_user_turn(messages: list[Json]) -> str:
    return next((text_of(turn) for turn in reversed(messages) if turn["role"] == "user"), "")
