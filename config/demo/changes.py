"""What changes after a verdict: the traffic, a model under its name, and the models on offer."""

from dataclasses import replace
from importlib.resources import files
from random import Random

from config.demo.contests import promote_by_the_judge
from config.demo.stage import Stage, finish, items, work
from judging.models import Recheck, Sighting, TrafficSample
from judging.rechecks.checking import recheck_now
from judging.traffic import drift, intake
from judging.watch import looking
from judging.watch import services as watches
from models_registry.models import Arm, Provider
from models_registry.wire.simulated import market
from replay_sets.reading.live import LoggedCall

CALLS = 600
SHARE_IN_GERMAN = 0.3
MONTHLY_BUDGET_USD = 20


def shift_the_traffic(stage: Stage) -> None:
    """The shop has begun to deliver to Germany, and the set has no prompt in German."""
    support = stage.workload("support")
    if not TrafficSample.objects.filter(workload=support).exists():
        chance, usual = Random(0), items("support")
        german = files(__package__).joinpath("german.txt").read_text("utf-8").splitlines()[1:]
        calls = []
        for item in chance.choices(usual, k=CALLS):
            if chance.random() < SHARE_IN_GERMAN:
                turn = {"role": "user", "content": chance.choice(german)}
                item = replace(item, messages=[item.messages[0], turn])
            call = replace(item, key="", category="")
            calls.append(LoggedCall(call, model=support.incumbent.model, name="simulated reply"))
        intake.add(support.pk, calls)
    drift.keep_up(support)


def let_a_week_pass(stage: Stage) -> None:
    """A recheck and the watch each look before and after the provider's changes."""
    shifting, support = stage.arm("shifting"), stage.workload("support")
    if stage.provider.base_url == market.EARLIER:
        promote_by_the_judge(stage, stage.workload("emails"), "shifting")
        _recheck(stage, shifting)
        settings = {"enabled": True, "monthly_budget_usd": MONTHLY_BUDGET_USD}
        watches.save(support, stage.admin, [stage.provider], **settings)
        looking.look.function(support.pk)
        Provider.objects.filter(pk=stage.provider.pk).update(base_url=market.LATER)
    if not shifting.rechecks.filter(result=Recheck.Result.CHANGED).exists():
        _recheck(stage, shifting)
    looking.look.function(support.pk)
    for sighting in Sighting.objects.filter(watch=support.pk, state=Sighting.State.SCREENING):
        if sighting.verdict:
            finish(sighting.verdict.evaluation)
    looking.look.function(support.pk)


def _recheck(stage: Stage, arm: Arm) -> None:
    job_id = recheck_now(arm, stage.admin).job_id
    work(job_id, until=lambda: not arm.rechecks.filter(result="").exists())
