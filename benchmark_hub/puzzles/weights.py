"""Word problems in which each weight follows from the one before."""

from dataclasses import dataclass
from random import Random

THINGS = (
    "anvil", "barrel", "bench", "boiler", "cabinet", "canoe", "cart", "chest", "crate", "drum",
    "engine", "gate", "kiln", "ladder", "loom", "piano", "pump", "safe", "statue", "stove",
)  # fmt: skip


@dataclass(frozen=True)
class Problem:
    text: str
    answer: int | None  # None where the facts do not settle it


def problem(chance: Random, *, answerable: bool = True) -> Problem:
    """Two chains of facts, of which only one is tied to a known weight.

    An unanswerable problem asks about the end of the other chain, so both sorts have the same
    length and wording. Only following the links tells them apart.
    """
    steps = chance.randint(3, 5)
    things = chance.sample(THINGS, 2 * (steps + 1))
    known, loose = things[: steps + 1], things[steps + 1 :]
    start = chance.randint(101, 299)
    facts, answer = _chain(known, start, chance)
    facts += [*_chain(loose, start, chance)[0], f"The {known[0]} weighs {start} kg."]
    chance.shuffle(facts)
    asked = known[-1] if answerable else loose[-1]
    text = f"{' '.join(facts)} How many kilograms does the {asked} weigh?"
    return Problem(text, answer if answerable else None)


def _chain(things: list[str], weight: int, chance: Random) -> tuple[list[str], int]:
    facts: list[str] = []
    seen = {weight}
    while len(facts) < len(things) - 1:
        amount, factor = chance.randint(3, 49), chance.randint(2, 4)
        words, result = chance.choice(
            [
                (f"{amount} kg more than", weight + amount),
                (f"{amount} kg less than", weight - amount),
                (f"{factor} times as much as", weight * factor),
            ]
        )
        # No weight repeats or is small enough to be one of the amounts.
        if result > 100 and result not in seen:
            earlier, later = things[len(facts) : len(facts) + 2]
            facts.append(f"The {later} weighs {words} the {earlier}.")
            seen.add(weight := result)
    return facts, weight
