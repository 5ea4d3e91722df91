"""Which models exist and what they cost."""

import json
import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from common import sealing
from common.constraints import constrained
from common.signals import ask
from models_registry.capabilities import APPLICATION, MODEL, UPLOADED_ANSWERS, Capabilities
from models_registry.signals import behaviours_wanted
from models_registry.wire.prompt_needs import IMAGES, TOOLS
from models_registry.wire.types import DEFAULT_BUDGET, Target
from unseat.shared.presets import usual_budget_field

MOST_TOKENS = 100_000_000
MOST_USD = 1_000_000
MOST_TEMPLATE_CHARACTERS = 100_000


def finite(value: float) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValidationError("Enter a number.")


def between(least: float, most: float) -> list[Any]:
    return [finite, MinValueValidator(least), MaxValueValidator(most)]


def _kinds_that(are_able: Callable[[Capabilities], bool]) -> list[str]:
    return [kind for kind, able in Provider.CAPABILITIES.items() if are_able(able)]


class ProviderQuerySet(models.QuerySet["Provider"]):
    def listed(self) -> Self:
        """The team's, without those that a check or its token made for itself."""
        return self.filter(check_token_id=None, code="")

    def shown(self) -> Self:
        """For pages: also without endpoints that only admins' checks have used."""
        in_use = Arm.objects.filter(provider=models.OuterRef("pk"), for_checks=False)
        return self.listed().filter(Q(for_checks=False) | models.Exists(in_use))

    def callable(self) -> Self:
        return (
            self.listed()
            .filter(kind__in=_kinds_that(lambda its: its.can_be_called))
            .order_by("name")
        )


@constrained(
    limits_allow_a_call=Q(max_concurrency__gte=1, requests_per_minute__gte=1, timeout__gte=1)
)
class Provider(models.Model):
    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible chat"
        OPENAI_RESPONSES = "openai-responses", "OpenAI Responses"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"
        HTTP = "http", "Application endpoint"
        FUNCTION = "function", "Python function"
        SIMULATED = "simulated", "Simulated"
        UPLOADED = "uploaded", "Uploaded answers"

    MODEL_SERVER_KINDS = (Kind.OPENAI, Kind.OPENAI_RESPONSES, Kind.ANTHROPIC, Kind.GEMINI)
    SERVER_KINDS = (*MODEL_SERVER_KINDS, Kind.HTTP)
    CAPABILITIES: ClassVar[dict[str, Capabilities]] = {
        **dict.fromkeys(MODEL_SERVER_KINDS, MODEL),
        Kind.HTTP: APPLICATION,
        Kind.FUNCTION: APPLICATION,
        Kind.SIMULATED: MODEL,
        Kind.UPLOADED: UPLOADED_ANSWERS,
    }

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField("API format", max_length=20, choices=Kind, default=Kind.OPENAI)
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        help_text="Up to and including the version, such as https://api.openai.com/v1.",
    )
    sealed_key = models.TextField(blank=True, editable=False)
    key_from_command = models.BooleanField(
        default=False, editable=False, help_text="A later command may replace the key."
    )
    sealed_headers = models.TextField(blank=True, editable=False)
    headers_from_command = models.BooleanField(
        default=False, editable=False, help_text="A later command may replace the headers."
    )
    max_concurrency = models.PositiveIntegerField(
        "calls at once",
        default=16,
        validators=between(1, 2048),
        help_text="Across all workers. Unseat backs off by itself when it is rate limited.",
    )
    requests_per_minute = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=between(1, 1_000_000),
        help_text="Across all workers. Set it to leave room for your own traffic.",
    )
    timeout = models.PositiveIntegerField(
        "time-out",
        default=600,
        validators=between(1, 7200),
        help_text="Seconds for a whole answer.",
    )
    api_version = models.SlugField(
        "Azure API version",
        blank=True,
        db_index=False,
        help_text="Selects Azure's addressing: a model then goes by its deployment's name.",
    )
    budget_field = models.CharField(
        max_length=30,
        blank=True,
        choices=[(name, name) for name in ("max_tokens", "max_completion_tokens")],
        help_text="What an OpenAI-compatible server calls the completion budget.",
    )
    request_template = models.TextField(
        blank=True,
        validators=[MaxLengthValidator(MOST_TEMPLATE_CHARACTERS)],
        help_text="For an endpoint with a shape of its own: its JSON, with placeholders such as"
        " {{prompt}} and {{metadata.customer_id}}.",
    )
    answer_path = models.CharField(
        max_length=2000,
        blank=True,
        help_text="Where the answer is in its reply, in JMESPath: data.answer, or"
        " {text: data.answer, sources: data.docs, cost_usd: usage.usd, version: build}.",
    )
    code = models.CharField(
        max_length=64,
        blank=True,
        editable=False,
        help_text="For a function that a check brought: a digest of the only code that it is.",
    )
    check_token_id = models.BigIntegerField(
        null=True, editable=False, help_text="The check token that made it, for its own use."
    )
    for_checks = models.BooleanField(
        default=False,
        editable=False,
        help_text="An endpoint that an admin's check named first. It shows once an arm does.",
    )

    objects = ProviderQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("provider", args=[self.pk])

    @property
    def capabilities(self) -> Capabilities:
        return self.CAPABILITIES[self.kind]

    @property
    def is_server(self) -> bool:
        return self.kind in self.SERVER_KINDS

    @property
    def is_endpoint(self) -> bool:
        return self.kind == self.Kind.HTTP

    @property
    def is_function(self) -> bool:
        """Its `base_url` is then its name in a command, such as app.py:answer."""
        return self.kind == self.Kind.FUNCTION

    @property
    def key_unreadable(self) -> bool:
        return bool(self.sealed_key) and not sealing.unseal(self.sealed_key)

    @property
    def headers(self) -> dict[str, str]:
        return json.loads(sealing.unseal(self.sealed_headers) or "{}")

    @property
    def header_names(self) -> list[str]:
        return list(self.headers)

    @property
    def headers_unreadable(self) -> bool:
        return bool(self.sealed_headers) and not self.headers

    def target(self, model: str = "", **settings: Any) -> Target:
        return Target(
            kind=self.kind,
            base_url=self.base_url,
            model=model,
            api_key=sealing.unseal(self.sealed_key),
            headers=tuple(self.headers.items()),
            is_ollama="ollama" in self.name.lower() or ":11434/" in self.base_url,
            budget_field=self.budget_field or usual_budget_field(self.base_url, self.api_version),
            api_version=self.api_version,
            timeout=self.timeout,
            is_application=self.capabilities.is_application,
            request_template=self.request_template,
            answer_path=self.answer_path,
            **settings,
        )


