"""A plan as the rows that the page and the command both show."""

from typing import Any

from unseat.shared.money import dollars


def plan_table(plan: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Each row is a label, the figure for a clear contest and the figure for a close one."""
    purposes = plan["close"]["calls_by_purpose"]

    def column(scenario: dict[str, Any]) -> dict[str, str]:
        return {
            "Human votes": f"{scenario['votes']:,}",
            "Model calls": f"{scenario['calls']:,}",
            **{
                f"for {name}": f"{scenario['calls_by_purpose'].get(name, 0):,}" for name in purposes
            },
            "Cost": "unpriced" if scenario["usd"] is None else dollars(scenario["usd"]),
            "Days": f"{scenario['days']:g}" if scenario["days"] >= 1 else "under 1",
            "Chance of a decision": f"{min(scenario['chance_of_decision'], 0.99):.0%}",
        }

    clear, close = column(plan["clear"]), column(plan["close"])
    return [(label, clear[label], close[label]) for label in clear]
