"""Two small networks of our own, which read the model's states between its layers.

The *gate* tells early which tokens may be private, so that the others can skip most layers. The
*opinion* finds names, addresses, phone numbers and passwords in more languages and wordings than
the model's own labels do. `benchmarks/scrubbing/training.py` makes their weights.
"""

from functools import cached_property
from pathlib import Path

import numpy as np

from replay_sets.scrubbing.model.files import OPENING
from replay_sets.scrubbing.model.operations import product

REACH = 3  # tokens on each side that a head sees


class Head:
    def __init__(self, name: str) -> None:
        self.path = Path(__file__).with_name(f"{name}.npz")

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        with OPENING:
            return {name: each.astype("f") for name, each in np.load(self.path).items()}

    def start(self, tokens: int) -> np.ndarray:
        """What it has seen of each token, before any `look`."""
        return np.tile(self.weights["seen_bias"], (tokens, 1))

    def look(self, seen: np.ndarray, depth: int, states: np.ndarray) -> None:
        """Add to `seen`, if it reads the states after this many layers."""
        if (weight := self.weights.get(f"depth_{depth}")) is not None:
            seen += product(normalised(states), weight)

    def odds(self, seen: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """A column for each label. The last is for none."""
        weights = self.weights
        hidden = product(beside(seen.clip(0), windows), weights["hidden"]) + weights["hidden_bias"]
        return softmax(product(hidden.clip(0), weights["scores"]) + weights["scores_bias"])


def beside(rows: np.ndarray, windows: np.ndarray, reach: int = REACH) -> np.ndarray:
    """Each token's row between those of its neighbours, with zeros beyond its window."""
    padded, owners = np.pad(rows, [(reach, reach), (0, 0)]), np.pad(windows, reach)
    shifts = (slice(start, start + len(rows)) for start in range(2 * reach + 1))
    return np.hstack([padded[each] * (owners[each] == windows)[:, None] for each in shifts])


def normalised(states: np.ndarray) -> np.ndarray:
    squares = np.einsum("th,th->t", states, states)[:, None] / states.shape[1]
    return np.asarray(states / np.sqrt(squares + 1e-5))


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))
