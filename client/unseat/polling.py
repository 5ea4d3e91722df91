"""How long to wait before asking the installation again."""

import math
import time

SHORTEST, USUAL, LONGEST = 0.05, 0.5, 5  # seconds


class Polling:
    """Short work is seen to end at once, and work that takes hours is asked about seldom."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    @property
    def waited(self) -> float:
        return time.monotonic() - self._started

    def pause(self, at_most: float = math.inf) -> None:
        waited = self.waited
        time.sleep(min(SHORTEST + waited / 10, USUAL + waited / 200, LONGEST, at_most))
