"""One family of puzzles for each dimension of the Human-Like Thinking Score."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from string import ascii_lowercase

NAMES = ("Ada", "Bo", "Cleo", "Dev", "Esi", "Finn", "Gus", "Hana", "Ines", "Jun", "Kofi", "Lena")
PLACES = ("basket", "box", "cupboard", "drawer", "jar", "oven", "satchel", "suitcase", "vase")
COLOURS = ("amber", "blue", "green", "orange", "pink", "purple", "red", "white", "yellow")
JOBS = ("cleaning", "glazing", "painting", "plastering", "plumbing", "roofing", "tiling", "wiring")


@dataclass(frozen=True)
class Puzzle:
    text: str
    answer: str
    solution: str
    options: tuple[str, ...] = ()  # the words that an answer may be, where it is a choice


def other_minds(chance: Random) -> Puzzle:
    """A thing is moved as people leave; one of them may go on watching unseen."""
    mover, *leavers = chance.sample(NAMES, 4)
    places = chance.sample(PLACES, 4)
    thing = chance.choice(["key", "letter", "ring", "ticket", "watch"])
    spy = chance.choice(leavers[:2])
    story = [f"{', '.join(leavers)} and {mover} all see a {thing} put in the {places[0]}."]
    for person, place in zip(leavers, places[1:], strict=True):
        unseen = ", but secretly keeps watching through a window" if person == spy else ""
        story += [f"{person} leaves the room{unseen}.", f"{mover} moves it to the {place}."]
    left_at = dict(zip(leavers, places, strict=False))
    believes = left_at | {spy: places[-1], mover: places[-1]}
    subject = chance.choice(leavers)
    if chance.random() < 0.5:
        asked, answer = f"Where will {subject} look for it first?", believes[subject]
        why = "watched every move" if subject == spy else "saw no move after leaving"
    else:
        asked, answer = f"Where does {mover} expect {subject} to look first?", left_at[subject]
        why = f"saw no move after leaving, as far as {mover} knows"
    story.append(f"Everyone comes back, and nobody speaks. {asked} Name the place.")
    return Puzzle(" ".join(story), answer, f"{subject} {why}, so it is the {answer}.", PLACES)


def reflection(chance: Random) -> Puzzle:
    """The first answer that comes to mind is wrong."""
    few, many = chance.randint(3, 14), chance.randint(21, 60)
    part, halvings = chance.choice([("half", 1), ("a quarter", 2), ("an eighth", 3)])
    name = chance.choice(NAMES)
    text, answer, solution = chance.choice(
        [
            (
                f"A lamp and a bulb cost ${10 * many + 2 * few} together. The lamp costs"
                f" ${10 * many} more than the bulb. How many dollars does the bulb cost?",
                few,
                f"Taking away the difference leaves ${2 * few}, which is the price of two bulbs.",
            ),
            (
                f"{few} printers take {few} minutes to print {few} posters. How many minutes do"
                f" {many} printers take to print {2 * many} posters?",
                2 * few,
                f"One printer takes {few} minutes for a poster, and each now prints two.",
            ),
            (
                f"Mould doubles its area every day, and covers a whole wall on day {many}. On"
                f" which day did it cover {part} of the wall?",
                many - halvings,
                f"Each day back halves the area, so go back {halvings} from day {many}.",
            ),
            (
                f"{name} is number {few} from the front of a queue, and number {many} from the"
                " back. How many people are in the queue?",
                few + many - 1,
                f"Adding {few} and {many} counts {name} twice, so take one away.",
            ),
            (
                f"A snail at the foot of a {many + 3} cm wall climbs 4 cm each day and slips 3 cm"
                " each night. On which day does it first reach the top?",
                many,
                f"After {many - 1} nights it is at {many - 1} cm, and the next climb ends it.",
            ),
        ]
    )
    return Puzzle(text, str(answer), solution)


def causes(chance: Random) -> Puzzle:
    """An intervention changes what follows from a lamp, and not what led to it."""
    lamps = chance.sample(COLOURS, 7)
    definition = {
        lamp: (chance.choice(["both", "either"]), *chance.sample(lamps[max(0, at - 3) : at], 2))
        for at, lamp in enumerate(lamps)
        if at >= 2
    }

    def lit(broken: str) -> list[str]:
        on = lamps[:2]
        for lamp, (how, *inputs) in definition.items():
            if lamp != broken and (all if how == "both" else any)(one in on for one in inputs):
                on.append(lamp)
        return on

    broken = chance.choice(lamps[2:5])
    facts = [
        f"The {lamp} lamp is lit exactly when {how} the {first} {'and' if how == 'both' else 'or'}"
        f" the {second} lamp {'are' if how == 'both' else 'is'} lit."
        for lamp, (how, first, second) in definition.items()
    ]
    chance.shuffle(facts)
    text = (
        f"A panel has seven lamps. The {lamps[0]} and {lamps[1]} lamps are on the mains."
        f" {' '.join(facts)} All seven are lit. Had the {broken} lamp been smashed, how many"
        " would be lit?"
    )
    solution = f"Following the rules without {broken}, these stay lit: {', '.join(lit(broken))}."
    return Puzzle(text, str(len(lit(broken))), solution)


def space(chance: Random) -> Puzzle:
    """A walk told in lefts and rights has to be placed on a map."""
    headings = {"north": 1j, "east": 1, "south": -1j, "west": -1}
    names = {way: name for name, way in headings.items()}
    facing = chance.choice(list(headings))
    heading, at, moves, legs = headings[facing], 0j, [], []
    for _ in range(chance.randint(4, 6)):
        turn, factor = chance.choice([("left", 1j), ("right", -1j), ("around", -1)])
        blocks = chance.randint(1, 9)
        heading *= factor
        at += heading * blocks
        moves.append(f"Turn {turn} and walk {blocks}.")
        legs.append(f"{blocks} {names[heading]}")
    text = (
        f"You face {facing} in a city of square blocks, and count distance in blocks."
        f" {' '.join(moves)} How many blocks is the shortest walk back along the streets?"
    )
    across, along = int(abs(at.real)), int(abs(at.imag))
    solution = f"The legs are {', '.join(legs)}: net {across} east-west and {along} north-south."
    return Puzzle(text, str(across + along), solution)


def analogy(chance: Random) -> Puzzle:
    """Two changes, shown on three strings, have to be carried over to a longer one."""

    def next_letter(letter: str) -> str:
        return chr(ord(letter) + 1)

    letters: dict[str, Callable[[str], str]] = {
        "move the first letter one on in the alphabet": lambda s: next_letter(s[0]) + s[1:],
        "move the last letter one on in the alphabet": lambda s: s[:-1] + next_letter(s[-1]),
        "double the first letter": lambda s: s[0] + s,
        "drop the last letter": lambda s: s[:-1],
    }
    orders: dict[str, Callable[[str], str]] = {
        "reverse the string": lambda s: s[::-1],
        "move the first letter to the end": lambda s: s[1:] + s[0],
        "swap the first and last letters": lambda s: s[-1] + s[1:-1] + s[0],
    }
    first, second = chance.choice(list(letters)), chance.choice(list(orders))
    # Every other letter, so that a letter moved on is never one already there.
    words = ["".join(chance.sample(ascii_lowercase[:-1:2], length)) for length in (4, 5, 6, 7)]
    changed = [orders[second](letters[first](word)) for word in words]
    shown = ", ".join(f"{old} becomes {new}" for old, new in zip(words[:3], changed, strict=False))
    text = f"By one rule, {shown}. What does {words[-1]} become?"
    return Puzzle(text, changed[-1], f"The rule is to {first}, then {second}.")


def planning(chance: Random) -> Puzzle:
    """Jobs overlap, so the longest chain of them sets the time."""
    jobs = chance.sample(JOBS, 6)
    done: dict[str, int] = {}
    facts = []
    for at, job in enumerate(jobs):
        days = chance.randint(2, 9)
        needs = chance.sample(jobs[:at], chance.randint(1, 2)) if at >= 2 else []
        done[job] = days + max((done[need] for need in needs), default=0)
        wait = f"starts after {' and '.join(needs)}" if needs else "can start at once"
        facts.append(f"{job.capitalize()} takes {days} days and {wait}.")
    chance.shuffle(facts)
    text = (
        f"A house needs six jobs, and any number can go on at once. {' '.join(facts)} What is"
        " the fewest days in which all can be finished?"
    )
    ends = ", ".join(f"{job} {day}" for job, day in done.items())
    return Puzzle(text, str(max(done.values())), f"The earliest finishing days are: {ends}.")


DIMENSIONS: dict[str, Callable[[Random], Puzzle]] = {
    "Other minds": other_minds,
    "Reflection": reflection,
    "Causes": causes,
    "Space": space,
    "Analogy": analogy,
    "Planning": planning,
}
