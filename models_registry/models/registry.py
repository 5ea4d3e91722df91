"""Which models exist and what they cost."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from models_registry.wire.types import DEFAULT_BUDGET, Target


class Provider(models.Model):
    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible chat"
        OPENAI_RESPONSES = "openai-responses", "OpenAI Responses"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"
        SIMULATED = "simulated", "Simulated"

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.OPENAI)
    base_url = models.CharField(max_length=500)
    max_concurrency = models.PositiveIntegerField(
        default=16, validators=[MinValueValidator(1), MaxValueValidator(2048)]
    )
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class Arm(models.Model):
    """A model with its settings. It never changes: an edit makes a new arm."""

    name = models.CharField(max_length=200, unique=True)
    provider = models.ForeignKey(Provider, models.PROTECT, related_name="arms")
    model = models.CharField(max_length=200)
    system_prompt = models.TextField(blank=True)
    temperature = models.FloatField(null=True, blank=True)
    max_tokens = models.PositiveIntegerField(default=DEFAULT_BUDGET)
    budget_cap = models.PositiveIntegerField(
        null=True, editable=False, help_text="The most that the model was found to accept."
    )
    context_window = models.PositiveIntegerField(null=True, blank=True)
    vision = models.BooleanField(default=False)
    tools = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    @property
    def simulated(self) -> bool:
        return self.provider.kind == Provider.Kind.SIMULATED

    def target(self) -> Target:
        return Target(
            kind=self.provider.kind,
            base_url=self.provider.base_url,
            model=self.model,
            max_tokens=min(self.max_tokens, self.budget_cap or self.max_tokens),
            temperature=self.temperature,
        )


class Price(models.Model):
    """USD per million tokens, from a date on."""

    arm = models.ForeignKey(Arm, models.CASCADE, related_name="prices")
    input = models.FloatField()
    output = models.FloatField()
    cached_input = models.FloatField(null=True, blank=True)
    effective_from = models.DateTimeField(default=timezone.now)
