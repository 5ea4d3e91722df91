from dataclasses import dataclass

from replay_sets.scrubbing.reading import FAINT, LIKELY, POSSIBLE, Reading

ENOUGH = 3  # points
PERSON = "private_person"


@dataclass(frozen=True)
class Candidate:
    words: list[tuple[int, int]]  # where each starts and ends
    points: int

    @property
    def start(self) -> int:
        return self.words[0][0]

    @property
    def end(self) -> int:
        return self.words[-1][1]


def model_points(reading: Reading, start: int, end: int) -> int:
    odds = reading.odds_of(PERSON, start, end)
    return sum(odds >= level for level in (FAINT, POSSIBLE, LIKELY))
