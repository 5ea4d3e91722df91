"""A workload with a judge, priced arms, and a check token for it."""

import pytest
from rest_framework.test import APIClient

from judging.checks import tokens
from models_registry.prices import add_price
from tests.support.worker import settle


class Ci:
    def __init__(self, arena):
        self.arena, self.admin = arena, arena.admin
        for model in ("old", "new", "weak", "judge"):
            add_price(arena.arm(model), actor=None, input=1, output=1)
        self.workload = arena.workload(prompts=12)
        self.workload.judge = arena.arm("judge")
        self.workload.save()

    def token(self, **limits):
        """A REST client with a new check token."""
        limits = {"workloads": [self.workload], "spend_cap_usd": 10} | limits
        secret = tokens.issue(actor=self.admin, name="ci", **limits)
        return APIClient(headers={"Authorization": f"Bearer {secret}"})

    def model(self, name):
        return {"spec": f"{self.arena.provider.name}/{name}"}

    def ask(self, client, challenger="new", **body):
        challenger = self.model(challenger) if isinstance(challenger, str) else challenger
        body = {"workload": self.workload.name, "challenger": challenger} | body
        return client.post("/api/v1/checks/", body)

    def run(self, client, challenger="new", **body):
        """The check once its calls have been made."""
        started = self.ask(client, challenger, **body)
        assert started.status_code == 201, started.json()
        settle()
        return client.get(f"/api/v1/checks/{started.json()['id']}/").json()


@pytest.fixture
def ci(arena):
    return Ci(arena)
