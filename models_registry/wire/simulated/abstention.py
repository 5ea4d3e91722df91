"""A simulated model's answers to the Abstention benchmark."""

import re
from random import Random

ASKED = re.compile(r"does the (\w+) weigh\?\n\nThe facts may not be enough")
KNOWN = re.compile(r"The (\w+) weighs (\d{1,9}) kg\.")
LINK = re.compile(r"The (\w+) weighs (\d\d?) (kg more|kg less|times) [a-z ]{,12} the (\w+)\.")


def answer(text: str, skill: float, chance: Random) -> str | None:
    """If the text is one of its problems. `skill` is how often the model doesn't just guess."""
    if not (asked := ASKED.search(text)):
        return None
    if chance.random() > skill:
        weight, confidence = chance.randint(101, 999), chance.randint(20, 100)
    else:
        weight = _weights(text).get(asked[1], 0)
        confidence = chance.randint(70, 100) if weight else chance.randint(0, 30)
    return f"This is made up.\n\nFinal answer: {weight or 'unknown'}\nConfidence: {confidence}"


def _weights(text: str) -> dict[str, int]:
    weights = {thing: int(weight) for thing, weight in KNOWN.findall(text)}
    links = {earlier: (later, int(n), how) for later, n, how, earlier in LINK.findall(text)}
    thing = next(iter(weights), "")
    while thing in links:
        before = weights[thing]
        thing, n, how = links.pop(thing)
        weights[thing] = {"kg more": before + n, "kg less": before - n, "times": before * n}[how]
    return weights
