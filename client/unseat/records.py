"""What REST answers, as types. `/api/v1/docs/` describes these fields, and further ones."""

from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Privacy = Literal["keep", "scrub", "rebuild"]
Decision = Literal["promote", "keep", "inconclusive", "stale", "pending"]
Status = Literal["running", "paused", "finished", "cancelled"]


class Arm(TypedDict):
    id: int
    name: str
    provider: int
    model: str
    system_prompt: str
    price: Json | None


class ReplaySet(TypedDict):
    id: int
    name: str
    version: int
    status: Literal["building", "ready", "failed"]
    error: str
    prompt_count: int
    sha256: str
    progress: Json | None
    report: Json
    mix: list[Json]


class Workload(TypedDict):
    id: int
    name: str
    incumbent: int
    replay_set: int
    policy: Json
    guidelines: str
    shown_metadata: list[str]


class Proposal(TypedDict):
    """An evaluation to plan or start. The policy holds what differs from the workload's."""

    workload: int
    challengers: list[int]
    judge: int | None
    policy: Json
    code: NotRequired[dict[str, str]]
    budget: NotRequired[float]
    """In USD: the spend cap, to which the plan is fitted."""
    votes: NotRequired[int]
    """The vote cap."""


class AnswerCount(TypedDict):
    total: int
    done: int


class Choice(TypedDict):
    best: int | None
    cheapest_good_enough: int | None
    level_with_best: int | None
    finalists: list[int]
    summary: list[str]


class Evaluation(TypedDict):
    id: int
    status: Status
    reason: str
    workload: int
    replay_set: int
    incumbent: int
    challengers: list[int]
    verdicts: list[int]
    policy: Json
    prompt_count: int
    answers: AnswerCount
    choice: Choice
    waiting_on: list[str]
    warnings: list[str]
    spent_usd: float | None
    url: str
    review_url: str


class Gate(TypedDict):
    name: str
    status: Literal["pass", "fail", "pending", "skipped"]
    detail: str
    warning: str


class Interval(TypedDict):
    estimate: float
    lower: float
    upper: float


class Verdict(TypedDict):
    id: int
    evaluation: int
    evaluation_status: Status
    challenger: int
    challenger_name: str
    incumbent: int
    incumbent_name: str
    decision: Decision
    preference: str
    summary: str
    win_rate: Interval
    observations: int
    human_votes: int
    gates: list[Gate]
    cost_per_accepted: dict[str, float | None]
    url: str
