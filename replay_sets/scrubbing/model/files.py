"""The model's files: downloaded once, and kept in 8 bits in the user's cache."""

import json
import os
import re
import shutil
import threading
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

REPOSITORY = "openai/privacy-filter"
REVISION = "7ffa9a043d54d1be65afb281eddf0ffbe629385b"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
FOLDER = user_cache_path("unseat") / f"privacy-filter-{REVISION[:12]}"
# The bytes that stand for themselves in a byte-level vocabulary. The others follow from U+0100.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
# Held to open weights. NumPy reads their headers with `ast`, which on Python 3.11 can raise
# SystemError if two threads use it at once.
OPENING = threading.Lock()


def installed() -> Path:
    """The converted model's folder. The first use downloads and converts it."""
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER.with_suffix(".lock")):
        if not FOLDER.is_dir():
            from huggingface_hub import snapshot_download

            source = os.environ.get("UNSEAT_SCRUB_MODEL") or snapshot_download(
                REPOSITORY, revision=REVISION, allow_patterns=FILES
            )
            partial = FOLDER.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            shutil.copyfile(Path(source, "config.json"), partial / "config.json")
            _convert_tokenizer(Path(source, "tokenizer.json"), partial / "tokenizer.json")
            _convert_weights(Path(source, "model.safetensors"), partial)
            partial.rename(FOLDER)
    return FOLDER


def _convert_tokenizer(source: Path, target: Path) -> None:
    """To what tiktoken needs, which loads in a tenth of the time: a pattern, and tokens' bytes."""
    described = json.loads(source.read_bytes())
    others = sorted(set(range(256)) - set(PRINTABLE))
    to_bytes = dict(enumerate(others, 256))
    vocabulary = described["model"]["vocab"]
    tokens = [token.translate(to_bytes) for token in sorted(vocabulary, key=vocabulary.get)]
    pattern = described["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    target.write_text(json.dumps({"pattern": pattern, "tokens": tokens}))


def _convert_weights(source: Path, target: Path) -> None:
    """A file for each tensor, named like `3.q_proj_bias.npy`. Matrices are inputs by outputs."""
    import ml_dtypes  # noqa: F401  (it teaches NumPy bfloat16)
    from safetensors import safe_open

    for key in safe_open(source, "np").keys():  # noqa: SIM118
        # Opened anew each time, so that what has been read leaves memory.
        tensor = safe_open(source, "np").get_tensor(key)
        name = re.sub(r"model\.|layers\.|self_attn\.|mlp\.|experts\.|\.weight", "", key)
        name = name.replace(".bias", "_bias")
        if name.endswith(("_proj", "router", "score")) and tensor.ndim == 2:
            tensor = tensor.T
        if name.endswith("_proj"):
            rounded, scales = zip(
                *map(_in_8_bits, tensor.reshape(-1, *tensor.shape[-2:])), strict=True
            )
            np.save(target / f"{name}.npy", np.squeeze(rounded))
            np.save(target / f"{name}_scale.npy", np.squeeze(scales))
        else:
            kind = np.float16 if name == "embed_tokens" else np.float32
            np.save(target / f"{name}.npy", tensor.astype(kind, order="C"))


def _in_8_bits(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and each column's scale."""
    matrix = matrix.astype(np.float32, order="C")
    scale = np.abs(matrix).max(axis=0).clip(1e-12) / 127
    return np.rint(matrix / scale).astype(np.int8), scale


if __name__ == "__main__":
    installed()
