"""Taking times and peak memory, and setting two sizes side by side."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from statistics import median
from time import perf_counter

import psutil

WAYS = ("page", "rest", "python", "command")
VIEWS = 5


class Timer:
    """Each keyword of `job` and `view` is one of WAYS, with what to do that way."""

    def __init__(self) -> None:
        self.seconds: dict[str, dict[str, float]] = defaultdict(dict)
        self.megabytes: dict[str, float] = {}
        self.slowest: dict[str, float] = {}

    def job(self, work: str, **ways: Callable[[], object]) -> object:
        """Done once each way. Returns what the last way did."""
        for way, action in ways.items():
            with self._watching_memory(work):
                worked, started = processor_seconds(), perf_counter()
                result = action()
                self._note(work, way, perf_counter() - started, processor_seconds() - worked)
        return result

    def view(self, work: str, **ways: Callable[[], object]) -> None:
        """The median of a few. The slowest is kept too, since the first may fill a cache."""
        for way, action in ways.items():
            worked, times = processor_seconds(), []
            for _ in range(VIEWS):
                started = perf_counter()
                action()
                times.append(perf_counter() - started)
            self._note(work, way, median(times), (processor_seconds() - worked) / VIEWS)
            if way != "command":  # most of its time is Python's start
                self.slowest[work] = max(self.slowest.get(work, 0), *times)

    def _note(self, work: str, way: str, seconds: float, worked: float) -> None:
        self.seconds[work][way] = seconds
        print(f"{seconds:7.3f} s, {worked:6.2f} of processor  {work}: {way}", file=sys.stderr)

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


def processor_seconds() -> float:
    """Those of the installation and of commands so far. Other work on the machine adds little."""
    seconds = sum(psutil.Process().cpu_times()[2:4])
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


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
    heads = ["work", "page", "REST", "Python", "command", "slowest view", "largest process"]
    lines = [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
    for small, large in zip(usual.seconds, tenfold.seconds, strict=True):
        before, after = usual.seconds[small], tenfold.seconds[large]
        cells = [_times(before[way], after[way]) if way in after else "" for way in WAYS]
        slowest = memory = ""
        if large in tenfold.slowest:
            slowest = _times(usual.slowest[small], tenfold.slowest[large])
        if large in tenfold.megabytes:
            memory = f"{usual.megabytes[small]:.0f}, {tenfold.megabytes[large]:.0f} MB"
        lines.append(f"| {' | '.join([large, *cells, slowest, memory])} |")
    return "\n".join([*lines, "", "Each cell has the figure at a tenth of this size, then at it."])


def _times(small: float, large: float) -> str:
    if max(small, large) < 1:
        return f"{small * 1000:.0f}, {large * 1000:.0f} ms"
    return f"{small:.1f}, {large:.1f} s"
