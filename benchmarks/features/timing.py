"""Taking times and peak memory, and setting two sizes side by side."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from statistics import median
from time import perf_counter

import psutil

WAYS = ("page", "rest", "command")
VIEWS = 5


class Timer:
    """Each keyword of `job` and `view` is one of WAYS, with what to do that way."""

    def __init__(self) -> None:
        self.seconds: dict[str, dict[str, float]] = defaultdict(dict)
        self.megabytes: dict[str, float] = {}

    def job(self, work: str, **ways: Callable[[], object]) -> object:
        """Done once each way. Returns what the last way did."""
        for way, action in ways.items():
            with self._watching_memory(work):
                started = perf_counter()
                result = action()
                self._note(work, way, perf_counter() - started)
        return result

    def view(self, work: str, **ways: Callable[[], object]) -> None:
        """The median of a few."""
        for way, action in ways.items():
            times = []
            for _ in range(VIEWS):
                started = perf_counter()
                action()
                times.append(perf_counter() - started)
            self._note(work, way, median(times))

    def _note(self, work: str, way: str, seconds: float) -> None:
        self.seconds[work][way] = seconds
        print(f"{seconds:7.3f} s  {work}: {way}", file=sys.stderr, flush=True)

    @contextmanager
    def _watching_memory(self, work: str) -> Iterator[None]:
        ended = threading.Event()

        def watch() -> None:
            while True:
                self.megabytes[work] = max(self.megabytes.get(work, 0), largest_process())
                if ended.wait(0.1):
                    return

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()


def largest_process() -> float:
    """MB resident in the largest of Unseat's own processes, commands included."""
    sizes = [0]
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name() != "postgres":
                sizes.append(process.memory_info().rss)
    return max(sizes) / 1e6


def table(usual: Timer, tenfold: Timer) -> str:
    """In Markdown. The work is named as at the larger size."""
    lines = ["| work | page | REST | command | largest process |", "|---|---|---|---|---|"]
    for small, large in zip(usual.seconds, tenfold.seconds, strict=True):
        before, after = usual.seconds[small], tenfold.seconds[large]
        cells = [_times(before[way], after[way]) if way in after else "" for way in WAYS]
        memory = ""
        if large in tenfold.megabytes:
            memory = f"{usual.megabytes[small]:.0f}, {tenfold.megabytes[large]:.0f} MB"
        lines.append(f"| {' | '.join([large, *cells, memory])} |")
    return "\n".join([*lines, "", "Each cell has the figure at a tenth of this size, then at it."])


def _times(small: float, large: float) -> str:
    if max(small, large) < 1:
        return f"{small * 1000:.0f}, {large * 1000:.0f} ms"
    return f"{small:.1f}, {large:.1f} s"
