from dataclasses import dataclass

from replay_sets.scrubbing.reading import FAINT, LIKELY, POSSIBLE, Reading

ENOUGH = 3  # points
PERSON, NAME = "private_person", "name"  # the model's own label, and our head's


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


def opinion_points(reading: Reading, words: list[tuple[int, int]]) -> int:
    """From two off to two more. In code, our head is trusted only to speak against a name."""
    odds = max(reading.mean_odds(NAME, *word) for word in words)
    points = sum(odds >= level for level in (0.002, 0.02, 0.3, 0.9)) - 2
    return min(points, 0) if reading.is_in_code(words[0][0], words[-1][1]) else points


def model_points(reading: Reading, start: int, end: int) -> int:
    odds = reading.odds_of(PERSON, start, end)
    return sum(odds >= level for level in (FAINT, POSSIBLE, LIKELY))
