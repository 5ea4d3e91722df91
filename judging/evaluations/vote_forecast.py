"""How many votes a proposal will take, and what they can decide."""

from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.utils import timezone
from pydantic import BaseModel

from judging.evaluations import continuing, ordering
from judging.evaluations.call_counts import CallCounts
from judging.evaluations.cap_notes import Decidable
from judging.evaluations.proposal import Proposal
from judging.judge.record import Record, record_on
from judging.stats import planning, race_planning
from judging.stats.betting import SMALL_SET
from judging.stats.rule import COST_BAR
from models_registry.models import Arm
from reviews.models import Vote

UNKNOWN_VOTES_A_DAY = 100
WORTHWHILE_GAIN = 0.02  # in the chance of a decision


class EachRepeat(BaseModel):
    """For a close contest on a small set, with `vote_each_repeat` on."""

    votes: int
    chance_of_decision: float
    chance_if_clear: float


class VoteForecast:
    def __init__(self, proposal: Proposal, counts: CallCounts, contenders: list[Arm]) -> None:
        self.proposal, self.policy = proposal, proposal.frozen_policy
        self.counts, self.contenders = counts, contenders
        self.prompts = ordering.draw_count(proposal.traffic)
        self.by_people = self.policy.decided_by == "humans"

    def both(self, judged: bool, votes_each: int = 0) -> planning.Plan:
        at = partial(self.at, judged=judged, votes_each=votes_each)
        return planning.plan(at, self.policy.target)

    def at(self, rate: float, judged: bool, votes_each: int = 0) -> planning.Forecast:
        policy, screened = self.policy, self.counts.order.screened // self.policy.votes_each
        settings: dict[str, Any] = {
            "bar": policy.bar,
            "target": policy.target,
            "alpha": policy.alpha,
            "max_block": policy.max_block,
            "judged": judged and policy.judge_can_save_votes,
            "votes_each": votes_each or policy.votes_each,
            "correlation": self.judge_record.correlation if judged else 0,
            "most_votes": self.most,
        }
        prompts = self.prompts - screened
        if self.is_race:
            settings |= {"screened": screened * judged, "challengers": len(self.open)}
            return race_planning.forecast(rate, prompts, **settings)
        kept_shares = [each.contest.alpha_share or 1 for each in self.proposal.earlier.values()]
        among = max(len(self.proposal.challengers), 1 / min(kept_shares, default=1))
        settings |= {"challengers": among, "cost_route": policy.cost_route}
        return planning.forecast(rate, prompts, **settings)

    def left(self, forecast: planning.Forecast) -> int:
        """Those still to be cast, with second reviews and attention checks."""
        left = (self.part_of(arm, forecast).votes - self._cast(arm) for arm in self.open)
        votes = round(sum(max(each, 0) for each in left) * self._asked_for_each_vote)
        return min(votes, self.policy.vote_cap or votes) * self.by_people

    def part_of(self, challenger: Arm, forecast: planning.Forecast) -> planning.Forecast:
        return forecast.rival if forecast.rival and challenger != self.open[0] else forecast

    def decidable(self) -> Decidable | None:
        if self.most is None:
            return None
        at = partial(self.at, judged=self.proposal.judge is not None)
        return Decidable(
            wins_from=planning.nearest_decided(at, self.policy.target, 1),
            turned_down_up_to=None
            if self.is_race
            else planning.nearest_decided(at, self._highest_loser, 0),
        )

    def each_repeat(self) -> EachRepeat | None:
        continued = self.proposal.continued
        may_choose = not (self.policy.vote_each_repeat or (continued and continued.has_evidence))
        if not (may_choose and self.policy.repeats > 1 and self.prompts <= SMALL_SET):
            return None
        each = self.both(judged=False, votes_each=self.policy.repeats)
        if each.close.decided < self.both(judged=False).close.decided + WORTHWHILE_GAIN:
            return None
        return EachRepeat(
            votes=self.left(each.close),
            chance_of_decision=each.close.decided,
            chance_if_clear=each.clear.decided,
        )

    @property
    def is_race(self) -> bool:
        return self.counts.is_race and len(self.open) > 1

    @cached_property
    def open(self) -> list[Arm]:
        """The challengers that will need votes."""
        return [arm for arm in self.contenders if arm not in self.settled]

    @cached_property
    def settled(self) -> set[Arm]:
        """The challengers whose earlier votes have decided the preference."""
        return {
            arm
            for arm, verdict in self.proposal.earlier.items()
            if verdict.preference != "open" and continuing.keeps_answers(verdict)
        }

    @cached_property
    def most(self) -> int | None:
        """The first votes that the cap leaves a race or, otherwise, each contest."""
        if not (self.policy.vote_cap and self.by_people and self.open):
            return None
        cast = sum(self._cast(arm) for arm in self.open)
        total = cast + int(self.policy.vote_cap / self._asked_for_each_vote)
        return max(1, total if self.is_race else total // len(self.open))

    @cached_property
    def judge_record(self) -> Record:
        return record_on(self.proposal.workload, self.proposal.judge)

    @cached_property
    def a_day(self) -> float:
        """The team's pace on the days that it reviewed in the last month."""
        recent = Vote.objects.filter(
            created_at__gt=timezone.now() - timedelta(days=30),
            reviewer__simulated=False,
            original=None,
        )
        seen = recent.aggregate(
            votes=Count("pk"), days=Count(TruncDate("created_at"), distinct=True)
        )
        return seen["votes"] / seen["days"] if seen["days"] >= 3 else UNKNOWN_VOTES_A_DAY

    @property
    def _highest_loser(self) -> float:
        return COST_BAR if self.policy.cost_route else self.policy.bar

    @property
    def _asked_for_each_vote(self) -> float:
        """With second reviews and attention checks."""
        return 1 + self.policy.overlap_share + self.policy.attention_share

    def _cast(self, challenger: Arm) -> int:
        earlier = self.proposal.earlier.get(challenger)
        return earlier.human_votes if earlier else 0
