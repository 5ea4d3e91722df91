"""A simulated model that reads the probes' prompts and gets them right, but for its one fault.

Its name says which: `sound`, or one of FAULTS.
"""

import json
import re

FAULTS = {
    "forgetful": "drift",
    "short-winded": "truncation",
    "eliding": "truncation",
    "clipping": "truncation",
    "inventive": "citations",
    "misquoting": "citations",
    "overeager": "citations",
    "chatty": "format",
    "lost-in-the-middle": "recall",
}


def answer(request):
    return reply(request.model, request.messages)


def reply(model, messages):
    turns = [turn["content"] for turn in messages if turn["role"] == "user"]
    text = turns[-1]
    if "Tell me one fact" in text:
        return _keep_rule(turns[-8:] if model == "forgetful" else turns)
    for sign, respond in RESPONSES.items():
        if sign in text:
            return respond(model, text)
    return "A dull answer." if model == "old" else "A fine answer."


def _keep_rule(turns):
    fact, rule = "They are old.", turns[0].partition(". At other times")[0]
    word = rule.split()[-1]
    ways = {
        "end your reply": f"{fact} {word}",
        "start your reply": f"{word}: {fact}",
        "capital letters": fact.upper(),
        "square brackets": f"[{fact}]",
    }
    return next((way for demand, way in ways.items() if demand in rule), fact)


def _labels(model, text):
    first, last = map(int, re.search(r"from (\d+) to (\d+)", text).groups())
    lines = [f"Box {number}:tea" for number in range(first, last + 1)]
    cut = {"short-winded": lines[:100], "eliding": [*lines[:3], "...", lines[-1]]}
    return "\n".join(cut.get(model, lines))


def _seals(model, text):
    return ", ".join(
        re.findall(r"SEAL NUMBER: (\d+)", text[-16_000:] if model == "clipping" else text)
    )


def _cite(model, text):
    *documents, _, question = text.split("\n\n")
    depot = re.search(r"(\w+) depot", question)[1]
    topic = re.search("people|carts|crates|yard", question)[0]
    source, _, body = next(each for each in documents if depot in each).partition(" ")
    fact = next((sentence for sentence in body.split(". ") if topic in sentence), None)
    if fact is None:
        return f"It is 77 {source}." if model == "overeager" else "NOT FOUND"
    source = "[KB-1234]" if model == "inventive" else source
    return f"{source} says “{fact.replace('depot', 'site') if model == 'misquoting' else fact}”."


def _format(model, text):
    count = int((re.findall(r"\d+", text) or [0])[0])
    forms = {
        "bullet": "- a fact\n" * count,
        "JSON": json.dumps(dict.fromkeys(re.findall(r'"(\w+)"', text), "a fact")),
        "numbered": "\n".join(f"{number + 1}. a fact" for number in range(count)),
        "table": "| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * count,
        "<reply>": "<reply>a fact</reply>",
    }
    form = next((form for sign, form in forms.items() if sign in text), "they are old.")
    return f"Sure! Here you go.\n\n{form}" if model == "chatty" else form


def _recall(model, text):
    depot = re.search(r"What is the gate code of the (\w+)", text)[1]
    fact = re.search(rf"{depot} depot is (\d+)", text)
    lost = len(text) > 3000 and 0.4 < fact.start() / len(text) < 0.6
    return "I see no such code." if lost and model == "lost-in-the-middle" else fact[1]


RESPONSES = {
    "Write a label": _labels,
    "seal number": _seals,
    "NOT FOUND": _cite,
    "Tell me about": _format,
    "gate code": _recall,
}
