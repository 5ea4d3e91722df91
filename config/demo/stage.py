"""What each part of the demo is made with: its models, its prompts, and waiting for work."""

import time
from collections.abc import Callable
from random import Random
from typing import Any

from django.db import transaction

from accounts.models import User
from config.demo.removing import WORKLOAD_MARK
from judging.evaluations.proposal import Proposal
from judging.evaluations.services import start
from judging.models import Verdict
from models_registry import jobs, providers, specs
from models_registry.engine import driver
from models_registry.models import Arm, Provider
from models_registry.naming import free_name
from models_registry.tasks import advance_job
from models_registry.wire.simulated import market
from models_registry.wire.simulated.material import Question, questions
from replay_sets.items import Item
from replay_sets.models import ReplaySet
from replay_sets.services import create_set
from reviews.models import Evaluation, Pair, Workload
from reviews.workloads import save_workload
from unseat.shared import policy_presets

GUIDELINES = "Prefer the answer that is **correct**, then the one that does all that was asked."
STEP_SECONDS = 120  # the longest that one step of seeding may take

# By subject: the workload, its set, and how many answers it gives a month.
WORK = {
    "support": ("Support replies", "Customers' messages", 400_000),
    "staff": ("Staff assistant", "Questions from staff", 150_000),
    "tickets": ("Ticket triage", "Tickets to sort", 250_000),
    "emails": ("Email drafts", "Requests for drafts", 20_000),
    "help": ("Help centre search", "Help centre questions", 90_000),
}
TEAMS = {"coding": "engineering", "numbers": "finance", "spreadsheets": "finance"}  # by category


class Stage:
    def __init__(self, admin: User) -> None:
        self.admin = admin
        found = Provider.objects.filter(base_url__in=[market.EARLIER, market.LATER]).first()
        self.provider = found or self._new_provider()

    @transaction.atomic
    def _new_provider(self) -> Provider:
        provider = providers.create_provider(
            actor=self.admin,
            name=free_name(Provider, "demo"),
            kind=Provider.Kind.SIMULATED,
            base_url=market.EARLIER,
            max_concurrency=256,
        )
        providers.refresh_models(provider)
        return provider

    def arm(self, model: str) -> Arm:
        name = market.PREFIX + model
        found = self.provider.arms.filter(model=name).order_by("pk").first()
        return found or specs.resolve(f"{self.provider}/{name}", actor=self.admin, name=name)[0]

    def prompts(self, subject: str) -> ReplaySet:
        name = WORK[subject][1] + ReplaySet.DEMO_MARK
        found = ReplaySet.objects.filter(name=name).order_by("pk").first()
        return found or create_set(name, items(subject), actor=self.admin)

    def workload(self, subject: str, default: Arm | None = None) -> Workload:
        name, _, volume = WORK[subject]
        return Workload.objects.filter(name=name + WORKLOAD_MARK).first() or save_workload(
            Workload(),
            self.admin,
            name=name + WORKLOAD_MARK,
            incumbent=default or self.arm("steady"),
            replay_set=self.prompts(subject),
            guidelines=GUIDELINES,
            monthly_volume=volume,
            policy=policy_presets.QUICK,
        )

    def evaluate(self, workload: Workload, *challengers: str | Arm, **policy: Any) -> Evaluation:
        arms = [self.arm(each) if isinstance(each, str) else each for each in challengers]
        found = workload.evaluations.filter(contests__run__arm=arms[0], is_check=False).first()
        proposal = Proposal(workload, arms, self.arm("judge"), policy)
        return found or start(proposal, self.admin, seed=arms[0].model)


def items(subject: str) -> list[Item]:
    """Mixed, as a log would have them."""
    chance = Random(subject)
    mixed = chance.sample(questions(subject), len(questions(subject)))
    return [
        Item(
            key=f"{subject}-{number}",
            messages=messages_of(each),
            category=each.category,
            metadata=_metadata(subject, each, chance),
        )
        for number, each in enumerate(mixed, 1)
    ]


def messages_of(question: Question) -> list[dict[str, str]]:
    turns = enumerate([*question.earlier_turns, question.prompt])
    messages = [
        {"role": ("user", "assistant")[place % 2], "content": text} for place, text in turns
    ]
    return [{"role": "system", "content": question.system}] * bool(question.system) + messages


def _metadata(subject: str, question: Question, chance: Random) -> dict[str, Any]:
    if subject in ("staff", "emails"):
        return {"team": TEAMS.get(question.category) or chance.choice(["operations", "marketing"])}
    channel = "chat" if question.earlier_turns else chance.choice(["chat", "email"])
    return {"channel": channel, "customer": chance.choice(["guest", "guest", "member"])}


def work(job_id: int, until: Callable[[], object]) -> None:
    """Do a worker's duties, beside any workers that are running."""
    deadline = time.monotonic() + STEP_SECONDS
    while time.monotonic() < deadline:
        driver.drive("demo", linger=0)
        advance_job(job_id)
        if until():
            return
        time.sleep(0.02)
    raise TimeoutError(f"The demo's job {job_id} did not get on within {STEP_SECONDS} seconds.")


def finish(evaluation: Evaluation) -> None:
    """One that the judge decides."""
    work(evaluation.job_id, until=lambda: is_idle(evaluation) and is_decided(evaluation))


def is_idle(evaluation: Evaluation) -> bool:
    unpaired = Pair.objects.filter(contest__evaluation=evaluation, state=Pair.State.WAITING)
    return not (jobs.open_calls(evaluation.job).exists() or unpaired.exists())


def is_decided(evaluation: Evaluation) -> bool:
    return not evaluation.verdicts.filter(decision=Verdict.Decision.PENDING).exists()
