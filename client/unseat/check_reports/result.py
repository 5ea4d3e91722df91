from dataclasses import dataclass, field

from unseat.records import Gate, Json

HEADINGS = {
    "passed": "No regression",
    "regression": "Regression",
    "too_few_prompts": "Too few prompts to tell",
    "error": "The check could not be made",
}
PAIR_PARTS = {
    "prompt": "Prompt",
    "incumbent": "Before",
    "challenger": "After",
    "not_accepted": "Not accepted, because",
    "judge_reason": "The judge's reason",
}


@dataclass
class Result:
    """All that is known of a check so far. Any text in it may be a model's."""

    subject: str
    """The name of its workload or its file."""
    commit: str = ""
    branch: str = ""
    check: Json = field(default_factory=dict)
    """As `checks/{id}/` gives it, once it has started."""
    report: Json = field(default_factory=dict)
    """As `checks/{id}/report/` gives it, once it has finished."""
    error: str = ""
    earlier: list[str] = field(default_factory=list)
    """Of several challengers, what became of those before this one. All of them passed."""
    earlier_usd: float = 0
    later: list[str] = field(default_factory=list)
    """The names of those that have not had their turn."""

    def turn_to_next(self, passed: str) -> None:
        self.earlier.append(f"{passed}: {self.report['summary']}")
        self.earlier_usd += self.check.get("evaluation", {}).get("spent_usd") or 0
        self.check, self.report = {}, {}

    @property
    def spent_usd(self) -> float | None:
        usd = self.check.get("evaluation", {}).get("spent_usd")
        return (self.earlier_usd or None) if usd is None else usd + self.earlier_usd

    @property
    def outcome(self) -> str:
        if self.error:
            return "error"
        return next(
            (key for key in ("regression", "too_few_prompts") if self.report[key]), "passed"
        )

    @property
    def summary(self) -> str:
        parts = [self.error or self.report["summary"]]
        if self.later:
            parts.append(f"Not checked, since this one did not pass: {', '.join(self.later)}.")
        return "\n\n".join([*parts, *(f"Before that, {each}" for each in self.earlier)])

    @property
    def gates(self) -> list[Gate]:
        return (self.report.get("verdict") or {}).get("gates", [])

    @property
    def worst_pairs(self) -> list[Json]:
        return self.report.get("worst_pairs", [])

    @property
    def facts(self) -> dict[str, str]:
        known = {
            "Commit": self.commit,
            "Branch": self.branch,
            "Before": self.check.get("incumbent_name"),
            "After": self.check.get("challenger_name"),
        }
        return {name: value for name, value in known.items() if value}
