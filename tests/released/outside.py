"""The simulated models, reviewer and webhook receiver that the released backups were made with.

A backup must not hold a port that some other program may have by now. So it names hosts that
can't exist, and an installation reaches them through a loopback server as its proxy.
"""

import json
import re
from hashlib import sha256

from tests.support import remote
from tests.support.provider import Script

MODELS_URL = "http://models.invalid/v1"
WEBHOOK_URL = "http://hooks.invalid/unseat"

# What each model's answer to a prompt's number is like. "plain" is identical to the incumbent's.
QUALITY = {
    "old": lambda number: "plain",
    "new": lambda number: "better",
    "uneven": lambda number: "better" if number % 8 else "worse",
    "often-same": lambda number: "plain" if number % 2 else "better",
    "mostly-same": lambda number: "plain" if number % 12 else "better",
    "patchy": lambda number: "better" if number % 2 else None,
}
STORED = [
    "arm", "prompt", "repeat", "text", "tool_calls", "outcome", "detail", "ttft_ms", "total_ms",
    "input_tokens", "cached_tokens", "output_tokens", "tokens_estimated", "budget", "model_version",
]  # fmt: skip


def through(server):
    """The environment for an installation whose every outside request goes to this server."""
    proxy = server.url.removesuffix("/v1")
    return {"http_proxy": proxy, "HTTP_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}


def answer(request):
    if request.path == WEBHOOK_URL:
        return Script(raw=[b"ok"])
    if "Question" not in request.prompt:  # the daily check of a model's version
        return "ok"
    if request.model == "judge":
        a, b = re.findall(r"A \w+ reply", request.prompt)
        return json.dumps({"reason": "Simulated.", "winner": "A" if rank(a) > rank(b) else "B"})
    quality = QUALITY[request.model](int(request.prompt.split()[-1]))
    return f"A {quality} reply to {request.prompt}" if quality else ""


def rank(reply):
    return ["worse", "plain", "better"].index(reply.split()[1])


def review_one(api, evaluation, *, skip=False):
    """Vote for the better answer of the next pair, or skip it. False if there is none."""
    response = api.post("reviews/next/", json={"evaluation": evaluation}).raise_for_status()
    if response.status_code == 204:
        return False
    pair = response.json()
    better = max(["left", "right"], key=lambda side: rank(pair[side]))
    action, body = ("skip", {}) if skip else ("vote", {"choice": better})
    api.post(f"reviews/{pair['lease']}/{action}/", json=body).raise_for_status()
    return True


def review_to_the_end(api, evaluation, *, skip=False):
    def has_finished():
        while review_one(api, evaluation, skip=skip):
            pass
        return api.get(f"evaluations/{evaluation}/").json()["status"] == "finished"

    assert remote.eventually(has_finished, 60), verdict_of(api, evaluation)


def verdict_of(api, evaluation):
    return api.get("verdicts/", params={"evaluation": evaluation}).json()["results"][0]


def answers_of(api, evaluation):
    rows = remote.rows(api, f"evaluations/{evaluation}/answers/")
    rows.sort(key=lambda row: (row["arm"], row["prompt"], row["repeat"]))
    return [[row[field] for field in STORED] for row in rows]


def fingerprint_of_answers(api, evaluation):
    return sha256(json.dumps(answers_of(api, evaluation)).encode()).hexdigest()[:16]
