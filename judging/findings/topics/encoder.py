"""Texts as vectors that lie close together when they mean much the same, in any of 50 languages."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from judging.findings.topics import model_files
from judging.stats.topics import Vectors, unit

# The model reads only so many tokens from a text's two ends, which is where a request is stated.
HEAD, TAIL = 36, 12
START, END, UNKNOWN = 0, 2, 3  # the model's numbers for these tokens
TOKENS_AT_A_TIME = 768
MOST_THREADS = 2


def encode(texts: Sequence[str]) -> Vectors:
    tokenizer, session = _loaded()
    table = np.load(model_files.FOLDER / "tokens.npy", mmap_mode="r")
    positions = np.load(model_files.FOLDER / "positions.npy")
    places: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        pieces = tokenizer.encode(text)
        pieces[HEAD : max(len(pieces) - TAIL, HEAD)] = []
        places[START, *(piece + 1 if piece else UNKNOWN for piece in pieces), END].append(place)
    by_length = defaultdict(list)
    for tokens in places:
        by_length[len(tokens)].append(tokens)
    vectors = np.zeros((len(texts), model_files.WIDTH), np.float32)
    for length, alike in by_length.items():
        for start in range(0, len(alike), TOKENS_AT_A_TIME // length):
            batch = alike[start : start + TOKENS_AT_A_TIME // length]
            [states] = session.run(None, {"embeddings": table[batch,] + positions[:length]})
            for tokens, vector in zip(batch, states.mean(axis=1), strict=True):
                vectors[places[tokens]] = vector
    return unit(vectors)


@cache
def _loaded() -> tuple[Any, Any]:
    import onnxruntime
    from sentencepiece import SentencePieceProcessor

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(os.cpu_count() or 1, MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return (
        SentencePieceProcessor(model_file=str(model_files.FOLDER / model_files.TOKENIZER)),
        onnxruntime.InferenceSession(
            model_files.FOLDER / "network.onnx", options, ["CPUExecutionProvider"]
        ),
    )
