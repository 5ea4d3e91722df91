"""Models that get the probes right but for one fault. A name says which, or is `sound`."""

from models_registry.wire.simulated import probes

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
    return probes.answer(model, turns) or ("A dull answer." if model == "old" else "A fine answer.")
