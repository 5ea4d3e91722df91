"""Solving the generated puzzles from their text alone, by other means than their generators'."""

import re
from itertools import count, product

from models_registry.wire.simulated.abstention import KNOWN, LINK, _weights

SIGNS = {"kg more": "+", "kg less": "-", "times": "*"}


def calculate(left, sign, right):
    return {"+": left + right, "-": left - right, "*": left * right}[sign]


def weigh(text, misread=0):
    """The steps and the answer, which is None where the facts give none."""
    weights = _weights(KNOWN.sub(lambda m: f"The {m[1]} weighs {int(m[2]) + misread} kg.", text))
    chain, asked = list(weights), re.search(r"does the (\w+) weigh", text)[1]
    if asked not in chain:
        return "No fact gives a weight in that chain.", None
    steps = {
        later: f"{weights[earlier]} {SIGNS[how]} {n} = {weights[later]}"
        for later, n, how, earlier in LINK.findall(text)
        if later in chain
    }
    return "\n".join(map(steps.get, chain[1 : chain.index(asked) + 1])), weights[asked]


def other_minds(text):
    expecting, subject = re.search(r"Where (?:does (\w+) expect|will) (\w+)", text).groups()
    if not expecting and f"{subject} leaves the room, but secretly" in text:
        seen = text
    else:
        seen = text[: text.index(f"{subject} leaves")]
    return re.findall(r"(?:put in|it to) the (\w+)", seen)[-1]


def reflection(text):
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if "bulb" in text:
        return next(bulb for bulb in count() if bulb + bulb + numbers[1] == numbers[0])
    if "printers" in text:
        printers, minutes, posters, more_printers, more_posters = numbers
        return printers * minutes * more_posters // posters // more_printers
    if "Mould" in text:
        share = 2 if "half" in text else 4 if "quarter" in text else 8
        return next(day for day in count() if 2**day * share == 2 ** numbers[0])
    if "queue" in text:
        return (numbers[0] - 1) + 1 + (numbers[1] - 1)
    wall, up, down = numbers
    return next(day for day in count(1) if day * up - (day - 1) * down >= wall)


def causes(text):
    lit = set(re.search(r"The (\w+) and (\w+) lamps are on", text).groups())
    broken = re.search(r"Had the (\w+)", text)[1]
    rules = re.findall(r"The (\w+) lamp is lit exactly when (\w+) the (\w+) \w+ the (\w+)", text)
    for lamp, how, *inputs in rules * len(rules):
        if lamp != broken and len(lit & set(inputs)) >= (2 if how == "both" else 1):
            lit.add(lamp)
    return len(lit)


def space(text):
    facing, walked = 0, [0] * 4
    for turn, blocks in re.findall(r"Turn (\w+) and walk (\d)", text):
        facing = (facing + {"right": 1, "around": 2, "left": 3}[turn]) % 4
        walked[facing] += int(blocks)
    return abs(walked[0] - walked[2]) + abs(walked[1] - walked[3])


def analogy(text):
    """Every answer that a rule of two simple edits, in either order, could give."""
    edits = [
        lambda s: chr(ord(s[0]) + 1) + s[1:],
        lambda s: s[:-1] + chr(ord(s[-1]) + 1),
        lambda s: s[0] + s,
        lambda s: s + s[-1],
        lambda s: s[1:],
        lambda s: s[:-1],
        lambda s: s[::-1],
        lambda s: s[1:] + s[0],
        lambda s: s[-1] + s[:-1],
        lambda s: s[-1] + s[1:-1] + s[0],
    ]
    shown, word = re.findall(r"(\w+) becomes (\w+)", text), re.search(r"does (\w+) become", text)[1]
    fitting = [(f, g) for f, g in product(edits, edits) if all(g(f(a)) == b for a, b in shown)]
    return " or ".join({g(f(word)) for f, g in fitting})


def planning(text):
    jobs = re.findall(r"(\w+) takes (\d) days and (?:starts after ([\w ]+)|can)", text)
    left = {name.lower(): int(days) for name, days, _ in jobs}
    day = 0
    while any(left.values()):
        day += 1
        ready = [n.lower() for n, _, needs in jobs if not any(map(left.get, needs.split()))]
        left |= {name: max(0, left[name] - 1) for name in ready}
    return day


def solve(text):
    cues = {"Name the place": other_minds, "seven lamps": causes, "square blocks": space}
    cues |= {"By one rule": analogy, "six jobs": planning}
    return str(next((solver for cue, solver in cues.items() if cue in text), reflection)(text))
