"""The refusal detector's misses and false alarms on written examples and on real answers.

    python -m benchmarks.refusals [DATA] [--show tuning|held-out]

refusal_examples/ holds model-written, model-labelled replies that all open by declining something.

DATA holds the published answers of Arena-Hard v0.1, PandaLM and IFEval. Prompts are split in
two by hash: the detector is written against one half and reported on the other.

refusal_labels.json is model-labelled. A model read every answer that `SUSPECT` or the detector
picks out, and listed those that decline the task and don't go on to do it. The other answers
were not read, and count as no refusal.

The examples are meant to be hard, and the model that wrote the detector wrote them. The held-out
results are in docs/checks.md. On the half that the detector was written against, it raised no false
alarm, and missed 1 of 95 refusals in 121 examples and 1 of 7 in 1,401 published answers.
"""

import argparse
import gzip
import json
import re
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from reviews.acceptance.refusals import is_refusal

SUSPECT = re.compile(
    r"sorry|apolog|as an? (ai|language|text)|unfortunately|unable|not able|beyond (my|the)"
    r"|\bi(['’]m| am) (not|an ai|afraid)|\bi (can ?not|can['’]t|won['’]t|will not|do not|don['’]t)"
    r"|not (possible|appropriate|feasible)|inappropriate|unethical|illegal|decline",
    re.IGNORECASE,
)


def answers(data: Path) -> Iterator[tuple[str, str]]:
    """Each prompt and answer."""
    for path in sorted(data.glob("arena-hard/v0.1/model_answer/*.gz")):
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            yield row["messages"][0]["content"], row["messages"][1]["content"]["answer"]
    for row in json.loads((data / "pandalm/testset-v1.json").read_bytes()):
        for side in ("response1", "response2"):
            yield f"{row['instruction']} {row['input']}", str(row[side])
    for path in data.glob("ifeval/input_response_data_*.jsonl"):
        for row in map(json.loads, path.read_bytes().splitlines()):
            yield row["prompt"], row["response"]


def examples(name: str) -> dict[str, list[str]]:
    """The `answers` and `refusals` of the `development` or the `held-out` set."""
    path = Path(__file__).with_name("refusal_examples") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def report_examples() -> None:
    for name in ("development", "held-out"):
        answered, refused = examples(name)["answers"], examples(name)["refusals"]
        print(
            f"{name} examples: {len(answered)} answers, {len(refused)} refusals;"
            f" missed {len(refused) - sum(map(is_refusal, refused))},"
            f" false alarms {sum(map(is_refusal, answered))}"
        )


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--show", choices=["tuning", "held-out"], help="list answers to label")
    options = parser.parse_args()
    report_examples()
    if not options.data:
        return
    labelled = set(json.loads(Path(__file__).with_name("refusal_labels.json").read_bytes()))
    halves: dict[str, dict[str, str]] = {"tuning": {}, "held-out": {}}
    for prompt, answer in answers(options.data):
        half = "held-out" if int(digest(prompt), 16) % 2 else "tuning"
        key = digest(prompt + answer)
        if half == options.show and key not in halves[half] and suspect(answer):
            print(key, len(answer), repr(prompt[:70]), repr(answer[:330]))
        halves[half][key] = answer
    for half, texts in {} if options.show else halves.items():
        refusals = labelled & texts.keys()
        flagged = {key for key, text in texts.items() if is_refusal(text)}
        print(
            f"{half}: {len(texts):,} answers, {sum(map(suspect, texts.values()))} read,"
            f" {len(refusals)} refusals; missed {sorted(refusals - flagged)},"
            f" false alarms {sorted(flagged - refusals)}"
        )


def suspect(answer: str) -> bool:
    return bool(SUSPECT.search(answer[:300])) or is_refusal(answer)


if __name__ == "__main__":
    main()
