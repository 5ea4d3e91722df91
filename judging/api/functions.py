"""Where a process that runs Python functions gets their calls, and hands in the results."""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.authentication import BearerOrCheckToken, scoped_token
from accounts.models import Token
from common.inputs import checked
from judging.api.fields import Strict
from models_registry.functions import Offer
from models_registry.models import Arm, Job, Provider
from models_registry.serializers import CodeField
from reviews.models import Contest, Evaluation, Run

MOST_FUNCTIONS, MOST_ID = 100, 2**62
ONLY_ITS_OWN = "This token can only serve the functions that its own checks brought."


class LoadedFunctionSerializer(Strict):
    arm = serializers.IntegerField(min_value=1, max_value=MOST_ID, help_text="Any of its models.")
    code = CodeField()


class TurnSerializer(Strict):
    process = serializers.UUIDField(help_text="The same in each of its requests.")
    functions = serializers.ListField(child=LoadedFunctionSerializer(), max_length=MOST_FUNCTIONS)
    evaluation = serializers.IntegerField(
        min_value=1,
        max_value=MOST_ID,
        default=None,
        allow_null=True,
        help_text="Only the calls that this one needs. A check token must name a check of its own.",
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
@authentication_classes([BearerOrCheckToken, SessionAuthentication])
def function_calls(request: Request) -> Response:
    """Hand in results and take new calls. Ask again within 15 seconds, or lose those running."""
    from models_registry.engine.function_turns import Turn  # slow to import, and seldom needed

    given, token = checked(TurnSerializer, request.data), scoped_token(request)
    code = {each["arm"]: each["code"] for each in given["functions"]}
    evaluation = _evaluation(given["evaluation"], token) if given["evaluation"] else None
    if token and code and not evaluation:
        raise PermissionDenied(ONLY_ITS_OWN)
    arm_of = _arms_by_provider(code.keys(), token)
    needed = _jobs_that_answer_for(evaluation, token) if evaluation else None
    offers = [
        Offer(provider, code[arm], None if needed is None else needed[provider])
        for provider, arm in arm_of.items()
    ]
    caller = f"token {token.pk}" if token else f"user {actor(request).pk}"
    turn = Turn(f"process {given['process']} of {caller}", offers)
    calls = turn.take(given["replies"], given["running"], is_last=given["is_last"])
    answer: dict[str, Any] = {
        "calls": [{"arm": arm_of[call.pop("provider")], **call} for call in calls],
        "notes": list(dict.fromkeys(turn.notes)),
        "status": evaluation and evaluation.job.status,
    }
    return Response(answer)


def _evaluation(pk: int, token: Token | None) -> Evaluation:
    found = Evaluation.objects.select_related("job").filter(pk=pk).first()
    if token and not (found and found.job.check_token_id == token.pk):
        raise PermissionDenied(ONLY_ITS_OWN)
    if found is None:
        raise serializers.ValidationError({"evaluation": f"There is no evaluation {pk}."})
    return found


def _arms_by_provider(arm_ids: Set[int], token: Token | None) -> dict[int, int]:
    """A token's check may call the team's function too, and the token must not answer for that."""
    arms = Arm.objects.filter(pk__in=arm_ids, provider__kind=Provider.Kind.FUNCTION)
    arms = arms.filter(provider__check_token_id=token.pk) if token else arms
    found = list(arms.values_list("provider", "pk"))
    if strays := arm_ids - {arm for _, arm in found}:
        if token:
            raise PermissionDenied(ONLY_ITS_OWN)
        raise serializers.ValidationError({"functions": f"Model {min(strays)} is no function."})
    return dict(found)


def _jobs_that_answer_for(evaluation: Evaluation, token: Token | None) -> dict[int, list[int]]:
    """By provider: its own job, and those that share its runs, which may hold calls it awaits."""
    own = Q(pk=evaluation.incumbent_run_id) | Q(pk__in=evaluation.contests.values("run"))
    runs = Run.objects.filter(own)
    others = Evaluation.objects.order_by()
    others = others.filter(job__check_token_id=token.pk) if token else others
    as_incumbent = others.filter(incumbent_run__in=runs)
    as_challenger = Contest.objects.filter(run__in=runs, evaluation__in=others).order_by()
    jobs = defaultdict(list)
    for provider, job in as_incumbent.values_list("incumbent_run__arm__provider", "job").union(
        as_challenger.values_list("run__arm__provider", "evaluation__job")
    ):
        jobs[provider].append(job)
    return jobs
