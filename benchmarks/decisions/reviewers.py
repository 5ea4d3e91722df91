"""Simulated reviewers, who vote over REST on the texts that they are shown."""

import json
from dataclasses import dataclass
from typing import Any

import httpx

from benchmarks.decisions.models import Models, number_in
from tests.support.installation import Installation, browser_for

CHOICES = {1: "left", 0: "tie", -1: "right"}
INCUMBENT = "Base"


@dataclass(frozen=True)
class Vote:
    """The contest's own record of a vote, to hold Unseat's figures against."""

    lease: str
    reviewer: int
    answers: frozenset[str]
    challenger: str | None
    """None in an attention check."""
    result: int
    """1, 0 or -1 as the challenger won, tied or lost."""


class Reviewer:
    def __init__(
        self, installation: Installation, account: dict[str, Any], models: Models, votes: list[Vote]
    ) -> None:
        self.id, self.models, self.votes = account["id"], models, votes
        with browser_for(account["login_url"]) as browser:
            made = browser.post("/api/v1/tokens/", json={"name": "simulated"})
        self.api = installation.client(made.raise_for_status().json()["token"])
        self.pair: dict[str, Any] = {}

    def take_pair(self, evaluation: int) -> bool:
        """Whether there was one. It is then `pair`."""
        response = self.api.post("reviews/next/", json={"evaluation": evaluation})
        self.pair = response.json() if response.raise_for_status().content else {}
        return bool(self.pair)

    def vote(self, *, contrary: bool = False) -> None:
        """For the better answer, or if contrary for the worse."""
        number = number_in(json.dumps(self.pair["messages"]))
        texts = self.pair["left"], self.pair["right"]
        lead_of_left = self.models.lead(number, *texts) * (-1 if contrary else 1)
        self._send("vote", choice=CHOICES[lead_of_left]).raise_for_status()
        left, right = (self.models.author(number, text) for text in texts)
        challenger, result = (right, -lead_of_left) if left == INCUMBENT else (left, lead_of_left)
        challenger = challenger if left and right else None
        self.votes.append(Vote(self.pair["lease"], self.id, frozenset(texts), challenger, result))

    def skip(self) -> None:
        self._send("skip").raise_for_status()

    def undo(self) -> None:
        """Take back the vote or skip on `pair`."""
        self._send("undo").raise_for_status()
        self.votes[:] = [vote for vote in self.votes if vote.lease != self.pair["lease"]]

    def _send(self, action: str, **body: str) -> httpx.Response:
        return self.api.post(f"reviews/{self.pair['lease']}/{action}/", json=body)
