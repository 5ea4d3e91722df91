"""How often comparing traffic with a set gives a false alarm, and how often it misses a shift.

    .venv/bin/python -m benchmarks.traffic_shifts ARENA_HARD IFEVAL [--runs 10] [--days 5]

ARENA_HARD holds `v0.1/` and `v2.0/` of lmarena/arena-hard-auto's data (Li, Chiang and colleagues).
IFEVAL is `input_data.jsonl` of Instruction-Following Eval (Zhou, Hou and colleagues). Each set is
scrubbed by the real scrubber, once, and the result is kept in the system's temporary folder.

Each check has 240 unscrubbed calls. A third of the checks for false alarms have frequent prompts,
each with a generated name and address. The comparison was adjusted after it failed on those.

docs/traffic.md has the main results. With a third of the traffic in other languages, a set of 30
prompts caught the shift in 75 of 80 checks, and sets of 60, 100 and 250 caught it in all 80.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from functools import cache
from hashlib import sha256
from pathlib import Path
from random import Random

import django
import numpy as np
from faker import Faker

from benchmarks.findings.data import rows

SET_SIZES, TRAFFIC = (30, 60, 100, 250), 240
LONGEST = 1500  # characters kept of a prompt, so that scrubbing takes a minute or two
SIGNED = "Hello, I am {name} of {street}.\n{text}\nPlease reply to {email}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arena_hard", type=Path)
    parser.add_argument("ifeval", type=Path)
    parser.add_argument("--runs", type=int, default=10, help="sets of each size and kind")
    parser.add_argument("--days", type=int, default=5, help="checks of each set with no shift")
    given = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    measure(given.arena_hard, given.ifeval, given.runs, given.days)


def scrubbed(texts: list[str]) -> dict[str, str]:
    """Without those that scrubbing leaves out."""
    from replay_sets.items import Item, last_question
    from replay_sets.scrubbing.process import ScrubberProcess
    from replay_sets.scrubbing.protocol import ScrubSettings

    kept = Path(tempfile.gettempdir(), f"scrubbed-{sha256(repr(texts).encode()).hexdigest()[:12]}")
    if not kept.exists():
        scrubber = ScrubberProcess(ScrubSettings("00"))
        found = scrubber.scrub(
            [Item(messages=[{"role": "user", "content": t}]).record() for t in texts]
        )
        scrubber.close()
        pairs = ((text, each) for text, each in zip(texts, found, strict=True) if not each.left_out)
        kept.write_text(json.dumps({t: last_question(each.item["messages"]) for t, each in pairs}))
    return json.loads(kept.read_text())


def measure(arena_hard: Path, ifeval: Path, runs: int, days: int) -> None:
    from judging.findings.profiles import language_of
    from judging.findings.topics import encoder, model_files
    from judging.traffic import facets

    model_files.install()
    vector = cache(lambda text: encoder.encode([text])[0])
    facets.encode = lambda texts: np.array(list(map(vector, texts)))
    facets.language_of = cache(language_of)

    def prompts(found: list[dict]) -> list[str]:
        return [row["prompt"][:LONGEST] for row in found]

    second = rows(arena_hard / "v2.0/question.jsonl")
    hard, rules = prompts(rows(arena_hard / "v0.1/question.jsonl")), prompts(rows(ifeval))
    english = [row for row in second if language_of(row["prompt"]) == "en"]
    Faker.seed(0)
    fake = Faker()
    signed = [
        SIGNED.format(
            text=text[:200], name=fake.name(), street=fake.street_address(), email=fake.free_email()
        )
        for text in rules[:300]
    ]
    steady = {
        "Arena-Hard v0.1": (hard, None),
        "IFEval": (rules, None),
        "IFEval, signed, with frequent prompts": (signed, [1 / n for n in range(1, 301)]),
    }
    shifts = {
        "mathematics": prompts([row for row in english if row["subcategory"] == "math"]),
        "Russian": prompts([row for row in second if language_of(row["prompt"]) == "ru"]),
        "other languages": prompts([row for row in second if row not in english]),
    }
    new_to = {
        "Arena-Hard v0.1": {
            "creative writing": prompts(
                [r for r in english if r["subcategory"] == "creative_writing"]
            ),
            "IFEval": rules,
        },
        "IFEval": {"coding": prompts([row for row in english if row["subcategory"] == "coding"])},
    }

    def alarms(in_set: list[str], in_traffic: list[str]) -> list[str]:
        sides = (
            [facets.Profile(t, 1, len(t), "", frozenset()) for t in s] for s in (in_set, in_traffic)
        )
        return [each.name for each in facets.compare(*sides, with_topics=True) if each.shift]

    random = Random(0)
    for name, (usual, weights) in steady.items():
        clean = scrubbed(usual)
        print(f"{name}: scrubbing changed {sum(a != b for a, b in clean.items())} of {len(usual)}")
        for size in SET_SIZES:
            false, caught = Counter[str](), Counter[tuple[str, str]]()
            news = shifts | new_to[name] if name in new_to else {}
            for _ in range(runs):
                if weights:
                    random.shuffle(usual)
                    drawn, *week = (
                        random.choices(usual, weights, k=k) for k in [size] + [TRAFFIC] * days
                    )
                else:  # the traffic has none of the set's own prompts
                    mixed = random.sample(usual, len(usual))
                    drawn = mixed[:size]
                    week = [random.sample(mixed[size:], TRAFFIC) for _ in range(days)]
                in_set = [clean[text] for text in drawn if text in clean]
                false.update("+".join(alarms(in_set, traffic)) for traffic in week)
                for shift, new in news.items():
                    third = TRAFFIC // 3
                    found = alarms(in_set, week[0][third:] + random.choices(new, k=third))
                    caught.update({(shift, "any"): bool(found), (shift, "topic"): "Topic" in found})
            del false[""]
            print(
                f"  a set of {size}: {false.total()} false alarms in {runs * days} checks", *false
            )
            for shift in news:
                any_, topic = caught[shift, "any"], caught[shift, "topic"]
                print(
                    f"    a third is {shift}: {any_} of {runs} caught, {topic} by topic", flush=True
                )


if __name__ == "__main__":
    main()
