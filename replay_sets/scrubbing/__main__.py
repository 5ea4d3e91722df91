"""The scrubber's process: it reads its settings, then answers each line of input with one."""

import sys
import traceback
from pathlib import Path
from typing import Any

import orjson

from replay_sets.items import Item
from replay_sets.scrubbing.protocol import ScrubSettings
from replay_sets.scrubbing.scrubber import PATTERN_SECONDS, Scrubber


def reply(**fields: Any) -> None:
    sys.stdout.buffer.write(orjson.dumps(fields) + b"\n")
    sys.stdout.flush()


def answer(scrubber: Scrubber, request: dict[str, Any]) -> object:
    if "labels" in request:
        return list(map(scrubber.label, request["labels"]))
    if "details" in request:
        return scrubber.scrub_also(
            Item(**request["item"]), request["details"], request["stand_ins"]
        )
    return scrubber.scrub([Item(**record) for record in request["items"]])


def main() -> None:
    settings = ScrubSettings(**orjson.loads(sys.stdin.buffer.readline()))
    try:
        scrubber = Scrubber(settings)
    except Exception as error:
        reply(
            error="The scrubbing model could not be loaded. Its first use downloads it from"
            f" Hugging Face, unless UNSEAT_SCRUB_MODEL names a folder with its files. ({error})"
        )
        return
    reply(answer=None)
    for request in map(orjson.loads, sys.stdin.buffer):
        try:
            reply(answer=answer(scrubber, request))
        except TimeoutError:
            reply(error=f"One of your patterns took over {PATTERN_SECONDS} seconds on one text.")
        except Exception as error:  # its message may quote a prompt, so only its place is told
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            reply(error=f"The scrubber failed: {type(error).__name__} in {where}.")


if __name__ == "__main__":
    main()
