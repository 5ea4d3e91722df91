"""A small evaluation on a real installation, through REST."""

import time

from config.launcher.processes import wait_until


def eventually(condition):
    """Asks seldom, since each question is a request."""
    return wait_until(lambda: condition() or time.sleep(0.2), 60)


def start_evaluation(api, model_server, name, *, prompts=4, api_key=""):
    """Returns its id and its provider's."""

    def make(path, **options):
        response = api.post(path, **options)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    provider = make(
        "providers/", json={"name": name, "base_url": model_server.url, "api_key": api_key}
    )
    old, new = (
        make("arms/", json={"name": f"{name}-{model}", "provider": provider, "model": model})
        for model in ("old", "new")
    )
    rows = "\n".join(["prompt", *(f"Question {number} of {name}" for number in range(prompts))])
    replay_set = make(
        "replay-sets/", data={"name": name, "privacy": "keep"}, files={"file": ("set.csv", rows)}
    )
    assert eventually(lambda: api.get(f"replay-sets/{replay_set}/").json()["status"] == "ready")
    policy = {"probes": False, "latency_days": 0, "repeats": 1, "stop_early": False}
    workload = make(
        "workloads/",
        json={"name": name, "incumbent": old, "replay_set": replay_set, "policy": policy},
    )
    return make("evaluations/", json={"workload": workload, "challengers": [new]}), provider


def wait_for_answers(api, evaluation, count):
    def done():
        return api.get(f"evaluations/{evaluation}/").json()["answers"]["done"]

    assert eventually(lambda: done() >= count), done()
