"""Where a process that runs Python functions gets their calls, and hands in the results."""

from collections import defaultdict
from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.inputs import checked, reference
from judging.api.fields import Strict
from models_registry.functions import Offer
from models_registry.models import Arm, Job, Provider
from models_registry.serializers import CodeField
from reviews.models import Contest, Evaluation, Run

MOST_FUNCTIONS = 100


class LoadedFunctionSerializer(Strict):
    arm = serializers.IntegerField(min_value=1, max_value=2**62, help_text="Any of its arms.")
    code = CodeField()


class TurnSerializer(Strict):
    process = serializers.UUIDField(help_text="The same in each of its requests.")
    functions = serializers.ListField(child=LoadedFunctionSerializer(), max_length=MOST_FUNCTIONS)
    evaluation = reference(
        Evaluation.objects.select_related("job"),
        default=None,
        allow_null=True,
        help_text="Only the calls that this one needs.",
    )
    replies = serializers.DictField(
        child=serializers.CharField(),
        default=dict,
        help_text="By ticket, the JSON text of an object: `total_ms`, with `answer`, or with"
        " `error` and perhaps `traceback` or `timed_out`.",
    )
    running = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="The tickets of the calls that it still has. Any others are given out again.",
    )
    is_last = serializers.BooleanField(default=False, help_text="It is about to stop.")


class FunctionCallSerializer(serializers.Serializer):
    arm = serializers.IntegerField(help_text="As in `functions`.")
    ticket = serializers.CharField()
    input = serializers.JSONField(help_text="The function's one argument.")
    timeout = serializers.IntegerField(help_text="Seconds.")


class NextCallsSerializer(serializers.Serializer):
    calls = FunctionCallSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())
    status = serializers.ChoiceField(
        Job.Status.choices, allow_null=True, help_text="That of the `evaluation`."
    )


@extend_schema(request=TurnSerializer, responses=NextCallsSerializer, operation_id="function_calls")
@api_view(["POST"])
def function_calls(request: Request) -> Response:
    """Hand in results and take new calls. Ask again within 15 seconds, or lose those running."""
    from models_registry.engine.function_turns import Turn  # slow to import, and seldom needed

    given = checked(TurnSerializer, request.data)
    evaluation, code = given["evaluation"], {f["arm"]: f["code"] for f in given["functions"]}
    arms = Arm.objects.filter(pk__in=code, provider__kind=Provider.Kind.FUNCTION)
    found = list(arms.values_list("provider", "pk"))
    if strays := code.keys() - {arm for _, arm in found}:
        raise serializers.ValidationError({"functions": f"Arm {min(strays)} is no function."})
    arm_of = dict(found)
    needed = _jobs_that_answer_for(evaluation) if evaluation else None
    offers = [
        Offer(provider, code[arm], None if needed is None else needed[provider])
        for provider, arm in arm_of.items()
    ]
    turn = Turn(f"function:{actor(request).pk}:{given['process']}", offers)
    calls = turn.take(given["replies"], given["running"], is_last=given["is_last"])
    answer: dict[str, Any] = {
        "calls": [{"arm": arm_of[call.pop("provider")], **call} for call in calls],
        "notes": list(dict.fromkeys(turn.notes)),
        "status": evaluation and evaluation.job.status,
    }
    return Response(answer)


def _jobs_that_answer_for(evaluation: Evaluation) -> dict[int, list[int]]:
    """By provider: its own job, and those that share its runs, which may hold calls it awaits."""
    own = Q(pk=evaluation.incumbent_run_id) | Q(pk__in=evaluation.contests.values("run"))
    runs = Run.objects.filter(own)
    as_incumbent = Evaluation.objects.filter(incumbent_run__in=runs).order_by()
    as_challenger = Contest.objects.filter(run__in=runs).order_by()
    jobs = defaultdict(list)
    for provider, job in as_incumbent.values_list("incumbent_run__arm__provider", "job").union(
        as_challenger.values_list("run__arm__provider", "evaluation__job")
    ):
        jobs[provider].append(job)
    return jobs
