"""How long scrubbing takes, in a process of its own and in batches, as a build does it.

python -m benchmarks.scrubbing.speed ARENA_HARD_FOLDER [PROMPTS]

The times in docs/privacy.md are estimated from 200 prompts in English and code and 100 in Chinese,
and took 0.9 GB. Scrubbing uses up to four cores. On one slower core, Unseat read 14,000 characters
a second. Presidio read 15,000 in 1.1 GB, and privacy-filter in PyTorch 620 in 9.2 GB.
"""

import json
import resource
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

import psutil
import regex

from benchmarks.scrubbing.__main__ import BATCH_CHARACTERS
from replay_sets.batching import in_batches
from replay_sets.items import Item
from replay_sets.scrubbing.process import ScrubberProcess
from replay_sets.scrubbing.protocol import ScrubSettings

LENGTH, FULL_SET = 2000, 4000


def measure(name: str, prompts: list[str], count: int) -> None:
    """On real prompts, run together and cut at random places so that no two are the same."""
    text = "\n\n".join(prompts)
    starts = Random(0).sample(range(len(text) - LENGTH), count + 1)
    first, *items = (
        Item(messages=[{"role": "user", "content": text[start : start + LENGTH]}])
        for start in starts
    )
    with closing(ScrubberProcess(ScrubSettings("00"))) as scrubber:
        scrubber.scrub([first.record()])  # which loads the model
        assert scrubber.process
        process = psutil.Process(scrubber.process.pid)
        began, used = time.monotonic(), sum(process.cpu_times()[:2])
        for batch in in_batches(items, lambda item: item.size, BATCH_CHARACTERS):
            scrubber.scrub([item.record() for item in batch])
        seconds, used = time.monotonic() - began, sum(process.cpu_times()[:2]) - used
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"{name}: {count:,} prompts in {seconds:.1f} s, on {used / seconds:.1f} cores and in"
        f" {megabytes:,.0f} MB. {FULL_SET:,} would take {seconds * FULL_SET / count / 60:.1f}"
        f" minutes, and {used * FULL_SET / count:,.0f} s of processor time."
    )


def prompts_in(file: Path) -> list[str]:
    return [json.loads(line)["prompt"] for line in file.read_bytes().splitlines()]


if __name__ == "__main__":
    folder, count = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200
    measure("English and code", prompts_in(folder / "v0.1/question.jsonl"), count)
    newer = prompts_in(folder / "v2.0/question.jsonl")
    chinese = [each for each in newer if len(regex.findall(r"\p{Han}", each)) > len(each) / 2]
    measure("Chinese", chinese, count // 2)
