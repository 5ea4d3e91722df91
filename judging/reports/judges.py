"""How well a judge has done, over every evaluation that it took part in."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from pydantic import BaseModel

from judging.judge.families import same_family_warning
from judging.judge.health import count_replies
from judging.judge.services import PURPOSE, score_of
from judging.models import Judgment, Verdict
from judging.stats import planning
from judging.stats.numbers import Interval
from judging.stats.paired import proportion
from judging.verdicts import evidence
from models_registry.models import Arm
from models_registry.spend import spent
from reviews.models import Evaluation, Kind, Pair, Vote

LATEST_PAIRS = 5_000


class JudgeReport(BaseModel):
    """Shares are null until there is something to count. They cover the latest 5,000 pairs."""

    judge: int
    name: str
    evaluations: int
    replies: int
    unreadable: int
    failed: int
    agreement: Interval | None
    """Replies that match the first human vote on the pair. One with no verdict does not."""
    agreement_challenger_first: Interval | None
    agreement_incumbent_first: Interval | None
    people_agreement: Interval | None
    """Second reviews that match the first vote, on the same evaluations."""
    orders_agree: Interval | None
    """Of the pairs that it saw in both orders."""
    picks_first: Interval | None
    picks_longer: Interval | None
    people_pick_longer: Interval | None
    usd: float | None
    votes_saved: int
    simulated_votes: int
    """How many of the votes that it is compared with are simulated."""
    warnings: list[str]


def judge_report(judge: Arm, evaluations: QuerySet[Evaluation]) -> JudgeReport:
    judgments = Judgment.objects.filter(evaluation__in=evaluations, latest=True)
    replies = count_replies(judgments)
    pairs = Pair.objects.filter(
        contest__evaluation__in=evaluations, state=Pair.State.TO_COMPARE, judged=True
    )
    pairs = pairs.exclude(Exists(Vote.objects.filter(pair=OuterRef("pk")).exclude(original=None)))
    latest = pairs.order_by("-pk").values_list(
        "pk", "human_score", F("challenger_length") - F("incumbent_length")
    )[:LATEST_PAIRS]
    people = {pk: score for pk, score, _ in latest}
    gaps = {pk: gap for pk, _, gap in latest}
    said: dict[bool, dict[int, float | None]] = defaultdict(dict)  # by order, then by pair
    answered = judgments.filter(pair__gte=min(people, default=0))
    for pair, first, winner in answered.values_list("pair", "challenger_first", "winner"):
        if pair in people:
            said[first][pair] = score_of(winner, first) if winner else None
    matches = {
        first: [s == people[pk] for pk, s in said[first].items() if people[pk] is not None]
        for first in (True, False)
    }
    verdicts = list(
        Verdict.objects.filter(evaluation__in=evaluations).select_related(
            "evaluation", "challenger", "incumbent"
        )
    )
    bills = [spent(evaluation.job) for evaluation in evaluations.select_related("job")]
    picks = replies.first + replies.second
    fault = replies.warning and f"It {replies.warning}."
    kin = same_family_warning(judge, (arm for v in verdicts for arm in (v.challenger, v.incumbent)))
    return JudgeReport(
        judge=judge.pk,
        name=str(judge),
        evaluations=len(bills),
        replies=replies.total,
        unreadable=replies.unreadable,
        failed=replies.failed,
        agreement=_share(matches[True] + matches[False]),
        agreement_challenger_first=_share(matches[True]),
        agreement_incumbent_first=_share(matches[False]),
        people_agreement=_people_agreement(evaluations),
        orders_agree=_share(
            s is not None and s == said[False][pk]
            for pk, s in said[True].items()
            if pk in said[False]
        ),
        picks_first=proportion(replies.first, picks) if picks else None,
        picks_longer=_picks_longer([*said[True].items(), *said[False].items()], gaps),
        people_pick_longer=_picks_longer(people.items(), gaps),
        usd=None
        if any(judge in bill.unpriced for bill in bills)
        else sum(bill.by_purpose.get(PURPOSE, 0) for bill in bills),
        votes_saved=sum(map(_votes_saved, verdicts)),
        simulated_votes=sum(verdict.simulated_votes for verdict in verdicts),
        warnings=[warning for warning in (fault, kin) if warning],
    )


def _share(hits: Iterable[bool]) -> Interval | None:
    hits = list(hits)
    return proportion(sum(hits), len(hits)) if hits else None


def _picks_longer(
    scores: Iterable[tuple[int, float | None]], gaps: dict[int, int]
) -> Interval | None:
    return _share((s == 1) == (gaps[pk] > 0) for pk, s in scores if s in (0, 1) and gaps[pk])


def _people_agreement(evaluations: QuerySet[Evaluation]) -> Interval | None:
    seconds = Vote.objects.opinions().filter(
        kind=Kind.SECOND, pair__contest__evaluation__in=evaluations
    )
    counts = seconds.aggregate(
        n=Count("pk"), same=Count("pk", filter=Q(score=F("pair__human_score")))
    )
    return proportion(counts["same"], counts["n"]) if counts["n"] else None


def _votes_saved(verdict: Verdict) -> int:
    if verdict.evaluation.frozen_policy.decided_by == "judge":
        return verdict.observations
    return planning.votes_saved(evidence.read(verdict).observations)
