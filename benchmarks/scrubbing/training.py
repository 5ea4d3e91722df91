"""Trains the two heads in replay_sets/scrubbing/model/heads.py, in about four minutes of one core.

python -m benchmarks.scrubbing.training synth_dataset_v2.json ARENA_HARD_FOLDER

They learn from model-written sentences, Django's translations, the public templates that are not
held out, and Arena-Hard v2.0.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.scrubbing import teaching
from benchmarks.scrubbing.cases import Case
from replay_sets.scrubbing.finding import LEAD
from replay_sets.scrubbing.model.heads import REACH, Head, beside, normalised, softmax
from replay_sets.scrubbing.model.network import GATE_DEPTH, OPINIONS, WINDOW, Network
from replay_sets.scrubbing.spelling import Plain

GATE_DEPTHS, OPINION_DEPTHS = (0, GATE_DEPTH), (0, 3, 5, 8)
SAME_KIND = {"secret": "password", "key": "password"}
OTHER, NOTHING = len(OPINIONS), len(OPINIONS) + 1  # labels, after those of `OPINIONS`
BATCH = 512  # tokens
DROPPED = 0.35  # of the inputs, at each step


class Examples(NamedTuple):
    """A row for each token."""

    states: dict[int, np.ndarray]  # by depth
    texts: np.ndarray  # which it is in
    labels: np.ndarray
    model_odds: np.ndarray  # that it is private


def read(network: Network, cases: list[Case]) -> Examples:
    lead = network.tokenizer.encode_ordinary(LEAD)
    windows, labels = zip(*(_tokens_and_labels(network, case) for case in cases), strict=True)
    texts = np.arange(len(cases)).repeat(list(map(len, windows)))
    states = {d: np.empty((len(texts), 640), "f2") for d in {*GATE_DEPTHS, *OPINION_DEPTHS}}
    model_odds = np.empty(len(texts))
    for first in range(0, len(cases), 500):
        tokens = network.embedded([lead + each for each in windows[first : first + 500]])
        own, rows = tokens.positions >= len(lead), (first <= texts) & (texts < first + 500)
        for depth in range(max(states) + 1):
            if depth:
                network.pass_through(depth - 1, tokens)
            if depth in states:
                states[depth][rows] = normalised(tokens.states[own])
        model_odds[rows] = network.labelled(tokens.states[own]).sum(axis=1)
    return Examples(states, texts, np.concatenate(labels), model_odds)


def _tokens_and_labels(network: Network, case: Case) -> tuple[list[int], np.ndarray]:
    plain, typed = Plain(case.text), np.full(len(case.text), NOTHING)
    for start, end, kind, _ in case.details:
        kind = SAME_KIND.get(kind, kind)
        typed[start:end] = OPINIONS.index(kind) if kind in OPINIONS else OTHER
    by_byte = typed[plain.starts[:-1]].repeat([len(each.encode()) for each in plain.text])
    tokens = network.tokenizer.encode_ordinary(plain.text)
    sizes = list(map(len, network.tokenizer.decode_tokens_bytes(tokens)))
    return tokens[:WINDOW], np.minimum.reduceat(by_byte, np.cumsum([0, *sizes[:-1]]))[:WINDOW]


def fit(
    states: dict[int, np.ndarray], texts: np.ndarray, labels: np.ndarray, width: int, epochs: int
) -> dict[str, np.ndarray]:
    """A head's weights, by AdamW on the cross-entropy."""
    random = np.random.default_rng(0)
    some = np.hstack([each[::20] for each in states.values()]).astype("f")
    mean, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    shapes = [(len(mean), width), (width * (2 * REACH + 1), 128), (128, labels.max() + 1)]
    weights = [
        each.astype("f")
        for shape in shapes
        for each in (random.normal(0, shape[0] ** -0.5, shape), np.zeros(shape[1]))
    ]
    speeds, squares = [0 * each for each in weights], [0 * each for each in weights]
    masks = ((random.random((9 * BATCH, len(mean))) > DROPPED) / (1 - DROPPED) / spread).astype("f")
    by_text = np.split(np.arange(len(texts)), np.flatnonzero(np.diff(texts)) + 1)
    order = np.concatenate(
        [by_text[n] for _ in range(epochs) for n in random.permutation(len(by_text))]
    )
    batches = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
    for step, rows in enumerate(batches, 1):
        inputs = np.hstack([each[rows] for each in states.values()]) - mean
        inputs *= masks[random.integers(8 * BATCH) :][:BATCH]
        shown = random.random((BATCH, 1)) > 0.05  # so that it learns from the neighbours too
        gradients = _gradients(weights, inputs, shown, texts[rows], labels[rows])
        rate = 0.002 * min(step / 30, 1) * (1 - step / len(batches))
        for weight, gradient, speed, square in zip(
            weights, gradients, speeds, squares, strict=True
        ):
            speed += 0.1 * (gradient - speed)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * (speed / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + 0.5 * weight)
    first = weights[0] / spread[:, None]
    names = [f"depth_{depth}" for depth in states]
    names += ["seen_bias", "hidden", "hidden_bias", "scores", "scores_bias"]
    values = [*np.split(first, len(states)), weights[1] - mean @ first, *weights[2:]]
    return {name: value.astype("f2") for name, value in zip(names, values, strict=True)}


def _gradients(
    weights: list[np.ndarray],
    inputs: np.ndarray,
    shown: np.ndarray,
    texts: np.ndarray,
    labels: np.ndarray,
) -> list[np.ndarray]:
    seen = (inputs @ weights[0] + weights[1]).clip(0) * shown
    around = beside(seen, texts)
    hidden = (around @ weights[2] + weights[3]).clip(0)
    by_score = softmax(hidden @ weights[4] + weights[5])
    by_score[np.arange(BATCH), labels] -= 1
    by_hidden = by_score @ weights[4].T * (hidden > 0)
    mirrored = np.vstack([each.T for each in np.split(weights[2], 2 * REACH + 1)[::-1]])
    by_seen = beside(by_hidden, texts) @ mirrored * (seen > 0)
    layers = [(inputs, by_seen), (around, by_hidden), (hidden, by_score)]
    return [each for given, error in layers for each in (given.T @ error, error.sum(axis=0))]


def train(examples: Examples, labelled_texts: int) -> None:
    """The labelled texts come first."""
    states, texts, labels, model_odds = examples
    harmless = (labels == NOTHING) & (model_odds < 0.1)
    gate = fit({d: states[d] for d in GATE_DEPTHS}, texts, harmless.astype(int), 64, epochs=2)
    np.savez(Head("gate").path, allow_pickle=False, **gate)
    rows = slice(np.searchsorted(texts, labelled_texts))
    opinion = fit({d: states[d][rows] for d in OPINION_DEPTHS}, texts[rows], labels[rows], 128, 4)
    np.savez(Head("opinion").path, allow_pickle=False, **opinion)


if __name__ == "__main__":
    public, arena_hard = map(Path, sys.argv[1:])
    labelled = teaching.labelled(public, arena_hard)
    train(read(Network(), labelled + teaching.unlabelled(arena_hard)), len(labelled))
