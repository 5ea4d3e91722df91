"""The hub's tables. Prompts, answers and calls are the pipeline's own."""

from django.core.validators import URLValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from benchmark_hub.kinds import KINDS
from benchmark_hub.kinds.base import Grade, Kind, Mark
from common.constraints import constrained
from models_registry.models import Arm, Call, Job
from models_registry.models.calls import StoredReply
from replay_sets.models import Prompt, ReplaySet
from reviews.models import Run

WEB_ADDRESS = URLValidator(["http", "https"])
# A score that rests on less of its sample than this ranks after those that do.
LEAST_SCORED_SHARE = 0.9


@constrained(has_one_row=Q(id=1))
class HubSettings(models.Model):
    """At most one row."""

    sealed_token = models.TextField(blank=True)
    search_url = models.CharField(max_length=500, blank=True)
    private_networks = models.TextField(blank=True)

    @classmethod
    def current(cls) -> "HubSettings":
        return cls.objects.first() or cls(pk=1)


@constrained()
class Benchmark(models.Model):
    """The items of one benchmark, as loaded once. An original one generates its own."""

    kind = models.CharField(max_length=30)
    status = models.CharField(
        max_length=10, choices=ReplaySet.Status, default=ReplaySet.Status.READY
    )
    error = models.TextField(blank=True)
    source = models.TextField(blank=True, help_text="The address, or the uploaded file's name.")
    sha256 = models.CharField(max_length=64, blank=True)
    item_count = models.PositiveIntegerField(null=True)
    download = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    loaded_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.definition.name

    @property
    def definition(self) -> Kind:
        return KINDS[self.kind]


class BenchmarkItem(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="items")
    key = models.TextField()
    category = models.TextField(blank=True)
    content = models.JSONField()


class Sample(models.Model):
    """The items drawn for one quarter, which every arm then gets."""

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="samples")
    quarter = models.CharField(max_length=7)
    size = models.PositiveIntegerField()
    replay_set = models.OneToOneField(ReplaySet, models.PROTECT, related_name="+")
    sha256 = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "quarter", "size"], name="one_sample")
        ]


class BenchmarkRun(models.Model):
    """One arm on one sample. Its score and breakdown are written once, when it finishes."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="benchmark_run")
    run = models.OneToOneField(Run, models.PROTECT, related_name="+")
    sample = models.ForeignKey(Sample, models.PROTECT, related_name="runs")
    arm = models.ForeignKey(Arm, models.PROTECT, related_name="benchmark_runs")
    judge = models.ForeignKey(Arm, models.PROTECT, null=True, related_name="+")
    attempts = models.PositiveSmallIntegerField()
    search_url = models.TextField(blank=True)
    parameters = models.CharField(
        max_length=64, db_index=True, help_text="A hash of all that the score should depend on."
    )
    created_at = models.DateTimeField(default=timezone.now)

    finished_at = models.DateTimeField(null=True)
    model_version = models.TextField(blank=True)
    score = models.FloatField(null=True)
    lower = models.FloatField(null=True)
    upper = models.FloatField(null=True)
    n = models.PositiveIntegerField(default=0)
    no_score = models.TextField(blank=True, help_text="Why a finished run has no score.")
    marks = models.JSONField(default=dict)
    figures = models.JSONField(default=dict)
    categories = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.sample.benchmark} on {self.arm}"

    def get_absolute_url(self) -> str:
        return reverse("benchmark-run", args=[self.pk])

    @property
    def definition(self) -> Kind:
        return self.sample.benchmark.definition

    @property
    def unscored(self) -> int:
        """Prompts left out because a call or the judge failed."""
        return self.marks.get(Mark.FAILED, 0) + self.marks.get(Mark.UNJUDGED, 0)

    @property
    def incomplete(self) -> bool:
        asked = sum(self.marks.values()) - self.marks.get(Mark.SKIPPED, 0)
        return asked - self.unscored < LEAST_SCORED_SHARE * asked


@constrained(mark_is_known=Q(mark__in=["", *map(str, Mark)]))
class BenchmarkResult(models.Model):
    """One prompt of a run. Until it has a mark, it waits for `call`."""

    run = models.ForeignKey(BenchmarkRun, models.CASCADE, related_name="results", db_index=False)
    prompt = models.ForeignKey(Prompt, models.PROTECT, related_name="+")
    call = models.ForeignKey(Call, models.PROTECT, null=True, related_name="+")
    mark = models.CharField(max_length=12, blank=True)
    given = models.TextField(blank=True)
    points = models.FloatField(default=0)
    detail = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "prompt"], name="one_result")]

    def get_absolute_url(self) -> str:
        return reverse("benchmark-item", args=[self.pk])

    @property
    def reply(self) -> StoredReply:
        """What `call` brought. If the call was for an answer, the answer holds that."""
        assert self.call
        return getattr(self.call, "answer", self.call)

    @property
    def label(self) -> str:
        return self.run.definition.mark_names.get(self.mark, self.mark) or "waiting"

    @property
    def grade(self) -> Grade:
        return Grade(Mark(self.mark), self.given, self.points, self.detail)


class BenchmarkStep(models.Model):
    """A call after the answer: a judge's, or a further turn of the tool loop."""

    result = models.ForeignKey(BenchmarkResult, models.CASCADE, related_name="steps")
    call = models.OneToOneField(Call, models.PROTECT, related_name="+")
    messages = models.JSONField(help_text="All that a judge is sent, or what a turn adds.")

    class Meta:
        ordering = ["pk"]


@constrained(is_a_percentage=Q(score__range=(0, 100)))
class ImportedScore(models.Model):
    """A figure from a public leaderboard. It is never edited, only replaced."""

    arm = models.ForeignKey(Arm, models.PROTECT, related_name="imported_scores")
    kind = models.CharField(max_length=30)
    score = models.FloatField()
    n = models.PositiveIntegerField(null=True, blank=True)
    model_version = models.CharField(max_length=200, blank=True)
    source_url = models.CharField(max_length=1000, validators=[WEB_ADDRESS])
    imported_on = models.DateField()

    def __str__(self) -> str:
        return f"{KINDS[self.kind].name} for {self.arm}"


class ArchiveGrant(models.Model):
    """Lets a reader see raw outputs."""

    user = models.OneToOneField(User, models.CASCADE, related_name="archive_grant")