class ListedModel(models.Model):
    """A model that the provider named when it was last asked."""

    provider = models.ForeignKey(Provider, models.CASCADE, related_name="listed")
    name = models.TextField()
    max_tokens = models.PositiveIntegerField(null=True)
    context_window = models.PositiveIntegerField(null=True)
    price = models.JSONField(null=True, help_text="Its rates, where the provider states them.")


class Behaviour(models.TextChoices):
    """Whether an arm still answers as it did."""

    UNCHECKED = "unchecked"
    CHECKING = "checking"
    UNCHANGED = "unchanged"
    CHANGED = "changed"


def behaviours_of(arm_ids: list[int]) -> dict[int, Behaviour]:
    (found,) = ask(behaviours_wanted, arm_ids=arm_ids)
    return found


class ArmQuerySet(models.QuerySet["Arm"]):
    def listed(self) -> Self:
        """Those for lists and pickers, which every pull request would otherwise add to."""
        return self.filter(for_checks=False)

    def callable(self) -> Self:
        return self._that(lambda its: its.can_be_called)

    def able_to_judge(self) -> Self:
        return self._that(lambda its: its.can_judge)

    def taking_test_calls(self) -> Self:
        return self._that(lambda its: its.takes_test_calls)

    def applications(self) -> Self:
        return self._that(lambda its: its.is_application)

    def _that(self, are_able: Callable[[Capabilities], bool]) -> Self:
        return self.filter(provider__kind__in=_kinds_that(are_able)).order_by("name")


