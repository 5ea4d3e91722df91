"""A contest that is started again goes on from its earlier order and votes.

With a fresh order each time, any challenger would win sooner or later.

It keeps the earlier `vote_each_repeat`, and expires when the earlier votes would have. Its
policy and gates are otherwise its own. A vote that is withdrawn goes from every start.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from common.errors import Conflict
from judging.evaluations.ordering import add_batch
from judging.judge import services as judge_services
from judging.models import Status, Verdict
from judging.verdicts.refresh import current_verdicts
from models_registry import jobs
from models_registry.models import Arm, Job
from replay_sets.models import ReplaySet
from replay_sets.services import same_prompts
from reviews.models import Contest, Evaluation, Order, Pair, Vote, Workload
from reviews.models.awaiting_vote import UNVOTED
from reviews.policy import Policy
from reviews.signals import score_changed


def earlier_verdicts(
    workload: Workload,
    challengers: list[Arm],
    judge: Arm | None,
    policy: Policy,
    is_screening: bool = False,
) -> dict[Arm, Verdict]:
    """For each challenger that has one, the verdict to go on from. The first gives the order."""
    met = current_verdicts(
        challenger__in=challengers,
        incumbent=workload.incumbent_id,
        evaluation__replay_set__prompt_count=workload.replay_set.prompt_count,
    )
    standing = met.filter(
        Q(decided_at=None) | Q(decided_at__gt=timezone.now() - timedelta(policy.valid_days)),
        stale_reason="",
        evaluation__is_screening=is_screening,
        evaluation__guidelines=workload.guidelines,
        evaluation__shown_metadata=workload.shown_metadata,
    )
    same_decider = Q(evaluation__policy__decided_by=policy.decided_by)
    chosen_among_several = Q(evaluation__challenger_count__gt=1)
    standing = standing.filter(same_decider | chosen_among_several)
    applications = Arm.objects.applications()
    for run in ("contest__run", "evaluation__incumbent_run"):  # with no version, it is other code
        standing = standing.exclude(
            **{f"{run}__arm__in": applications, f"{run}__model_version": ""}
        )
    if policy.decided_by == "judge":
        standing = standing.filter(
            same_decider,
            evaluation__judge=judge,
            evaluation__briefings__instructions=judge_services.instructions_of(workload),
        )
    fixed_answers = not all(
        arm.capabilities.can_be_called for arm in [workload.incumbent, *challengers]
    )
    if fixed_answers:  # they belong to one set, and not to its copies
        standing = standing.filter(evaluation__replay_set=workload.replay_set_id)
    earlier_sets = ReplaySet.objects.filter(pk__in=standing.values("evaluation__replay_set"))
    copies = [each for each in earlier_sets if same_prompts(each, workload.replay_set)]
    found: dict[Arm, Verdict] = {}
    alike = [_carried(each, policy) for each in standing.filter(evaluation__replay_set__in=copies)]
    for verdict in sorted(alike, key=_progress, reverse=True):
        first = next(iter(found.values()), verdict)
        if verdict.challenger in found:
            continue
        if _same_start(first, verdict) and not (
            fixed_answers and first.evaluation.added_sets.exists()
        ):
            found[verdict.challenger] = verdict
        elif verdict.has_evidence:
            raise Conflict(
                f"{verdict.challenger} was compared on these prompts in {verdict.evaluation}, and"
                " must go on in that order, which does not suit the other challengers. Start an"
                " evaluation for it alone."
            )
    return found


def _carried(verdict: Verdict, policy: Policy) -> Verdict:
    """What of it holds under this policy. The result is never saved.

    The best of several may only have been lucky, so it keeps its share of `alpha`. When people
    confirm what the judge chose, that share and the order hold, and the judge's scores do not.
    """
    if verdict.has_evidence and not verdict.contest.alpha_share:
        verdict.contest.alpha_share = 1 / verdict.evaluation.challenger_count
    if verdict.evaluation.frozen_policy.decided_by != policy.decided_by:
        verdict.preference, verdict.observations, verdict.scored_until = "open", 0, 0
    return verdict


def _progress(verdict: Verdict) -> tuple[int, ...]:
    return verdict.has_evidence, verdict.evaluation.prompt_count, verdict.scored_until, verdict.pk


def _same_start(first: Verdict, other: Verdict) -> bool:
    if first.evaluation_id == other.evaluation_id:
        return True
    ours, theirs = first.evaluation.order.prompts, other.evaluation.order.prompts
    return ours[: len(theirs)] == theirs


def keeps_answers(earlier: Verdict) -> bool:
    """Votes hold only for the answers that they were cast on, so a few errors are put up with.

    After a veto that a provider's bad day can cause, the answers may be made afresh.
    """
    failed = {gate.name for gate in earlier.gates_that(Status.FAIL)}
    return earlier.has_evidence and not failed & {"failures", "latency"}


def follow_order(order: Order, earlier: Verdict, *, keeps_judge_dropped: bool) -> None:
    """Fill a new order with the earlier one's draws. Blocks that were counted stay as they were."""
    old, old_policy = earlier.evaluation.order, earlier.evaluation.frozen_policy
    if not keeps_judge_dropped:
        old = old.as_cut_for(earlier.contest)
    starts = [start for start, _ in old.samples]
    counted = earlier.scored_until if earlier.has_evidence else 0
    for start, end in zip(starts, [*starts[1:], old.length], strict=True):
        draws = [
            (
                old.prompts[at],
                old.repeats[at] % old_policy.repeats % order.evaluation.frozen_policy.repeats,
            )
            for at in range(start, end, old_policy.votes_each)
        ]
        add_batch(order, draws, old.blocks[start : min(end, counted)])
    if counted and not old.deadlines:
        order.deadlines = []


