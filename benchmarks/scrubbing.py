"""The scrubber's recall, false alarms and speed.

    python -m benchmarks.scrubbing [QUESTIONS.jsonl]

Recall and false alarms come from scrubbing_cases.txt. With a file of real prompts, such as
Arena-Hard's, it also lists all that would be replaced in them, for a reader to judge.
"""

import json
import re
import resource
import sys
import time
from collections import Counter
from pathlib import Path

from replay_sets.items import Item
from replay_sets.scrubbing.protocol import ScrubSettings
from replay_sets.scrubbing.scrubber import Scrubber

MARK = re.compile(r"⟦(\w+):(.*?)⟧", re.DOTALL)


def read_case(line: str) -> tuple[str, list[tuple[str, range]]]:
    """The text without its marks, and each detail's kind and place."""
    text, details = "", []
    pieces = MARK.split(line.replace("⏎", "\n"))
    for before, kind, detail in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        text += before
        details.append((kind, range(len(text), len(text + detail))))
        text += detail
    return text + pieces[-1], details


def score(scrubber: Scrubber) -> None:
    """A detail counts as found only if every word and number of it is, but for initials."""
    lines = Path(__file__).with_name("scrubbing_cases.txt").read_text("utf-8").splitlines()
    cases = [read_case(line) for line in lines if not line.startswith("#")]
    spans = scrubber.find([text for text, _ in cases])
    total, found, alarms = Counter[str](), Counter[str](), []
    for text, details in cases:
        covered = {place for span in spans[text] for place in range(span.start, span.end)}
        for kind, places in details:
            words = re.compile(r"\d+|[^\W\d_]{2,}").finditer(text, places.start, places.stop)
            whole = all(word.start() in covered for word in words)
            total[kind] += 1
            found[kind] += whole
            if not whole:
                print(f"missed {kind}: {text[places.start : places.stop]!r}")
        private = {place for _, places in details for place in places}
        stray = [s for s in spans[text] if private.isdisjoint(range(s.start, s.end))]
        alarms += [[text[span.start : span.end] for span in stray]] if stray else []
    for kind, count in total.most_common():
        print(f"{kind:8} {found[kind]:3} of {count}")
    print(f"recall {found.total()} of {total.total()} ({found.total() / total.total():.0%})")
    print(f"false alarms in {len(alarms)} of {len(cases)} cases: {alarms}")


def survey(scrubber: Scrubber, path: Path) -> None:
    texts = [json.loads(line)["prompt"] for line in path.read_bytes().splitlines()]
    started = time.process_time()
    scrubber.scrub([Item(messages=[{"role": "user", "content": text}]) for text in texts])
    seconds = time.process_time() - started
    spans = scrubber.find(texts)
    for number, text in enumerate(texts, 1):
        if details := {text[span.start : span.end][:30]: None for span in spans[text]}:
            print(f"{number}: {' | '.join(details)}".replace("\n", " "))
    print(f"{sum(1 for text in texts if spans[text])} of {len(texts)} prompts would change")
    print(f"{sum(map(len, texts)) / seconds:,.0f} characters a CPU-second")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    loaded = Scrubber(ScrubSettings(salt="00"))
    score(loaded)
    for argument in sys.argv[1:]:
        survey(loaded, Path(argument))
