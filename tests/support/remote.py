"""Setting up and following contests on a real installation, over REST alone."""

import json
import time
from itertools import count

from config.installation.processes import wait_until

QUIET = {"probes": False, "latency_days": 0}
# A bar and a target too close together for a few thousand votes to decide.
ENDLESS = {"bar": 0.499, "target": 0.501}

_serial = count()


def eventually(condition, seconds=120, every=0.1):
    """Asks seldom, since each question is a request."""
    return wait_until(lambda: condition() or time.sleep(every), seconds)


def create(api, path, **body):
    response = api.post(path, json=body)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def questions(count):
    return "\n".join(
        json.dumps({"id": number, "prompt": f"Question {number}"}) for number in range(count)
    )


def propose(
    api,
    server_url,
    prompts,
    models=("old", "new"),
    *,
    judge=None,
    concurrency=32,
    kind="openai",
    **policy,
):
    """The body of `POST evaluations/`, for a JSON Lines text or that many questions."""
    name = f"contest-{next(_serial)}"
    provider = create(
        api, "providers/", name=name, kind=kind, base_url=server_url, max_concurrency=concurrency
    )

    def arm(model):
        return create(api, "arms/", name=f"{model}-{next(_serial)}", provider=provider, model=model)

    file = ("prompts.jsonl", questions(prompts) if isinstance(prompts, int) else prompts)
    uploaded = api.post(
        "replay-sets/", data={"name": name, "privacy": "keep"}, files={"file": file}
    )
    replay_set = uploaded.raise_for_status().json()["id"]
    assert eventually(lambda: api.get(f"replay-sets/{replay_set}/").json()["status"] == "ready")
    incumbent, *challengers = map(arm, models)
    workload = create(
        api,
        "workloads/",
        name=name,
        incumbent=incumbent,
        replay_set=replay_set,
        policy=QUIET | policy,
    )
    return {"workload": workload, "challengers": challengers, "judge": judge and arm(judge)}


def evaluate(api, *arguments, **options):
    return create(api, "evaluations/", **propose(api, *arguments, **options))


def wait_for_answers(api, evaluation, seconds=120, every=0.25, *, but=0):
    def answered():
        answers = api.get(f"evaluations/{evaluation}/").json()["answers"]
        return 0 < answers["done"] == answers["total"] - but

    assert eventually(answered, seconds, every), api.get(f"evaluations/{evaluation}/").text


def rows(api, path):
    return [json.loads(line) for line in api.get(path).raise_for_status().content.splitlines()]