def share_evidence(evaluation: Evaluation) -> None:
    """Give the same two answers the same vote and judgments, in every start of a contest."""
    firsts = [contest.continues_id or contest.pk for contest in evaluation.contests.all()]
    restarted = Contest.objects.filter(continues__in=firsts).values_list("continues", flat=True)
    running = Q(evaluation=evaluation) | Q(evaluation__job__status=Job.Status.RUNNING)
    others_of = {}
    for first in set(restarted):
        starts = Contest.objects.filter(Q(pk=first) | Q(continues=first))
        ids = list(starts.values_list("pk", flat=True))
        for contest in starts.filter(running).select_related("evaluation"):
            others_of[contest] = [pk for pk in ids if pk != contest.pk]
    # The judgments first: they wait for pairs, which nobody may do who holds some out of order.
    for contest, others in others_of.items():
        if contest.evaluation_id == evaluation.pk:
            judge_services.take_judgments(evaluation, contest, _twins(others))
    for contest, others in others_of.items():
        if _take_votes(contest, others):
            jobs.nudge(contest.evaluation.job_id)


def _twins(contest_ids: Iterable[int]) -> QuerySet[Pair]:
    """In these contests, the pairs with the same two answers as the outer query's pair."""
    return Pair.objects.filter(
        contest__in=contest_ids, challenger=OuterRef("challenger"), incumbent=OuterRef("incumbent")
    )


@transaction.atomic
def _take_votes(contest: Contest, others: list[int]) -> bool:
    cast = _twins(others).filter(votes__in=Vote.objects.first_votes().filter(original=None))
    unvoted = contest.pairs.filter(UNVOTED.q)
    found = unvoted.annotate(vote=Subquery(cast.values("votes")[:1])).exclude(vote=None)
    pair_of = dict(found.select_for_update(no_key=True, skip_locked=True).values_list("vote", "pk"))
    originals = Vote.objects.filter(pk__in=pair_of)
    Vote.objects.bulk_create(vote.copy_for(pair_of[vote.pk]) for vote in originals)
    copied = Vote.objects.first_votes().filter(pair=OuterRef("pk")).values("score")
    taken = Pair.objects.filter(pk__in=pair_of.values())
    if taken.update(human_score=Subquery(copied), skipped=False):
        score_changed.send(Pair, contest_id=contest.pk, revised=True)
    return bool(pair_of)
