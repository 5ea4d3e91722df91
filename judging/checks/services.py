"""Starting a check, and finding those that someone may see."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, prefetch_related_objects
from rest_framework.exceptions import PermissionDenied

from accounts import audit
from accounts.models import Token, User
from common import locks
from common.errors import Conflict
from common.locks import Lock
from common.phrases import listed
from judging.checks.check_arms import Fields
from judging.checks.contestants import Contestants
from judging.evaluations import services as evaluations
from judging.evaluations.proposal import Proposal
from judging.judge.services import judge_of
from judging.models import Check
from judging.verdicts.refresh import catch_up
from models_registry import spend
from models_registry.models import Arm, Job
from models_registry.naming import lock_names
from replay_sets.models import ReplaySet
from reviews.models import Workload
from reviews.policy import parse_policy
from reviews.workloads import save_workload
from unseat.shared.money import dollars
from unseat.shared.policy_presets import QUICK

USUAL_MAX_DROP = 0.15
BAR = 0.45
# These hold unless the workload's policy says otherwise.
USUAL_POLICY = {"sample": 200, "latency_vetoes": False}  # CI's timings say little of production
# These make it a check. A change that leaves the win rate at a half fails 5% of the time at most.
CHECK_POLICY = QUICK | {
    "decided_by": "judge",
    "target": 0.5,
    "vote_each_repeat": True,
    "cost_route": False,
}
POLICY_FOR_TOKENS = ["repeats", "sample", "spend_cap_usd"]
FILE_PREFIX = "check: "


def checks_seen_by(token: Token | None) -> QuerySet[Check]:
    """A check token sees only those that it started."""
    found = Check.objects.select_related("evaluation__job", "evaluation__workload")
    return found.filter(evaluation__job__check_token_id=token.pk) if token else found


def brought_up_to_date(shown: Iterable[Check]) -> list[Check]:
    """One page of the list, with its verdicts."""
    page = list(shown)
    catch_up(evaluation__in=[check.pk for check in page])
    sides = ("evaluation__verdicts__challenger", "evaluation__verdicts__incumbent")
    prefetch_related_objects(page, *sides)
    return page


@transaction.atomic
def start(
    *,
    actor: User,
    token: Token | None = None,
    workload: str = "",
    replay_set: ReplaySet | None = None,
    incumbent: Fields | None = None,
    challenger: Fields | None = None,
    judge: Fields | None = None,
    policy: Fields | None = None,
    max_drop: float = USUAL_MAX_DROP,
    commit: str = "",
    branch: str = "",
) -> Check | None:
    """Check a change on the named workload, or on a replay set. None if nothing has changed.

    Each contestant is what `specs.resolve` takes. Without a `spec`, the incumbent is a variation of
    the workload's default, and the challenger one of the incumbent.
    """
    if token and replay_set:
        raise PermissionDenied("This token can only check its workloads.")
    lock_names()
    locks.hold(Lock.ADMINISTERING)  # as promotions do, so that the default stays the default
    found = None if replay_set else _workload_named(workload, token)
    contestants = Contestants(actor, token, found)
    old = contestants.arm(incumbent or {}, found.incumbent if found else None, "incumbent")
    # A contestant with a `name` is described in full, as in unseat.yaml.
    keeps_prompt = (
        bool(found) and "spec" not in (incumbent or {}) and "name" not in (challenger or {})
    )
    new = contestants.arm(challenger or {}, old, "challenger", keeps_prompt)
    if new == old:
        if new.capabilities.is_application:
            problem = f"It is the default, {old}. Name the changed code's address or function."
            raise ValidationError({"challenger": problem})
        return None
    found = found or _workload_for_file(replay_set, old, actor)
    judging = contestants.arm(judge or {}, judge_of(found), "judge")
    rules = _policy(found, policy or {}, max_drop, token)
    code = {str(arm.pk): arm.provider.code for arm in (old, new) if arm.provider.code}
    proposal = Proposal(found, [new], judging, rules, code=code, incumbent=old, is_check=True)
    evaluation = evaluations.start(proposal, actor)
    if token:
        Job.objects.filter(pk=evaluation.job_id).update(check_token_id=token.pk)
    record = {"commit": commit, "branch": branch, "token_name": token.name if token else ""}
    check = Check.objects.create(evaluation=evaluation, max_drop=max_drop, **record)
    audit.record(actor, "check.started", check, **record)
    return check


def _workload_named(name: str, token: Token | None) -> Workload:
    within_reach = (
        Workload.objects.filter(pk__in=token.workloads or []) if token else Workload.objects
    )
    if found := within_reach.filter(name=name).first():
        return found
    if token:  # the same whether or not it exists
        names = listed([f"“{each}”" for each in within_reach.order_by("name")] or ["no workload"])
        raise PermissionDenied(f"This token can't check “{name}”. It is for {names}.")
    raise ValidationError({"workload": f"There is none named “{name}”."})


def _workload_for_file(replay_set: ReplaySet | None, incumbent: Arm, actor: User) -> Workload:
    """Every evaluation needs one. Those that only checks use are in no list."""
    assert replay_set is not None
    same = Workload.objects.filter(for_checks=True, replay_set=replay_set, incumbent=incumbent)
    if found := same.order_by("pk").first():
        return found
    stem = FILE_PREFIX + replay_set.name[:80]
    taken = set(Workload.objects.filter(name__startswith=stem).values_list("name", flat=True))
    names = [stem, *(f"{stem} ({number + 2})" for number in range(len(taken)))]
    name = next(name for name in names if name not in taken)
    return save_workload(
        Workload(for_checks=True), actor, name=name, incumbent=incumbent, replay_set=replay_set
    )


def _policy(workload: Workload, given: Fields, max_drop: float, token: Token | None) -> Fields:
    if token and (refused := sorted(given.keys() - set(POLICY_FOR_TOKENS))):
        raise PermissionDenied(
            f"This token can't set {listed(refused)}: only {listed(POLICY_FOR_TOKENS)}."
        )
    bar = {"bar": max(BAR, 0.5 - max_drop)}
    rules = USUAL_POLICY | workload.policy | CHECK_POLICY | bar | given
    if token:
        assert token.spend_cap_usd is not None
        cap, used = token.spend_cap_usd, spend.spent_by_token(token.pk)
        if used and used >= cap:
            raise Conflict(
                f"This token has spent {dollars(used)} of its {dollars(cap)} cap."
                " An admin can raise that on the page of CI checks."
            )
        # The engine holds the token's cap on jobs that have one of their own.
        caps = [cap, parse_policy(rules).spend_cap_usd, workload.policy.get("spend_cap_usd")]
        rules["spend_cap_usd"] = min(each for each in caps if each is not None)
    return rules
