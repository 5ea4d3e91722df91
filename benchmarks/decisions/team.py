"""A team that runs one contest, through REST and the `unseat` command alone.

Its default model is Base and its challenger Nova. Several teams can share an installation.
"""

import json
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from subprocess import CompletedProcess
from typing import Any

from benchmarks.decisions.models import FAIR, JUDGE, Answer, Behaviour, Judge, Models, number_in
from benchmarks.decisions.prompts import Row
from benchmarks.decisions.reviewers import INCUMBENT, Reviewer, Vote
from tests.support import remote
from tests.support.installation import Installation
from tests.support.provider import ModelServer

# A busy machine must not plant a truth of its own, so only contests about speed have its limits.
ANY_SPEED = {"ttft_tolerance_ms": 60_000, "total_time_tolerance_ms": 60_000}
PATIENCE = 150  # seconds for any one wait


class Wrong(Exception):
    """Unseat did not do what the planted truth calls for."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


class Team(ExitStack):
    def __init__(self, installation: Installation) -> None:
        super().__init__()
        self.installation, self.api = installation, self.enter_context(installation.client())
        self.models, self.server = Models(), self.enter_context(ModelServer())
        self.server.answer = self.models
        self.suffix = f"-{secrets.token_hex(3)}"  # of its names, which must be unique
        self.provider = self.create(
            "providers/", name=f"lab{self.suffix}", base_url=self.server.url, max_concurrency=32
        )
        self.arms: dict[str, int] = {}
        self.votes: list[Vote] = []
        self.reviewers: list[Reviewer] = []
        self.replay_set = self.workload = self.evaluation = 0
        self.outcome = ""  # the latest decision or exit code that was checked

    def get(self, path: str, **query: Any) -> Any:
        return self.api.get(path, params=query).raise_for_status().json()

    def post(self, path: str, **body: Any) -> Any:
        response = self.api.post(path, json=body).raise_for_status()
        return response.json() if response.content else None

    def create(self, path: str, **body: Any) -> int:
        return self.post(path, **body)["id"]

    def upload(self, path: str, rows: list[Row], **fields: Any) -> int:
        response = self.api.post(path, data=fields, files={"file": ("rows.jsonl", _lines(rows))})
        return response.raise_for_status().json()["id"]

    def add_set(self, prompts: list[Row]) -> int:
        return self.upload("replay-sets/", prompts, name=f"Prompts{self.suffix}", privacy="keep")

    def add_arm(self, name: str, behaviour: Behaviour = FAIR) -> None:
        self.models.behaviours[name] = behaviour
        self.arms[name] = self.create(
            "arms/", name=name + self.suffix, provider=self.provider, model=name
        )

    def upload_arm(self, name: str, answer: Callable[[int], Answer], **fields: Any) -> None:
        """One answer to each prompt of the team's set, given the prompt's number."""
        rows = []
        for prompt in remote.rows(self.api, f"replay-sets/{self.replay_set}/export/"):
            number = number_in(json.dumps(prompt["messages"]))
            text = self.models.write(name, number, answer(number))
            rows.append({"id": prompt["id"], "text": text, **fields})
        self.arms[name] = self.upload(
            "uploaded-arms/", rows, name=name + self.suffix, replay_set=self.replay_set
        )

    def set_prices(self, **dollars: float) -> None:
        for name, price in dollars.items():
            self.post(f"arms/{self.arms[name]}/prices/", input=price, output=price)

    def add_workload(self) -> None:
        self.workload = self.create(
            "workloads/",
            name=f"Support-{secrets.token_hex(3)}",
            incumbent=self.arms[INCUMBENT],
            replay_set=self.replay_set,
        )

    def set_up(
        self, prompts: list[Row], nova: Behaviour, base: Behaviour = FAIR, **acceptance: Any
    ) -> None:
        self.replay_set = self.add_set(prompts)
        self.add_arm(INCUMBENT, base)
        self.add_arm("Nova", nova)
        self.add_workload()
        if acceptance:
            path = f"workloads/{self.workload}/acceptance/"
            self.api.put(path, json=acceptance).raise_for_status()

    def start(self, judge: Judge | None = None, *, timed: bool = False, **policy: Any) -> None:
        """Set every other arm against Base, as a quick look unless the policy says otherwise."""
        if judge and JUDGE not in self.arms:
            self.add_arm(JUDGE)
            self.models.judge = judge
        self.evaluation = self.create(
            "evaluations/",
            workload=self.workload,
            challengers=[arm for name, arm in self.arms.items() if name not in (INCUMBENT, JUDGE)],
            judge=self.arms[JUDGE] if judge else None,
            policy=remote.QUIET | ({} if timed else ANY_SPEED) | policy,
        )

    def run(self, judge: Judge | None = None, **options: Any) -> None:
        self.start(judge, **options)
        self.review()

    def check(
        self, prompts: list[Row], nova: Behaviour, base: Behaviour = FAIR
    ) -> CompletedProcess[str]:
        """Run `unseat check`, with a fair judge."""
        file = self.installation.directory / f"prompts{self.suffix}.jsonl"
        file.write_text(_lines(prompts))
        self.add_arm(INCUMBENT, base)
        self.add_arm("Nova", nova)
        self.add_arm(JUDGE)
        roles = {"incumbent": INCUMBENT, "challenger": "Nova", "judge": JUDGE}
        options = [f"--{role}={name}{self.suffix}" for role, name in roles.items()]
        remotely = {"UNSEAT_URL": self.installation.url, "UNSEAT_TOKEN": self.installation.token}
        return self.installation.run("check", file, *options, timeout=PATIENCE, **remotely)

    def add_reviewer(self) -> Reviewer:
        name = f"simulated-{len(self.reviewers)}{self.suffix}"
        account = self.post("users/", name=name, role="reviewer")
        self.reviewers.append(Reviewer(self.installation, account, self.models, self.votes))
        self.callback(self.reviewers[-1].api.close)
        return self.reviewers[-1]

    @cached_property
    def reviewer(self) -> Reviewer:
        """The one who votes, unless a contest names another."""
        return self.add_reviewer()

    def review(self, until: Callable[[], object] | None = None, *, contrary: bool = False) -> None:
        """Vote on every pair that is offered, until the condition holds or all is decided."""

        is_over = until or self.has_ended

        def vote_on_all() -> bool:
            before = len(self.votes)
            while self.reviewer.take_pair(self.evaluation):
                self.reviewer.vote(contrary=contrary)
            return len(self.votes) > before

        vote_on_all()
        while not is_over():
            self.wait_for(lambda: vote_on_all() or is_over(), "a pair, or the end of the review")

    def hand_pair_to(self, reviewer: Reviewer) -> None:
        self.wait_for(lambda: reviewer.take_pair(self.evaluation), "a pair to review")

    def wait_for_answers(self) -> None:
        def answered() -> bool:
            answers = self.get(f"evaluations/{self.evaluation}/")["answers"]
            return answers["done"] == answers["total"]

        self.wait_for(answered, "the answers")

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline, pause = time.monotonic() + PATIENCE, 0.2
        while not condition():
            if time.monotonic() > deadline:
                verdicts = self.get("verdicts/", evaluation=self.evaluation)["results"]
                raise Wrong(f"Gave up waiting for {what}: {[each['summary'] for each in verdicts]}")
            time.sleep(pause := min(1.5 * pause, 1))

    @property
    def status(self) -> str:
        return self.get(f"evaluations/{self.evaluation}/")["status"]

    def has_ended(self) -> bool:
        """Whether it is paused, or finished with every verdict decided."""
        verdicts = self.get("verdicts/", evaluation=self.evaluation)["results"]
        status = verdicts[0]["evaluation_status"]
        decided = all(verdict["decision"] != "pending" for verdict in verdicts)
        return status == "paused" or (status == "finished" and decided)

    def verdict(self, challenger: str = "Nova") -> dict[str, Any]:
        """As REST gives it, with the arms' names in their short form."""
        response = self.api.get("verdicts/", params={"evaluation": self.evaluation})
        verdicts = json.loads(response.raise_for_status().text.replace(self.suffix, ""))["results"]
        return next(each for each in verdicts if each["challenger_name"] == challenger)

    def act(self, action: str, **body: Any) -> Any:
        """Promote, waive or rerun Nova's verdict."""
        return self.post(f"verdicts/{self.verdict()['id']}/{action}/", **body)

    def add_prompts(self, prompts: list[Row]) -> None:
        self.post(f"evaluations/{self.evaluation}/add-prompts/", replay_set=self.add_set(prompts))


def _lines(rows: list[Row]) -> str:
    return "".join(f"{json.dumps(row)}\n" for row in rows)
