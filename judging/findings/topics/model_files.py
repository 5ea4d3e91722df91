"""The sentence model's files: downloaded once, and kept as an 8-bit network in the user's cache."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WEIGHTS, TOKENIZER = "model.safetensors", "sentencepiece.bpe.model"
FOLDER = user_cache_path("unseat") / f"topics-{REVISION[:12]}"
LAYERS = 9  # of its 12: the last three take time, and tell topics apart no better
HEADS, WIDTH, MOST_POSITIONS = 12, 384, 128
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators


def is_installed() -> bool:
    return FOLDER.is_dir()


def install() -> None:
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER.with_suffix(".lock")):
        if is_installed():
            return
        from huggingface_hub import snapshot_download
        from safetensors import safe_open

        source = os.environ.get("UNSEAT_TOPIC_MODEL") or snapshot_download(
            REPOSITORY, revision=REVISION, allow_patterns=[WEIGHTS, TOKENIZER]
        )
        partial = FOLDER.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        shutil.copyfile(Path(source, TOKENIZER), partial / TOKENIZER)
        with safe_open(Path(source, WEIGHTS), "np") as weights:
            _save_tokens(weights.get_slice("embeddings.word_embeddings.weight"), partial)
            positions = weights.get_tensor("embeddings.position_embeddings.weight")
            kind = weights.get_tensor("embeddings.token_type_embeddings.weight")[0]
            np.save(partial / "positions.npy", positions[:MOST_POSITIONS] + kind)
            (partial / "network.onnx").write_bytes(_Network(weights).build())
        partial.rename(FOLDER)


def _save_tokens(table: Any, folder: Path) -> None:
    """Apart from the network, so that only the rows in use come into memory."""
    rows = table.get_shape()[0]
    saved = np.lib.format.open_memmap(folder / "tokens.npy", "w+", np.float16, (rows, WIDTH))
    for start in range(0, rows, 10_000):
        saved[start : start + 10_000] = table[start : min(start + 10_000, rows)]
    saved.flush()


class _Network:
    """BERT's encoder, from the tokens' embeddings to their states. It takes no padding."""

    def __init__(self, weights: Any) -> None:
        import onnx

        self.onnx, self.tensor = onnx, weights.get_tensor
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def build(self) -> bytes:
        states = self._norm("embeddings", "embeddings.LayerNorm")
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
            projected = [self._dense(states, part) for part in parts]
            attended = self._node("MultiHeadAttention", *projected, domain=CONTRIB, num_heads=HEADS)
            states = self._output(states, attended, f"{layer}.attention.output")
            wide = self._dense(states, f"{layer}.intermediate.dense")
            states = self._output(states, self._node("Gelu", wide), f"{layer}.output")
        helper = self.onnx.helper
        given, made = (
            helper.make_tensor_value_info(name, self.onnx.TensorProto.FLOAT, [None, None, WIDTH])
            for name in ("embeddings", states)
        )
        graph = helper.make_graph(self.nodes, "encoder", [given], [made], self.constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

    def _output(self, states: str, found: str, name: str) -> str:
        added = self._node("Add", states, self._dense(found, f"{name}.dense"))
        return self._norm(added, f"{name}.LayerNorm")

    def _norm(self, states: str, name: str) -> str:
        scale, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self._node("LayerNormalization", states, scale, bias, epsilon=1e-12)

    def _dense(self, states: str, name: str) -> str:
        matrix, bias = self.tensor(f"{name}.weight").T, self.tensor(f"{name}.bias")
        scale = np.abs(matrix).max(axis=0) / 63  # larger numbers overflow on older processors
        rounded = np.rint(matrix / scale).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", states, rounded, scale, "", bias, domain=CONTRIB)

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(values, name))
        return name


if __name__ == "__main__":
    install()
