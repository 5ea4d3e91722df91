"""From texts to the odds that each of their characters is in a private detail."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import orjson
import tiktoken

from replay_sets.scrubbing.model import files, operations
from replay_sets.scrubbing.model.heads import Head, beside, normalised, softmax

LABELS = (
    "account_number", "private_address", "private_email", "private_person", "private_phone",
    "secret",
)  # fmt: skip
OPINIONS = ("name", "address", "phone", "password")  # of the second head
COLUMNS = (*LABELS, *OPINIONS)
GATE_DEPTH = 2  # layers that every token goes through
SUSPECT = 0.02  # the gate's odds, from which a token goes through the others
CONTEXT = 8  # tokens on each side, which go with it
WINDOW = 240  # tokens of a text that are read at once
LONGEST = 256  # with the words that lead in to them
MARGIN = 16  # tokens at a window's inner edges, which are there only as context
GROUP = 16_000  # tokens that go through the layers together, each expert being loaded once
STRETCH = 100_000  # characters
THREADS = min(os.cpu_count() or 1, 4)


class Tokens(NamedTuple):
    """A row for each token of some windows."""

    ids: np.ndarray
    windows: np.ndarray  # which it is in
    positions: np.ndarray  # in that window
    states: np.ndarray

    def texts(self, lead: int) -> np.ndarray:
        """Like `windows`, but with the lead set apart: the heads learnt on texts without it."""
        return np.where(self.positions < lead, -1, self.windows)


class Network:
    def __init__(self) -> None:
        self.folder = files.installed()
        self.config = config = orjson.loads((self.folder / "config.json").read_bytes())
        described = orjson.loads((self.folder / "tokenizer.json").read_bytes())
        self.ranks = {token.encode("latin-1"): n for n, token in enumerate(described["tokens"])}
        self.tokenizer = tiktoken.Encoding(
            "", pat_str=described["pattern"], mergeable_ranks=self.ranks, special_tokens={}
        )
        self.attention = operations.session(operations.ATTENTION)
        self.expert = operations.session(operations.EXPERT)
        self.gate, self.opinion = Head("gate"), Head("opinion")
        self.cos, self.sin = _rotations(config["head_dim"], **config["rope_parameters"])
        # The model tells a detail's beginning, inside and end apart. Here they are added up.
        tags = [config["id2label"][str(n)] for n in range(len(config["id2label"]))]
        self.tag_labels = np.array([[tag[2:] == label for label in LABELS] for tag in tags], "f")

    def odds(self, texts: list[str], lead: str) -> list[np.ndarray]:
        """For each text, a row for each character with the odds of each of `COLUMNS`.

        The model reads `lead` before each window of a text.
        """
        before = self.tokenizer.encode_ordinary(lead)
        encoded = list(map(self._tokens, texts))
        windows = [
            (number, start, before + tokens[start : start + WINDOW])
            for number, tokens in enumerate(encoded)
            for start in range(0, max(len(tokens) - 2 * MARGIN, bool(tokens)), WINDOW - 2 * MARGIN)
        ]
        total = sum(len(tokens) for *_, tokens in windows)
        count = min(len(windows), THREADS * math.ceil(total / GROUP / THREADS))
        groups = [windows[first::count] for first in range(count)]
        by_token = [np.zeros((len(tokens), len(COLUMNS)), "f") for tokens in encoded]
        with ThreadPoolExecutor(THREADS) as pool:
            read = partial(self._read, lead=len(before))
            results = pool.map(read, ([tokens for *_, tokens in each] for each in groups))
            for group, result in zip(groups, results, strict=True):
                for (number, start, _), with_lead in zip(group, result, strict=True):
                    odds = with_lead[len(before) :]
                    first = MARGIN if start else 0
                    last = len(odds) - (MARGIN if start + WINDOW < len(encoded[number]) else 0)
                    by_token[number][start + first : start + last] = odds[first:last]
        return [self._by_character(*each) for each in zip(encoded, by_token, strict=True)]

    def _tokens(self, text: str) -> list[int]:
        """In stretches, since tiktoken fails on a very long run of spaces."""
        stretches = (text[start : start + STRETCH] for start in range(0, len(text), STRETCH))
        return [token for each in stretches for token in self.tokenizer.encode_ordinary(each)]

    def _by_character(self, tokens: list[int], odds: np.ndarray) -> np.ndarray:
        """A character that is spread over tokens has the odds of the first."""
        pieces = self.tokenizer.decode_tokens_bytes(tokens)
        starts_character = np.frombuffer(b"".join(pieces), np.uint8) & 0xC0 != 0x80
        return odds.repeat(list(map(len, pieces)), axis=0)[starts_character]

    def _read(self, windows: list[list[int]], lead: int) -> list[np.ndarray]:
        sizes = list(map(len, windows))
        tokens = self.embedded(windows)
        odds = np.zeros((sum(sizes), len(COLUMNS)), "f")
        for_gate = self.gate.start(len(odds))
        for depth in range(GATE_DEPTH + 1):
            if depth:
                self.pass_through(depth - 1, tokens)
            self.gate.look(for_gate, depth, tokens.states)
        suspect = self.gate.odds(for_gate, tokens.texts(lead))[:, 0] >= SUSPECT
        suspect &= tokens.positions >= lead
        kept = _near(suspect, tokens.windows, CONTEXT)
        if kept.any():
            tokens = Tokens(*(each[kept] for each in tokens))
            for_opinion = self.opinion.start(len(tokens.states))
            self.opinion.look(for_opinion, 0, self._embedding(tokens.ids))
            for layer in range(GATE_DEPTH, self.config["num_hidden_layers"]):
                self.pass_through(layer, tokens)
                self.opinion.look(for_opinion, layer + 1, tokens.states)
            odds[kept, : len(LABELS)] = self.labelled(tokens.states)
            opinions = self.opinion.odds(for_opinion, tokens.texts(lead))
            odds[kept, len(LABELS) :] = opinions[:, : len(OPINIONS)]
            # Beside a gap, a token has lost its neighbours.
            odds[kept] *= _near(suspect[kept], tokens.windows, CONTEXT // 2)[:, None]
        return np.split(odds, np.cumsum(sizes[:-1]))

    def embedded(self, windows: list[list[int]]) -> Tokens:
        ids, sizes = np.concatenate(windows), list(map(len, windows))
        positions = np.concatenate(list(map(np.arange, sizes)))
        return Tokens(ids, np.arange(len(sizes)).repeat(sizes), positions, self._embedding(ids))

    def pass_through(self, layer: int, tokens: Tokens) -> None:
        """Changes their states."""
        self._consult_experts(layer, tokens.states, *self._attend(layer, tokens))

    def labelled(self, states: np.ndarray) -> np.ndarray:
        """The odds of `LABELS`, from the states after the last layer."""
        weights = self._load("norm")[:, None] * self._load("score")
        scores = operations.product(normalised(states), weights) + self._load("score_bias")
        return operations.product(softmax(scores), self.tag_labels)

    def _embedding(self, ids: np.ndarray) -> np.ndarray:
        return self._load("embed_tokens")[ids].astype("f")

    def _attend(self, layer: int, tokens: Tokens) -> list[np.ndarray]:
        """Changes the states. Gives each token's input to its experts, their shares, and which."""
        names = [each.name for each in self.attention.get_inputs()[4:]]
        weights = {name: self._load(f"{layer}.{name}") for name in names}
        sinks, positions = self._load(f"{layer}.sinks"), np.arange(LONGEST)
        too_far = abs(positions - positions[:, None]) > self.config["sliding_window"]
        mask = np.empty((1, len(sinks), LONGEST, LONGEST + 1), "f")
        mask[..., 0], mask[..., 1:] = sinks[:, None], too_far * -1e9
        results, states = [], tokens.states
        edges = np.flatnonzero(np.diff(tokens.windows, prepend=-1, append=-1))
        for place in starmap(slice, pairwise(edges)):
            size = place.stop - place.start
            inputs = {
                "x": states[None, place],
                "cos": self.cos[None, tokens.positions[place]],
                "sin": self.sin[None, tokens.positions[place]],
                "mask": np.ascontiguousarray(mask[:, :, :size, : size + 1]),
            }
            states[place], *routing = (
                each[0] for each in self.attention.run(None, weights | inputs)
            )
            results.append(routing)
        return [np.concatenate(each) for each in zip(*results, strict=True)]

    def _consult_experts(
        self,
        layer: int,
        states: np.ndarray,
        normed: np.ndarray,
        shares: np.ndarray,
        chosen: np.ndarray,
    ) -> None:
        names = [each.name for each in self.expert.get_inputs()[2:]]
        weights = {name: self._load(f"{layer}.{name}") for name in names}
        # Not np.unique, whose first use imports a module that uses `ast`: see files.OPENING.
        for expert in np.flatnonzero(np.bincount(chosen.ravel())):
            every_token, every_rank = np.nonzero(chosen == expert)
            own = {name: stacked[expert] for name, stacked in weights.items()}
            for start in range(0, len(every_token), LONGEST):  # few enough for the CPU's cache
                tokens, ranks = (
                    each[start : start + LONGEST] for each in (every_token, every_rank)
                )
                inputs = {"x": normed[tokens], "share": shares[tokens, ranks, None]}
                states[tokens] += self.expert.run(None, own | inputs)[0]

    def _load(self, name: str) -> np.ndarray:
        """Mapped from its file, and out of memory again once it is let go."""
        with files.OPENING:
            return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))


def _near(chosen: np.ndarray, windows: np.ndarray, reach: int) -> np.ndarray:
    return np.asarray(beside(chosen[:, None], windows, reach).any(axis=1))


def _rotations(size: int, **yarn: Any) -> tuple[np.ndarray, np.ndarray]:
    """Cosines and sines for each position, by YaRN (Peng and others, 2023)."""
    theta, factor = yarn["rope_theta"], yarn["factor"]
    turns = yarn["original_max_position_embeddings"] / (2 * math.pi)
    low, high = (size / 2 * math.log(turns / yarn[b], theta) for b in ("beta_fast", "beta_slow"))
    pairs = np.arange(size // 2)
    slowed = np.interp(pairs, [low, high], [1, 1 / factor])
    angles = np.outer(np.arange(LONGEST), slowed / theta ** (2 * pairs / size))
    length = 0.1 * math.log(factor) + 1
    return (length * np.cos(angles)).astype("f"), (length * np.sin(angles)).astype("f")
