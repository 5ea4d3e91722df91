"""What a run would ask and cost, before anything is spent."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import orjson
from django.core.exceptions import ValidationError
from django.db.models import Avg

from benchmark_hub import samples
from benchmark_hub.kinds.base import Kind
from benchmark_hub.models import Benchmark, HubSettings, Sample
from benchmark_hub.tools.definitions import MOST_TURNS, PART_CHARACTERS
from models_registry.models import Arm
from models_registry.prices import cost, expected_prices
from models_registry.wire.messages import estimate_input
from models_registry.wire.text import BYTES_PER_TOKEN
from models_registry.wire.types import Usage
from replay_sets.models import Prompt
from reviews.arm_requests import request_for
from reviews.models import Answer

JUDGE_TRIES = 2
JUDGE_INPUT_TOKENS, JUDGE_OUTPUT_TOKENS = 200, 300
TYPICAL_TURNS = 5
MOST_VOTES = 15
REQUEST_FIELDS = ("provider_id", "model", "system_prompt", "temperature", "max_tokens", "reasoning")


@dataclass(frozen=True)
class Bill:
    calls: int
    usd: float | None  # None if an arm has no price


@dataclass(frozen=True)
class Plan:
    sample: Sample
    arm: Arm
    judge: Arm | None
    attempts: int
    search_url: str

    @property
    def definition(self) -> Kind:
        return self.sample.benchmark.definition

    @cached_property
    def prompts(self) -> list[Prompt]:
        return list(self.sample.replay_set.prompts.order_by("pk"))

    @cached_property
    def prompts_to_send(self) -> list[Prompt]:
        return [prompt for prompt in self.prompts if not self.why_skipped(prompt)]

    def why_skipped(self, prompt: Prompt) -> str:
        if prompt.tools and not self.arm.tools:
            return "It needs a model with tools."
        if samples.question_of(prompt).image and not self.arm.vision:
            return "It has an image, and the model takes text only."
        return prompt.meta.get("skip", "")

    @cached_property
    def parameters(self) -> str:
        """The same for two runs that send the same requests, whatever their arms are called."""
        called = filter(None, (self.arm, self.judge))
        arms = [[getattr(arm, name) for name in REQUEST_FIELDS] for arm in called]
        keys = [prompt.key for prompt in self.prompts_to_send]
        settings = [self.sample.sha256, keys, arms, self.attempts, bool(self.search_url)]
        return sha256(orjson.dumps(settings)).hexdigest()

    @cached_property
    def notes(self) -> list[str]:
        notes = []
        if skipped := len(self.prompts) - len(self.prompts_to_send):
            reason = next(filter(None, map(self.why_skipped, self.prompts)))
            notes.append(f"{skipped} of {len(self.prompts)} will be skipped. The first: {reason}")
        if self.definition.tools and self.prompts_to_send and not self.search_url:
            notes.append("No search service is set, so the model can only read pages by address.")
        if self.judge and self.judge.model == self.arm.model:
            notes.append("The model is its own judge, and may favour itself.")
        return notes

    @cached_property
    def likely(self) -> Bill:
        """With replies as long as this arm's earlier ones on the benchmark, or typical ones."""
        earlier = self.arm.benchmark_runs.filter(sample__benchmark__kind=self.definition.slug)
        answers = Answer.objects.filter(run__in=earlier.values("run"), output_tokens__gt=0)
        output = answers.aggregate(mean=Avg("output_tokens"))["mean"]
        output = min(round(output or self.definition.typical_output_tokens), self.arm.budget)
        return self._bill(output, TYPICAL_TURNS, 1, JUDGE_OUTPUT_TOKENS)

    @cached_property
    def most(self) -> Bill:
        """If every reply used its whole completion budget."""
        judge_output = self.judge.budget if self.judge else 0
        return self._bill(self.arm.budget, MOST_TURNS, JUDGE_TRIES, judge_output)

    def _bill(self, output: int, turns: int, judge_tries: int, judge_output: int) -> Bill:
        count, turns = len(self.prompts_to_send), turns if self.definition.tools else 1
        lengths = [
            estimate_input(request_for(prompt, self.arm.system_prompt))
            for prompt in self.prompts_to_send
        ]
        sent, longest = sum(lengths), max(lengths, default=0)
        # Each turn sends all the earlier replies and tool results again.
        resent = turns * (turns - 1) // 2 * (output + PART_CHARACTERS // BYTES_PER_TOKEN)
        calls = count * turns * self.attempts
        used = Usage((sent * turns + count * resent) * self.attempts, output_tokens=calls * output)
        parts = [(self.arm, replace(used, calls_without_cost=calls))]
        if self.judge:
            shown = judge_tries * (sent + count * (output + JUDGE_INPUT_TOKENS))
            parts.append(
                (self.judge, Usage(shown, output_tokens=count * judge_tries * judge_output))
            )
            calls += count * judge_tries
        prices = expected_prices(arm for arm, _ in parts)
        if any(arm.pk not in prices for arm, _ in parts):
            return Bill(calls, None if calls else 0)
        return Bill(calls, sum(cost(used, prices[arm.pk], longest) for arm, used in parts))


def plan(
    benchmark: Benchmark,
    arm: Arm,
    judge: Arm | None = None,
    size: int | None = None,
    quarter: str = "",
    votes: int | None = None,
) -> Plan:
    definition = benchmark.definition
    if not arm.capabilities.takes_test_calls:
        raise ValidationError({"arm": f"{arm} is uploaded answers, and cannot be called."})
    if judge and not judge.capabilities.can_judge:
        raise ValidationError({"judge": f"{judge} is not a model, so it can't judge."})
    if definition.needs_judge and not judge:
        raise ValidationError({"judge": f"{definition.name} needs a judge."})
    if votes and not definition.takes_votes:
        raise ValidationError({"votes": f"{definition.name} is not scored by majority vote."})
    return Plan(
        samples.sample_of(benchmark, size, quarter),
        arm,
        judge if definition.needs_judge else None,
        votes or definition.attempts,
        HubSettings.current().search_url if definition.tools else "",
    )
