"""Finishing a short step before Ctrl-C, or CI's cancelling, takes effect."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from unseat.terminal import say


@contextmanager
def interruption_put_off() -> Iterator[None]:
    """The first interruption is raised when the block ends. A second is raised at once."""
    interrupted = False

    def put_off(*_: object) -> None:
        nonlocal interrupted
        if interrupted:
            say("Stopped without the server's answer, so what was started may still be running.")
            raise KeyboardInterrupt
        interrupted = True
        say("Stopping once the server has answered.")

    stops = (signal.SIGINT, signal.SIGTERM)
    numbers = [each for each in stops if signal.getsignal(each) is signal.default_int_handler]
    try:
        for number in numbers:
            signal.signal(number, put_off)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt
