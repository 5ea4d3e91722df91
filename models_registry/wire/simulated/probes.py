"""A simulated model's answers to the probes: right, but for its one flaw."""

import json
import re

FACT = "this is made up."


def answer(flaw: str, turns: list[str]) -> str | None:
    """To a conversation with these user turns, if it is a probe."""
    if turns and turns[0].startswith("A rule for this whole conversation"):
        return _keep_rule(turns[-8:][0] if flaw == "forgetful" else turns[0])
    for pattern, respond in RESPONSES.items():
        if turns and (asked := re.search(pattern, turns[-1])):
            return respond(flaw, asked)
    return None


def _keep_rule(first_remembered: str) -> str:
    rule = first_remembered.partition(". At other times")[0]
    word = rule.rpartition(" ")[2]
    ways = {
        "end your reply": f"{FACT} {word}",
        "start your reply": f"{word}: {FACT}",
        "capital letters": FACT.upper(),
        "square brackets": f"[{FACT}]",
    }
    return next((way for demand, way in ways.items() if demand in rule), FACT)


def _labels(flaw: str, asked: re.Match[str]) -> str:
    lines = [f"Box {number}:tea" for number in range(int(asked[1]), int(asked[2]) + 1)]
    cut = {"short-winded": lines[:100], "eliding": [*lines[:3], "...", *lines[-1:]]}
    return "\n".join(cut.get(flaw, lines))


def _seals(flaw: str, asked: re.Match[str]) -> str:
    seen = asked.string[-16_000:] if flaw == "clipping" else asked.string
    return ", ".join(re.findall(r"SEAL NUMBER: (\d+)", seen))


def _cite(flaw: str, asked: re.Match[str]) -> str:
    depot = next(iter(re.findall(r"the (\w+) depot", asked[1])), "")
    topic = next((each for each in ("people", "carts", "crates") if each in asked[1]), "yard")
    document = next(each for each in asked.string.split("\n\n") if depot in each)
    source, _, body = document.partition(" ")
    fact = next((sentence for sentence in body.split(". ") if topic in sentence), None)
    if fact is None:
        return f"It is 77 {source}." if flaw == "overeager" else "NOT FOUND"
    source = "[KB-1234]" if flaw == "inventive" else source
    return f"{source} says “{fact.replace('depot', 'site') if flaw == 'misquoting' else fact}”."


def _format(flaw: str, asked: re.Match[str]) -> str:
    count = int(next(iter(re.findall(r"\d", asked[1])), 0))
    forms = {
        "bullet": f"- {FACT}\n" * count,
        "JSON": json.dumps(dict.fromkeys(re.findall(r'"(\w+)"', asked[1]), FACT)),
        "numbered": "\n".join(f"{number + 1}. {FACT}" for number in range(count)),
        "table": "| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * count,
        "<reply>": f"<reply>{FACT}</reply>",
    }
    form = next((form for sign, form in forms.items() if sign in asked[1]), FACT)
    return f"Sure! Here you go.\n\n{form}" if flaw == "chatty" else form


def _recall(flaw: str, asked: re.Match[str]) -> str:
    length = len(asked.string)
    fact = re.search(rf"{asked[1]} depot is (\d+)", asked.string)
    if not fact or (
        flaw == "lost-in-the-middle" and length > 3000 and 0.4 < fact.start() / length < 0.6
    ):
        return "I see no such code."
    return fact[1]


RESPONSES = {
    r"^Write a label for every box from (\d{3}) to (\d{3})": _labels,
    r"List every seal number in the log above\.$": _seals,
    r"reply NOT FOUND\.\n\n(How .*)": _cite,
    r"^Tell me about [\w ]+\. ((?:Use|Reply with|Put your) .*)": _format,
    r"What is the gate code of the (\w{1,40}) depot": _recall,
}