@constrained(
    temperature_in_range=Q(temperature__range=(0, 2)), budget_allows_a_token=Q(max_tokens__gte=1)
)
class Arm(models.Model):
    """A model with its settings. Once it is used they never change: an edit makes a new arm."""

    EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    MODEL_SETTINGS = ("temperature", "reasoning", "max_tokens")

    name = models.CharField(max_length=200, unique=True)
    provider = models.ForeignKey(Provider, models.PROTECT, related_name="arms")
    model = models.CharField(max_length=200, blank=True)  # for an application, an optional label
    system_prompt = models.TextField(blank=True, help_text="Replaces a prompt's own.")
    temperature = models.FloatField(
        null=True,
        blank=True,
        validators=between(0, 2),
        help_text="Not sent unless you set it. Many reasoning models take none.",
    )
    reasoning = models.CharField(
        "reasoning effort", max_length=10, blank=True, choices=[(e, e) for e in EFFORTS]
    )
    max_tokens = models.PositiveIntegerField(
        "completion budget",
        default=DEFAULT_BUDGET,
        validators=between(1, MOST_TOKENS),
        help_text="Tokens, with reasoning. It is lowered to the model's cap if that is less.",
    )
    budget_cap = models.PositiveIntegerField(
        null=True, editable=False, help_text="The most that the model was found to accept."
    )
    tokens_per_minute = models.PositiveIntegerField(
        null=True, editable=False, help_text="A limit that its budget was found to count against."
    )
    context_window = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=between(1, MOST_TOKENS),
        help_text="Tokens. Filled in where the model is known.",
    )
    vision = models.BooleanField("takes images", default=False)
    tools = models.BooleanField("calls tools", default=False)
    # Copied from the provider, so that naming an arm takes no query.
    simulated = models.BooleanField(default=False, editable=False)
    for_checks = models.BooleanField(
        default=False, editable=False, help_text="A check made it, and nothing else has used it."
    )
    answers_before = models.ForeignKey(
        "ModelVersion",
        models.PROTECT,
        null=True,
        editable=False,
        related_name="+",
        help_text="It holds only copies of another arm's answers, from before this change.",
    )

    objects = ArmQuerySet.as_manager()

    def __str__(self) -> str:
        is_unmarked = self.simulated and not self.name.lower().startswith("simulated/")
        return f"{self.name} (simulated)" if is_unmarked else self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.simulated = self.provider.kind == Provider.Kind.SIMULATED
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("arm", args=[self.pk])

    def clean(self) -> None:
        if not self.capabilities.is_application:
            if not self.model:
                raise ValidationError({"model": "Give the model's name."})
            return
        for name in self.MODEL_SETTINGS:
            if getattr(self, name) != getattr(Arm(), name):
                message = "An application is not sent this. Put it in the request template."
                raise ValidationError({name: message})

    @property
    def budget(self) -> int:
        return min(self.max_tokens, self.budget_cap or self.max_tokens)

    @property
    def capabilities(self) -> Capabilities:
        return self.provider.capabilities

    @property
    def behaviour(self) -> Behaviour:
        return behaviours_of([self.pk])[self.pk]

    def target(self) -> Target:
        boxes = {IMAGES: self.vision, TOOLS: self.tools}
        return self.provider.target(
            self.model,
            max_tokens=self.budget,
            temperature=self.temperature,
            reasoning=self.reasoning,
            context_window=self.context_window,
            unconfirmed=tuple(ability for ability, ticked in boxes.items() if not ticked),
        )


@constrained(
    not_negative=Q(input__gte=0, output__gte=0, cached_input__gte=0, cache_write__gte=0),
    per_call_not_negative=Q(per_call__gte=0),
)
class Price(models.Model):
    """USD per million tokens, and for each call, from a date on."""

    arm = models.ForeignKey(Arm, models.CASCADE, related_name="prices")
    input = models.FloatField(validators=between(0, MOST_USD))
    output = models.FloatField(validators=between(0, MOST_USD))
    cached_input = models.FloatField(null=True, blank=True, validators=between(0, MOST_USD))
    cache_write = models.FloatField(null=True, blank=True, validators=between(0, MOST_USD))
    per_call = models.FloatField(
        "each call",
        null=True,
        blank=True,
        validators=between(0, MOST_USD),
        help_text="For an answer that states no cost.",
    )
    tiers = models.JSONField(
        default=list,
        blank=True,
        help_text="Rates for the whole of a call whose input is `above` so many tokens.",
    )
    effective_from = models.DateTimeField(default=timezone.now)
    source = models.TextField(blank=True, editable=False, help_text="The list it was taken from.")

    @property
    def is_by_token(self) -> bool:
        return any((self.input, self.output, self.cached_input, self.cache_write, self.tiers))
