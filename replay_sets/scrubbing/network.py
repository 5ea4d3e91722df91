"""The name model: DistilBERT fine-tuned on CoNLL-2003, run in 8 bits by CTranslate2."""

import json
import os
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
from filelock import FileLock
from huggingface_hub import snapshot_download
from platformdirs import user_cache_path
from safetensors.numpy import load_file
from tokenizers import Tokenizer

REPOSITORY = "dslim/distilbert-NER"
REVISION = "dfa2838a127384aabb82ed7719e16dab84c42a2a"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "vocab.txt"]
MOST_WORDS = 60  # in a passage; with MOST_PIECES, within the model's 512 tokens
MOST_PIECES = 8
BATCH_TOKENS = 1024


class Network:
    def __init__(self) -> None:
        folder = _installed()
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self.vocabulary = tokenizer.get_vocab()
        self.pieces = lru_cache(100_000)(
            lambda word: tokenizer.encode(word, add_special_tokens=False).ids[:MOST_PIECES]
        )
        self.encoder = ctranslate2.Encoder(str(folder), compute_type="auto")
        head = np.load(folder / "head.npz")
        self.weight, self.bias, self.person = head["weight"], head["bias"], head["person"]

    def person_odds(self, passages: list[tuple[str, ...]]) -> list[list[float]]:
        """For each word of each passage, how likely it is part of a person's name."""
        encoded = [self._encode(words) for words in passages]
        found: list[list[float]] = [[] for _ in passages]
        order = sorted(range(len(passages)), key=lambda number: -len(encoded[number][0]))
        while order:
            count = BATCH_TOKENS // len(encoded[order[0]][0])
            batch, order = order[:count], order[count:]
            states = self.encoder.forward_batch([encoded[number][0] for number in batch])
            logits = np.array(states.last_hidden_state) @ self.weight.T + self.bias
            odds = np.exp(logits - logits.max(-1, keepdims=True))
            person = odds[..., self.person].sum(-1) / odds.sum(-1)
            for number, row in zip(batch, person, strict=True):
                found[number] = row[encoded[number][1]].tolist()
        return found

    def _encode(self, words: tuple[str, ...]) -> tuple[list[int], list[int]]:
        """The tokens, and where each word starts among them."""
        tokens, starts = [self.vocabulary["[CLS]"]], []
        for word in words:
            starts.append(len(tokens))
            tokens += self.pieces(word)
        return [*tokens, self.vocabulary["[SEP]"]], starts


def _installed() -> Path:
    """The converted model's folder. The first use downloads and converts it."""
    folder = user_cache_path("unseat", ensure_exists=True) / f"names-{REVISION[:12]}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            source = os.environ.get("UNSEAT_NAME_MODEL") or snapshot_download(
                REPOSITORY, revision=REVISION, allow_patterns=FILES
            )
            partial = folder.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            _convert(Path(source), partial)
            partial.rename(folder)
    return folder


def _convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    weights = load_file(source / "model.safetensors")

    def copy_from(prefix: str) -> Callable[..., None]:
        def copy(spec: Any, *names: str) -> None:
            fields = ("gamma", "beta") if hasattr(spec, "gamma") else ("weight", "bias")
            for field, part in zip(fields, ("weight", "bias"), strict=True):
                parts = [weights[f"distilbert.{prefix}.{name}.{part}"] for name in names]
                setattr(spec, field, np.concatenate(parts))

        return copy

    encoder = TransformerEncoderSpec(
        config["n_layers"],
        config["n_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["distilbert.embeddings.word_embeddings.weight"]
    positions = weights["distilbert.embeddings.position_embeddings.weight"]
    encoder.position_encodings.encodings = positions
    copy_from("embeddings")(encoder.layernorm_embedding, "LayerNorm")
    for number, layer in enumerate(encoder.layer):
        copy = copy_from(f"transformer.layer.{number}")
        copy(layer.self_attention.linear[0], *(f"attention.{part}_lin" for part in "qkv"))
        copy(layer.self_attention.linear[1], "attention.out_lin")
        copy(layer.self_attention.layer_norm, "sa_layer_norm")
        copy(layer.ffn.linear_0, "ffn.lin1")
        copy(layer.ffn.linear_1, "ffn.lin2")
        copy(layer.ffn.layer_norm, "output_layer_norm")
    model = TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = 1e-12
    model.config.unk_token = "[UNK]"
    model.register_vocabulary((source / "vocab.txt").read_text("utf-8").split("\n")[:-1])
    model.validate()
    model.optimize("int8")
    model.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    person = [int(number) for number, label in config["id2label"].items() if "PER" in label]
    weight, bias = weights["classifier.weight"], weights["classifier.bias"]
    np.savez(target / "head.npz", person=person, weight=weight, bias=bias)
