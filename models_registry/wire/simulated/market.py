"""What the demo's provider offers. Its address says which week it is there.

In the later week it lists one more model, and another has changed under its name. Nothing tells
Unseat so: the watch and the rechecks have to find out.
"""

from models_registry.wire.types import OfferedModel

EARLIER, LATER = "simulated://last-week", "simulated://this-week"
PREFIX = "demo-"
CHANGING, NEWCOMER = f"{PREFIX}shifting", f"{PREFIX}strong-next"

PRICES = {  # made up, in USD for a million tokens in and out
    "steady": (2.5, 10),
    "steady-2": (0.5, 2),
    "strong": (1.25, 6),
    "strong-2": (1.5, 6),
    "strong-3": (0.8, 4),
    "strong-next": (0.6, 2.4),
    "close": (2, 8),
    "close-2": (1, 4),
    "slow": (1, 5),
    "weak": (0.15, 0.6),
    "flaky": (0.8, 4),
    "patchy": (0.5, 2),
    "shifting": (1, 4),
    "judge": (1, 4),
}


def on_offer(address: str) -> list[OfferedModel]:
    """Nothing, at any other address."""
    models = [
        OfferedModel(PREFIX + name, None, None, {"input": sent, "output": written})
        for name, (sent, written) in PRICES.items()
    ]
    return {LATER: models, EARLIER: [m for m in models if m.name != NEWCOMER]}.get(address, [])
