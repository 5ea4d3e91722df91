"""What scrubbing removes, and what it changes needlessly, beside two other tools.

    python -m benchmarks.scrubbing [--public synth_dataset_v2.json] [--arena-hard FOLDER]
        [--peers PYTHON] [--tuning]

It scores the held-out cases and shows only figures. `--tuning` scores the others, and lists misses.
"""

import argparse
import json
import subprocess
from pathlib import Path
from random import Random

from benchmarks.scrubbing import cases, peers, scoring
from benchmarks.scrubbing.cases import Case
from benchmarks.scrubbing.scoring import Spans
from replay_sets.batching import in_batches
from replay_sets.items import Item
from replay_sets.scrubbing.protocol import Scrubbed, ScrubSettings
from replay_sets.scrubbing.scrubber import Scrubber

SAMPLED = 0.2  # of the cases, for privacy-filter in PyTorch, which is slow
BATCH_CHARACTERS = 200_000  # as in a build


def scrub(texts: list[str]) -> list[Scrubbed]:
    scrubber = Scrubber(ScrubSettings(salt="00"))
    items = [Item(messages=[{"role": "user", "content": text}]) for text in texts]
    batches = in_batches(items, lambda item: item.size, BATCH_CHARACTERS)
    return [result for batch in batches for result in scrubber.scrub(batch)]


def unseat(texts: list[str]) -> tuple[dict[str, Spans], dict[str, float]]:
    """The parts of each text that were replaced with something else, and each text's doubt."""
    found: dict[str, Spans] = {}
    doubts = {}
    for text, result in zip(texts, scrub(texts), strict=True):
        made, found[text], shift = result.item["messages"][0]["content"], [], 0
        doubts[text] = result.doubt
        for change in result.changes[0]:
            start, new = change["start"] + shift, made[change["start"] : change["end"]]
            if new != change["was"]:
                found[text].append((start, start + len(change["was"])))
            shift += len(change["was"]) - len(new)
    return found, doubts


def peer(python: str, name: str, texts: list[str]) -> dict[str, Spans]:
    command = [python, "-I", peers.__file__, name]
    ran = subprocess.run(
        command, input=json.dumps(texts).encode(), stdout=subprocess.PIPE, check=True
    )
    result = json.loads(ran.stdout)
    speed = sum(map(len, texts)) / result["seconds"]
    print(f"{name}: {speed:,.0f} characters a CPU-second, {result['megabytes']:,.0f} MB")
    return dict(zip(texts, result["spans"], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--public", type=Path, help="from presidio-evaluator's source archive")
    parser.add_argument("--arena-hard", type=Path, help="with v0.1/ and v2.0/question.jsonl")
    parser.add_argument("--peers", help="a Python that has what peers.py needs")
    parser.add_argument("--tuning", action="store_true")
    given = parser.parse_args()
    held_out = not given.tuning
    parts: dict[str, list[Case]] = {"Generated": cases.generated(held_out=held_out)}
    if held_out:
        parts["Model-written"] = cases.written("written.txt")
    harder = cases.written("harder.txt")[held_out::2]
    parts["Harder"] = [case for case in harder if case.details]
    parts["Short coding questions"] = [case for case in harder if not case.details]
    if given.public:
        parts["Public"] = cases.public(given.public, held_out=held_out)
    if given.arena_hard:
        parts["Coding prompts"] = cases.coding(given.arena_hard, held_out=held_out)
    texts = sorted({case.text for part in parts.values() for case in part})
    found: dict[str, dict[str, Spans]] = {}
    found["Unseat"], doubts = unseat(texts)
    if given.peers:
        sample = Random(0).sample(texts, round(SAMPLED * len(texts)))
        found["Presidio"] = peer(given.peers, "Presidio", texts)
        found["Unseat, sample"] = {text: found["Unseat"][text] for text in sample}
        found["privacy-filter, sample"] = peer(given.peers, "privacy-filter", sample)
    for name, part in parts.items():
        scoring.print_table(name, part, found)
        scoring.print_leaks_in_sample(part, found["Unseat"], doubts)
        if given.tuning:
            scoring.print_mistakes(part, found["Unseat"])


if __name__ == "__main__":
    main()
