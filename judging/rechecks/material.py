"""Which prompts a recheck asks, and which earlier answers it compares the new ones with.

Prompts are never chosen by their stored answers. Those of a prompt that was chosen for its short or
steady answers would be partly luck, and the new ones would differ with no change of model.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from random import Random

from django.db.models import Avg, Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from common.errors import Conflict
from judging.models import Recheck, RecheckAnswer, Verdict
from judging.stats import model_change
from models_registry.models import Arm, Call
from models_registry.spend import cost_and_cap
from models_registry.wire.types import Outcome, Usage
from replay_sets.models import Prompt
from reviews.answers import latest_change, model_change_of
from reviews.models import Answer, Run

Result = Recheck.Result
STORED_REPEATS = 3
LAPSE = timedelta(days=7)  # without a recheck, after which a later evaluation's answers are used


@dataclass(frozen=True)
class Material:
    """The last three are as in `Recheck`."""

    arm: Arm
    prompts: list[int]
    replay_set_id: int
    run_id: int | None = None
    since_id: int | None = None

    def cost_and_cap(self) -> tuple[float | None, float | None]:
        """USD for one recheck, by what the arm has used on these prompts. None if unpriced."""
        used = Call.objects.filter(
            answer__prompt__in=self.prompts, arm=self.arm, outcome=Outcome.OK
        ).aggregate(sent=Avg("prompt_tokens", default=0), written=Avg("output_tokens", default=0))
        each = Usage(
            round(used["sent"]), output_tokens=round(used["written"]), calls_without_cost=1
        )
        return cost_and_cap([(self.arm, Recheck.CALLS, each)])


def material_for(arm: Arm) -> Material:
    """The same prompts as last time, where that can be."""
    if not arm.capabilities.can_be_called:
        raise Conflict(f"The answers of {arm} were uploaded, so there is no model to ask again.")
    if arm.provider.is_function:
        raise Conflict(f"{arm} runs only in your own process. Evaluate it again instead.")
    runs = list(_runs(arm))
    sound = next((run for run in runs if not model_change_of(run)), None)
    if going_on := _going_on(arm, sound):
        return going_on
    if not runs:
        raise Conflict(
            f"{arm} has no stored answers to compare with. It needs answers to at least"
            f" {model_change.FEWEST_PROMPTS} prompts, so evaluate it first."
        )
    run = sound or runs[0]
    return Material(arm, _choose_prompts(run), run.replay_set_id, sound.pk if sound else None)


def _runs(arm: Arm) -> Iterator[Run]:
    """Those with enough answers. First the oldest that a verdict rests on, then the newest."""
    resting = Verdict.objects.filter(
        Q(contest__run=OuterRef("pk")) | Q(evaluation__incumbent_run=OuterRef("pk")),
        stale_reason="",
        evaluation__is_check=False,
    )
    runs = arm.runs.filter(replay_set__internal=False).order_by("-pk")
    if arm.capabilities.is_application:  # each of its runs may be of other code
        ordered = list(runs)
    else:
        ordered = [*runs.filter(Exists(resting)).reverse(), *runs.filter(~Exists(resting))]
    enough = model_change.FEWEST_PROMPTS
    for run in ordered:
        if _complete(run.pk).values("prompt").distinct()[:enough].count() == enough:
            yield run


def _going_on(arm: Arm, sound: Run | None) -> Material | None:
    last = arm.rechecks.exclude(result__in=["", Result.FAILED]).order_by("pk").last()
    if not (last and last.finished_at):
        return None
    if (change := latest_change(arm.pk)) and change.first_seen > last.finished_at:
        return None
    has_lapsed = arm.capabilities.is_application or last.finished_at < timezone.now() - LAPSE
    if has_lapsed and sound and sound.created_at > last.finished_at:
        return None
    kept = Prompt.objects.filter(pk__in=last.answers.values("prompt"), purged=False)
    prompts = list(kept.order_by("pk").values_list("pk", flat=True))
    if len(prompts) < model_change.FEWEST_PROMPTS:
        return None
    if last.result == Result.CHANGED:
        return Material(arm, prompts, last.replay_set_id, since_id=last.pk)
    return Material(arm, prompts, last.replay_set_id, last.run_id, last.since_id or last.pk)


def _complete(run_id: int) -> QuerySet[Answer]:
    return Answer.objects.filter(run=run_id, outcome=Outcome.OK, prompt__purged=False)


def _choose_prompts(run: Run) -> list[int]:
    """At random: first those that have all their repeats, and last the longest quarter."""
    answered = _complete(run.pk).values_list("prompt", "prompt__size").annotate(Count("pk"))
    rows = list(answered.order_by("prompt"))
    Random(run.pk).shuffle(rows)
    long = sorted(size for _, size, _ in rows)[3 * len(rows) // 4]
    rows.sort(key=lambda row: (row[1] > long, -min(row[2], STORED_REPEATS)))
    return [prompt for prompt, _, _ in rows[: Recheck.CALLS]]


def compared_rechecks(recheck: Recheck) -> list[int]:
    """Those of its series that the test reads, in order, itself last."""
    series = Recheck.objects.filter(
        arm=recheck.arm_id, pk__range=(recheck.since_id or recheck.pk, recheck.pk)
    )
    ids = series.exclude(result=Result.FAILED).order_by("pk").values_list("pk", flat=True)
    return model_change.worth_keeping(list(ids))


def stored_answers(recheck: Recheck) -> model_change.Answers:
    """Only those from before the first recheck, since later ones may be of a changed model."""
    texts = defaultdict(list)
    if recheck.run_id:
        answers = _complete(recheck.run_id).filter(
            prompt__in=recheck.answers.values("prompt"),
            finished_at__lte=(recheck.since or recheck).created_at,
        )
        earliest = answers.order_by("prompt", "repeat").values_list("prompt", "pk")
        ids = defaultdict(list)
        for prompt, pk in earliest:
            ids[prompt].append(pk)
        wanted = [pk for each in ids.values() for pk in each[:STORED_REPEATS]]
        for answer in Answer.objects.filter(pk__in=wanted).order_by("pk"):
            texts[answer.prompt_id].append(_text(answer))
    return dict(texts)


def earlier_outcomes(recheck: Recheck) -> list[str]:
    """Of the stored answers to its prompts or, after a change, of the first recheck since."""
    if recheck.run_id:
        stored = Answer.objects.filter(
            run=recheck.run_id, prompt__in=recheck.answers.values("prompt")
        )
        return list(stored.values_list("outcome", flat=True))
    first = RecheckAnswer.objects.filter(recheck=recheck.since_id)
    return list(first.values_list("call__outcome", flat=True))


def answers_of(recheck_ids: list[int], version: str) -> list[model_change.Answers]:
    """The complete ones of each recheck, but for any that state another version than this."""
    complete = RecheckAnswer.objects.filter(
        recheck__in=recheck_ids,
        prompt__purged=False,
        call__outcome=Outcome.OK,
        call__model_version__in=[version, ""],
    ).exclude(  # under the arm's own budget, these would have been cut
        call__output_tokens__gt=F("recheck__arm__max_tokens"),
        call__output_tokens__lte=F("call__budget"),
    )
    texts: dict[int, dict[int, list[str]]] = {pk: {} for pk in recheck_ids}
    for each in complete.select_related("call").order_by("pk"):
        texts[each.recheck_id].setdefault(each.prompt_id, []).append(_text(each.call))
    return list(texts.values())


def _text(reply: Answer | Call) -> str:
    """With its tool calls, but not their ids, which are arbitrary."""
    functions = (call.get("function") or {} for call in reply.tool_calls or [])
    return reply.text + "".join(f"\n{f.get('name')} {f.get('arguments')}" for f in functions)
