"""How many calls and tokens the probes take, known before any is made."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from django.core.exceptions import ValidationError
from django.db.models import Count, Max

from judging.probes.kinds import PROBES, recall
from judging.probes.kinds.probe import SEED
from models_registry.models import Arm
from models_registry.prices import cost, expected_prices
from models_registry.wire.messages import estimate_input
from models_registry.wire.text import BYTES_PER_TOKEN
from models_registry.wire.types import Request, Usage
from replay_sets.models import Prompt
from reviews.answers import worth_reusing
from reviews.models import Run, Workload

Part = tuple[str, int]  # a probe, and for recall a length: one replay set

# What a model that does not reason writes for one prompt.
OUTPUT_TOKENS = {"drift": 40, "truncation": 800, "citations": 40, "format": 120, "recall": 10}
QUICK_SHARE = 0.1
WINDOW_SHARE = 0.95  # leaves room for the answer


@dataclass(frozen=True)
class Size:
    """What is still to pay for one probe. Tokens are estimates."""

    probe: str
    title: str
    calls: int
    reused: int
    input_tokens: int
    output_tokens: int
    usd: float | None


@dataclass(frozen=True)
class Plan:
    lengths: list[int]
    probes: list[Size]
    calls: int
    usd: float | None


def parts(lengths: Iterable[int]) -> list[Part]:
    return [*((name, 0) for name in PROBES if name != "recall"), *(("recall", n) for n in lengths)]


def workload_lengths(replay_set_ids: Iterable[int]) -> list[int]:
    """Recall's lengths, up to the longest prompt of these sets."""
    prompts = Prompt.objects.filter(replay_set__in=replay_set_ids)
    longest = prompts.aggregate(size=Max("size", default=0))["size"]
    return recall.lengths_up_to(longest // BYTES_PER_TOKEN)


def arm_lengths(arm: Arm, *, whole_window: bool) -> list[int]:
    """Up to the arm's stated window, or else the longest prompt of the team's workloads."""
    if not whole_window:
        return workload_lengths(Workload.objects.values_list("replay_set", flat=True))
    if not arm.context_window:
        raise ValidationError({"whole_window": "This model states no context window."})
    return recall.lengths_up_to(int(arm.context_window * WINDOW_SHARE))


def prompt_count(part: Part, *, quick: bool) -> int:
    count = _measure(part)[0]
    return share_of(count, QUICK_SHARE) if quick else count


def share_of(count: int, share: float) -> int:
    """Enough prompts to cover a probe's groups."""
    return min(count, max(int(count * share), len(recall.DEPTHS)))


def whole_sizes(lengths: Iterable[int]) -> Counter[str]:
    """How many prompts each probe has."""
    counts = Counter[str]()
    for part in parts(lengths):
        counts[part[0]] += prompt_count(part, quick=False)
    return counts


@cache
def _measure(part: Part) -> tuple[int, float]:
    """How many prompts it has, and their mean tokens."""
    name, length = part
    if length:
        return recall.rounds(length) * len(recall.DEPTHS), length
    tokens = [estimate_input(Request(item.messages)) for item in PROBES[name].items()]
    return len(tokens), sum(tokens) / len(tokens)


def sizes(
    arms: Iterable[Arm], lengths: list[int], *, quick: bool = False, fresh: bool = False
) -> list[Size]:
    """For each probe, summed over the arms."""
    arms = list(arms)
    prices = expected_prices(arms)
    known = {} if fresh else _answered(arms)
    found = []
    for name, probe in PROBES.items():
        calls = reused = sent = 0
        usd = 0.0
        for arm, part in ((a, p) for a in arms for p in parts(lengths) if p[0] == name):
            wanted = prompt_count(part, quick=quick)
            new = max(0, wanted - known.get((arm.pk, part), 0))
            usage = Usage(
                round(new * _measure(part)[1]),
                output_tokens=new * OUTPUT_TOKENS[name],
                calls_without_cost=new,
            )
            calls, reused, sent = calls + new, reused + wanted - new, sent + usage.input_tokens
            usd += cost(usage, prices[arm.pk], round(_measure(part)[1])) if arm.pk in prices else 0
        priced = usd if len(prices) == len(arms) else None
        found.append(
            Size(name, probe.title, calls, reused, sent, calls * OUTPUT_TOKENS[name], priced)
        )
    return found


def plan(workload: Workload, arms: Iterable[Arm]) -> list[Size]:
    """The probes of an evaluation on these arms, should every challenger win its preference."""
    called = [arm for arm in arms if arm.capabilities.takes_test_calls]
    return sizes(called, workload_lengths([workload.replay_set_id]))


def _answered(arms: list[Arm]) -> dict[tuple[int, Part], int]:
    runs = (
        Run.objects.filter(arm__in=arms, reusable=True, replay_set__probe_set__seed=SEED)
        .exclude(arm__in=Arm.objects.applications())
        .filter(answers__outcome__gt="")
        .annotate(done=Count("answers"))
        .select_related("replay_set__probe_set")
    )
    return {
        (run.arm_id, (run.replay_set.probe_set.probe, run.replay_set.probe_set.length)): run.done
        for run in runs
        if worth_reusing(run)
    }


def arm_plan(
    arm: Arm, *, whole_window: bool = False, quick: bool = False, fresh: bool = False
) -> Plan:
    """What probing one arm would take."""
    lengths = arm_lengths(arm, whole_window=whole_window)
    probes = sizes([arm], lengths, quick=quick, fresh=fresh)
    usd = None if probes[0].usd is None else sum(size.usd or 0 for size in probes)
    return Plan(lengths, probes, sum(size.calls for size in probes), usd)
