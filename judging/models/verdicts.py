from typing import TypeVar

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from common.constraints import both_or_neither, constrained
from judging.models.gate_figures import CostFigures, Figures
from judging.models.gates import Gate, GatesField, Status
from models_registry.models import Arm, Job, ModelVersion
from reviews.models import Contest, Evaluation, Workload

OneGate = TypeVar("OneGate", bound=Figures)

WON_BY_WAIVER = Q(decision="promote", gates__contains=[{"waived": True}])


@constrained(
    win_rate_in_range=Q(estimate__range=(0, 1), lower__range=(0, 1), upper__range=(0, 1)),
    expires_once_decided=Q(decided_at=None) | Q(expires_at__isnull=False),
)
class Verdict(models.Model):
    """Where one challenger stands. All of it can be recomputed from stored rows."""

    class Decision(models.TextChoices):
        PENDING = "pending"
        PROMOTE = "promote"
        KEEP = "keep"
        INCONCLUSIVE = "inconclusive"
        STALE = "stale"

    class Preference(models.TextChoices):
        OPEN = "open"
        WIN = "win"
        NO_WORSE = "no_worse"
        NO_CLEAR_WIN = "no_clear_win"
        EXHAUSTED = "exhausted"
        SET_ASIDE = "set_aside"

    class Place(models.TextChoices):
        """How it shares in the votes. `judging.stats.race.Place` has those that a race gives."""

        FULL_TEST = "", "Full test"
        SCREENING = "screening"
        LEADING = "leading"
        NEXT = "next"
        WAITING = "waiting"
        UNLIKELY = "unlikely"
        OUTRUN = "outrun"
        WITHDRAWN = "withdrawn", "Set aside by an admin"

    contest = models.OneToOneField(Contest, models.CASCADE, related_name="verdict")
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="verdicts")
    challenger = models.ForeignKey(Arm, models.PROTECT, related_name="challenges")
    incumbent = models.ForeignKey(Arm, models.PROTECT, related_name="defences")

    decision = models.CharField(max_length=12, choices=Decision, default=Decision.PENDING)
    decided_at = models.DateTimeField(null=True, help_text="When it first left `pending`.")
    expires_at = models.DateTimeField(null=True)
    awaits_admin = models.BooleanField(
        default=False,
        help_text="A price cut lifted its veto. It spends nothing until an admin resumes it.",
    )
    promoted = models.BooleanField(default=False, help_text="An admin has acted on it.")
    stale_reason = models.TextField(blank=True)
    headline = models.TextField(blank=True, help_text="The decision, its reason and the trade-off.")
    notes = models.JSONField(default=list, help_text="What else a reader must know.")

    preference = models.CharField(max_length=12, choices=Preference, default=Preference.OPEN)
    place = models.CharField(max_length=12, choices=Place, default=Place.FULL_TEST, blank=True)
    guess = models.FloatField(null=True, help_text="In a race: its win rate by the screening.")
    estimate = models.FloatField(default=0.5)
    lower = models.FloatField(default=0)
    upper = models.FloatField(default=1)
    observations = models.PositiveIntegerField(default=0, help_text="Those that the rule read.")
    last_position = models.IntegerField(default=-1, help_text="How far into the order they go.")
    scored_until = models.PositiveIntegerField(
        default=0, help_text="The positions before this one are all scored."
    )
    check_at = models.PositiveIntegerField(
        default=0, help_text="No vote can decide it until this many blocks are scored."
    )
    identical = models.PositiveIntegerField(default=0, help_text="Pairs of identical answers.")
    differing = models.PositiveIntegerField(default=0, help_text="Pairs of differing answers.")
    overall = models.JSONField(
        null=True, help_text="If the prompts ran out: the win rate with identical answers as ties."
    )
    skips_allowed = models.PositiveIntegerField(
        default=0, help_text="Since an admin resumed it, this many skipped pairs don't pause it."
    )
    out_of_votes = models.BooleanField(
        default=False, help_text="Its evaluation has reached its vote cap."
    )
    human_votes = models.PositiveIntegerField(default=0)
    simulated_votes = models.PositiveIntegerField(default=0)

    tally = models.JSONField(null=True, help_text="Its pairs, as they were last counted.")

    gates = GatesField(default=list)
    waivers = models.JSONField(default=dict, help_text="By gate: who waived it, and why.")
    cost_route_open = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["expires_at"], condition=Q(stale_reason=""), name="verdict_expiry"
            ),
            models.Index(fields=["evaluation"], condition=WON_BY_WAIVER, name="verdict_waived"),
        ]

    def __str__(self) -> str:
        return f"Verdict {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("verdict", args=[self.pk])

    @property
    def summary(self) -> str:
        return " ".join([self.headline, *self.notes])

    @property
    def eliminated(self) -> bool:
        """Whether the challenger is out, so that it needs no further call or vote."""
        return self.decision in (self.Decision.KEEP, self.Decision.STALE) or self.is_set_aside

    @property
    def is_set_aside(self) -> bool:
        return self.preference == self.Preference.SET_ASIDE

    @property
    def waits_its_turn(self) -> bool:
        """Whether its test is open, but the race gives it no votes for now."""
        return self.undecided and self.place not in (self.Place.FULL_TEST, self.Place.LEADING)

    @property
    def undecided(self) -> bool:
        """Whether more votes are wanted."""
        return self.preference == self.Preference.OPEN and not self.eliminated

    @property
    def likely_vetoes(self) -> list[str]:
        """The gates that look set to fail, by the sample so far. Slowness may be a bad spell."""
        pending = self.gates_that(Status.PENDING)
        return [g.name for g in pending if g.figures.would_veto and g.name != "latency"]

    @property
    def takes_votes(self) -> bool:
        """Whether reviewers are being asked about its pairs, or are yet to be."""
        by_people = self.evaluation.frozen_policy.decided_by == "humans"
        asking = by_people and (self.undecided or self.contest.reviewing)
        cancelled = self.evaluation.job.status == Job.Status.CANCELLED
        return (asking or bool(self.contest.category_pairs)) and not cancelled

    @property
    def awaits_only_votes(self) -> bool:
        return [gate.name for gate in self.gates_that(Status.PENDING)] == ["categories"]

    @property
    def stopped_at_vote_cap(self) -> bool:
        """Whether it is inconclusive, and a higher cap would let it go on."""
        prompts_ran_out = self.overall is not None and not self.preferred
        is_open = self.decision == self.Decision.INCONCLUSIVE and not self.is_set_aside
        return self.out_of_votes and is_open and not prompts_ran_out

    @property
    def abandoned(self) -> bool:
        """Whether its evaluation was cancelled, and only starting it again can decide it."""
        cancelled = self.evaluation.job.status == Job.Status.CANCELLED
        return cancelled and self.decision == self.Decision.PENDING

    @property
    def is_past_its_date(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def has_evidence(self) -> bool:
        return bool(self.observations or self.human_votes)

    @property
    def asks_if_worse(self) -> bool:
        """Whether it is the run-off of a changed model against its own old answers."""
        return self.evaluation.is_run_off and self.incumbent.answers_before_id is not None

    @property
    def often_left_out(self) -> bool:
        """Whether over a tenth of its pairs lack a complete answer."""
        left_out = (self.tally or {}).get("left_out", 0)
        return 10 * left_out > left_out + self.identical + self.differing

    @property
    def votes_in_win_rate(self) -> int:
        """Later votes, such as those that a category asks for, don't move it."""
        if not self.tally:
            return self.human_votes
        pairs = sum(self.tally[result] for result in ("wins", "ties", "losses"))
        return pairs - self.tally["unanswered"]

    @property
    def is_lowered_for_length(self) -> bool:
        """Whether length control took five points or more off a deciding judge's own rate."""
        own = (self.tally or {}).get("mean")
        by_judge = self.evaluation.frozen_policy.decided_by == "judge"
        return by_judge and own is not None and own - self.estimate >= 0.05

    @property
    def changed_arms(self) -> list[Arm]:
        """Of a stale verdict's two, those whose model has changed since it began."""
        if not self.stale_reason:
            return []
        since = ModelVersion.objects.changes().filter(first_seen__gte=self.evaluation.created_at)
        return [arm for arm in (self.challenger, self.incumbent) if since.filter(arm=arm).exists()]

    @property
    def label(self) -> str:
        """The decision in a word or two. A bare `keep` would seem to name the challenger."""
        if self.is_set_aside and self.decision == self.Decision.INCONCLUSIVE:
            return "set aside"
        if self.evaluation.is_screening and self.decision not in ("pending", "stale"):
            return "screened"
        if self.decision == self.Decision.PROMOTE and self.evaluation.is_check:
            return "no worse"
        if self.sealed and self.asks_if_worse and not self.stale_reason:
            if self.preferred:
                return "unclear" if self.often_left_out else "no worse"
            return "worse" if self.estimate < 0.5 else "unclear"
        if self.sealed and self.evaluation.is_run_off and not self.stale_reason:
            return "run-off"
        if not self.promoted:
            plain = {"keep": "keep default"}.get(self.decision, self.decision)
            return "cancelled" if self.abandoned else plain
        return {"promote": "promoted", "stale": "promoted, now stale"}.get(
            self.decision, "in doubt"
        )

    @property
    def tone(self) -> str:
        """The word that colours its label."""
        tones = {"set aside": "", "cancelled": "", "run-off": "info", "screened": "info"}
        tones |= {"unclear": ""}
        return tones.get(self.label, self.decision)

    @property
    def win_rate(self) -> dict[str, float]:
        return {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}

    @property
    def sealed(self) -> bool:
        """Whether the votes have decided the preference, so that later ones can't change it."""
        return self.preference in ("win", "no_worse", "no_clear_win")

    @property
    def preferred(self) -> bool:
        return self.preference in ("win", "no_worse")

    @property
    def costs(self) -> CostFigures:
        return self.figures(CostFigures)

    @property
    def could_take_cost_route(self) -> bool:
        """Whether it is clearly cheaper, and only the lack of a clear win keeps it out."""
        vetoed = bool(self.gates_that(Status.FAIL))
        unproven = self.preference in (self.Preference.NO_CLEAR_WIN, self.Preference.EXHAUSTED)
        cancelled = self.evaluation.job.status == Job.Status.CANCELLED
        closed = not (self.evaluation.frozen_policy.cost_route or self.stale_reason or vetoed)
        promising = unproven and self.upper > 0.5 and self.costs.clearly_cheaper
        return closed and promising and self.evaluation.can_promote and not cancelled

    def gate(self, name: str) -> Gate | None:
        return next((gate for gate in self.gates if gate.name == name), None)

    def gates_that(self, status: Status) -> list[Gate]:
        return [gate for gate in self.gates if gate.status == status]

    def figures(self, kind: type[OneGate]) -> OneGate:
        """Those of the gate that has this kind. They are empty until it has worked some out."""
        found = next((g.figures for g in self.gates if isinstance(g.figures, kind)), None)
        return kind() if found is None else found


class RefreshRequest(models.Model):
    """Says that something has changed which a contest's verdict has not read yet.

    It is a row of its own because a flag on the verdict would make votes wait for its lock.
    """

    contest = models.ForeignKey(Contest, models.CASCADE, related_name="refresh_requests")
    cause = models.CharField(max_length=20, db_default="vote")
    due_at = models.DateTimeField(null=True, help_text="For a price entered ahead of its date.")


class SampleBill(models.Model):
    """What a verdict's finished sample used, so that a new price need not read its answers."""

    verdict = models.OneToOneField(Verdict, models.CASCADE, primary_key=True, related_name="+")
    packed = models.BinaryField()


@constrained(
    only_rollbacks_undo=both_or_neither(Q(cause="rollback"), Q(undoes__isnull=False)),
    promotion_has_a_verdict=Q(cause="rollback") | Q(verdict__isnull=False),
)
class DefaultChange(models.Model):
    """A workload's incumbent changed: who did it, and on what evidence."""

    class Cause(models.TextChoices):
        QUALITY = "quality"
        PRICE = "price"
        ROLLBACK = "rollback"

    workload = models.ForeignKey(Workload, models.PROTECT, related_name="default_changes")
    previous = models.ForeignKey(Arm, models.PROTECT, related_name="+")
    incumbent = models.ForeignKey(Arm, models.PROTECT, related_name="+")
    cause = models.CharField(max_length=10, choices=Cause)
    verdict = models.ForeignKey(Verdict, models.PROTECT, null=True, related_name="promotions")
    undoes = models.OneToOneField("self", models.PROTECT, null=True, related_name="undone_by")
    evidence = models.JSONField(default=dict, help_text="The verdict as it stood then.")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)


class Notice(models.Model):
    """Something that admins should hear of, shown until one of them dismisses it."""

    kind = models.CharField(max_length=40)
    text = models.TextField()
    url = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    dismissed = models.BooleanField(default=False)
