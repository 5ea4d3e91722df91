"""What scrubbing removes, and what it changes needlessly, beside two other tools.

    python -m benchmarks.scrubbing [--public synth_dataset_v2.json] [--arena-hard FOLDER]
        [--peers PYTHON] [--tuning]

It scores the held-out cases and shows only figures. `--tuning` scores the others, and lists misses.

The public sentences are the odd-numbered templates of `synth_dataset_v2.json`, by the Presidio
contributors (MIT), in the source archive of `presidio-evaluator`. The generated cases put Faker's
details into model-written sentences, signatures, JSON and URLs. The coding prompts are from
Arena-Hard v0.1, less eight in which Unseat found a real detail, as model-labelled. The harder
prompts and the coding questions were written by the model that tuned the rules on as many others,
so they are the least independent cases.

Presidio 2.2 ran with its defaults and spaCy's `en_core_web_lg`. privacy-filter ran in Transformers,
on a seeded fifth of the cases. All that either found, including dates and places, counts as removed
and as changed. The totals are in docs/privacy.md. By kind of detail, these were removed:

    details                                   how many   Unseat   Presidio   privacy-filter
    public: names                                  435      93%        83%              71%
      street addresses                             303      95%         9%              73%
      cards, IBANs, e-mail, ids, IP addresses       95     100%        98%             100%
      phone numbers                                 24      79%        58%           3 of 8
    generated: names                             1,714    97.5%        40%              74%
      street addresses                             484      96%         2%              54%
      cards                                        160     100%        61%              97%
      IBANs                                        180     100%        83%              79%
      e-mail addresses                             494     100%       100%              99%
      keys                                         250     100%         6%              84%
      phone numbers                                738     100%        76%              94%
    model-written: secrets, mostly passwords        37      81%        19%          8 of 11

Scrubbing knows Faker's names, so each script is also tried on 6 to 10 model-written names:

    names removed    Chinese   Japanese   Korean     Thai   Cyrillic   Arabic
    Faker's              99%       100%     100%      93%        98%      95%
    model-written       100%       100%     100%     100%        90%     100%
    harder prompts    4 of 4    8 of 10   2 of 4   8 of 8     4 of 4   4 of 7

    texts in which something else was changed   Unseat   Presidio   privacy-filter
    746 public sentences                           14%        41%              21%
    2,294 generated texts                           5%        21%              13%
    55 harder prompts                              27%    not run          not run

privacy-filter changed none of its 39 coding prompts. Of the 50 public sentences that keep a detail,
25 are in the tenth that scrubbing doubted most.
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
