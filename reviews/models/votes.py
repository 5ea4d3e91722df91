"""Who was shown which pair, and what they said."""

from typing import Self
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from common.constraints import both_or_neither, constrained, implies
from reviews.models.answers import Answer
from reviews.models.evaluations import SCORES, Contest, Pair


class Choice(models.TextChoices):
    LEFT = "left"
    RIGHT = "right"
    TIE = "tie"
    BOTH_BAD = "both_bad", "Both bad"


class Tag(models.TextChoices):
    """What was wrong with the worse answer, or with both."""

    WRONG = "wrong", "Wrong"
    TOO_LONG = "too_long", "Too long"
    IGNORES_FORMAT = "ignores_format", "Ignores the format"
    MADE_UP_SOURCE = "made_up_source", "Made-up source"


class Kind(models.TextChoices):
    FIRST = "first", "First vote"
    SECOND = "second", "Second review"
    CHECK = "check", "Attention check"


class VoteQuerySet(models.QuerySet["Vote"]):
    def standing(self) -> Self:
        return self.filter(status=Vote.Status.STANDING)

    def with_copies(self) -> "VoteQuerySet":
        """These votes in every start of their contests."""
        ids = {original or pk for pk, original in self.values_list("pk", "original")}
        return Vote.objects.filter(models.Q(pk__in=ids) | models.Q(original__in=ids))

    def first_votes(self) -> Self:
        """The votes that verdicts rest on: at most one for each pair."""
        return self.standing().filter(kind=Kind.FIRST)

    def opinions(self) -> Self:
        """First votes and second reviews: at most one for each pair and reviewer."""
        return self.standing().exclude(kind=Kind.CHECK)


@constrained(
    score_is_win_tie_or_loss=Q(score__in=SCORES),
    half_a_point_for_a_tie=both_or_neither(Q(choice__in=["tie", "both_bad"]), Q(score=0.5)),
    only_checks_pass_or_fail=both_or_neither(Q(kind="check"), Q(passed__isnull=False)),
    only_first_awaits_second=implies(Q(awaits_second=True), Q(kind="first", status="standing")),
)
class Vote(models.Model):
    class Status(models.TextChoices):
        STANDING = "standing"
        WITHDRAWN = "withdrawn"
        EXCLUDED = "excluded"  # with its reviewer

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="votes")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="votes", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.FIRST)
    status = models.CharField(max_length=10, choices=Status, default=Status.STANDING)
    choice = models.CharField(max_length=10, choices=Choice)
    score = models.FloatField(help_text="The challenger's: 1, 0.5 or 0.")
    tags = ArrayField(models.CharField(max_length=20, choices=Tag), default=list, blank=True)
    note = models.TextField(blank=True)
    seconds = models.FloatField(null=True, help_text="From handing out the pair to the vote.")
    masked = models.BooleanField(default=False, help_text="A name was masked in the pair.")
    awaits_second = models.BooleanField(default=False)
    passed = models.BooleanField(null=True, help_text="Set only for an attention check.")
    guessed_right = models.BooleanField(
        null=True, help_text="Whether the reviewer, if asked, could tell the challenger's answer."
    )
    created_at = models.DateTimeField(default=timezone.now)
    original = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        related_name="copies",
        db_index=False,
        help_text="The vote that this one repeats, in a contest that was started again.",
    )

    objects = VoteQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["pair"],
                condition=models.Q(kind="first", status="standing"),
                name="one_first_vote",
            ),
            models.UniqueConstraint(
                fields=["pair", "reviewer"],
                condition=models.Q(status="standing") & ~models.Q(kind="check"),
                name="one_opinion",
            ),
        ]
        indexes = [
            models.Index(fields=["reviewer", "-id"], name="vote_by_reviewer"),
            models.Index(
                fields=["original"], condition=models.Q(original__isnull=False), name="vote_copy"
            ),
            models.Index(
                fields=["pair"], condition=models.Q(awaits_second=True), name="vote_awaits_second"
            ),
            models.Index(
                fields=["pair"], condition=models.Q(kind="second"), name="vote_second_review"
            ),
        ]

    def copy_for(self, pair_id: int) -> "Vote":
        """This vote, unsaved, for the same two answers in another start of its contest."""
        fields = {
            field.attname: getattr(self, field.attname) for field in self._meta.concrete_fields
        }
        own = {"id": None, "pair_id": pair_id, "original_id": self.pk, "awaits_second": False}
        return Vote(**fields | own)

    @property
    def tag_labels(self) -> list[str]:
        return [Tag(tag).label for tag in self.tags]


@constrained(
    expects_win_tie_or_loss=Q(expected_score__in=SCORES),
    only_checks_expect_a_score=both_or_neither(Q(kind="check"), Q(expected_score__isnull=False)),
    only_checks_have_a_decoy=Q(decoy=None) | Q(kind="check"),
)
class Assignment(models.Model):
    """A reviewer's lease on a pair. Its id is all that the reviewer learns of it."""

    class State(models.TextChoices):
        PREFETCHED = "ahead", "Ahead"  # fetched by the page, not shown yet
        HELD = "held"  # the pair that the reviewer is looking at
        VOTED = "voted"
        SKIPPED = "skipped"
        RELEASED = "released"  # passed on or no longer needed; a late vote is still taken

    id = models.UUIDField(primary_key=True, default=uuid4)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="assignments")
    contest = models.ForeignKey(
        Contest,
        models.CASCADE,
        related_name="+",
        db_index=False,
        help_text="The contest it was handed out for. An attention check may use another's pair.",
    )
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.FIRST)
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    challenger_left = models.BooleanField()
    decoy = models.ForeignKey(
        Answer,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="An answer to another prompt, shown in place of the challenger's.",
    )
    expected_score = models.FloatField(null=True, help_text="What passes an attention check.")
    asks_guess = models.BooleanField(default=False)
    masked = models.BooleanField(default=False)
    undone = models.BooleanField(
        default=False, help_text="Taken back: it is shown again even if no vote is needed."
    )
    note = models.TextField(blank=True, help_text="Typed before a skip.")
    vote = models.OneToOneField(Vote, models.SET_NULL, null=True, related_name="assignment")
    started_at = models.DateTimeField()
    expires_at = models.DateTimeField(
        help_text="When the lease lapses or, once voted on or skipped, when it ended."
    )

    class Meta:
        indexes = [
            models.Index(fields=["reviewer", "-started_at"], name="assignment_by_reviewer"),
            models.Index(fields=["contest", "expires_at"], name="assignment_by_contest"),
            models.Index(
                fields=["contest"], condition=models.Q(state="skipped"), name="assignment_skipped"
            ),
        ]


class MaskedTerm(models.Model):
    """A name that admins have added to those masked in answers."""

    text = models.CharField(max_length=100, unique=True)

    def __str__(self) -> str:
        return self.text
