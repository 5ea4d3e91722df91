"""Checks from CI, and the tokens that can do nothing else."""

from typing import Any

from django.db.models import F, QuerySet
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.authentication import SessionAuthentication
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, IsAdmin, actor
from accounts.authentication import BearerOrCheckToken, scoped_token
from accounts.models import Token
from accounts.services import credentials
from common.addresses import public_url
from common.errors import Conflict
from common.inputs import checked, reference
from judging.api.evaluations import EvaluationDetailSerializer
from judging.api.fields import PolicyField, Strict
from judging.api.reports import RegressionSerializer
from judging.checks import services, tokens
from judging.evaluations.services import EvaluationControls
from judging.models import Check
from judging.reports.regression import OUTCOMES, outcome_of, regression_report
from judging.reports.worst_pairs import worst_pairs
from judging.verdicts.refresh import current_verdicts
from models_registry.models import Job, Provider
from models_registry.serializers import CodeField, SpecSerializer
from models_registry.spend import spent_by_token
from replay_sets.models import ReplaySet
from reviews.models import Workload


class CheckTokenScheme(TokenScheme):
    """Its name in the API's description, apart from other tokens."""

    target_class = "accounts.authentication.BearerOrCheckToken"
    name, priority = "checkToken", 0


class ContestantSerializer(SpecSerializer):
    spec = serializers.CharField(max_length=701, required=False, allow_null=True)
    code = CodeField(required=False)


class NewCheckSerializer(Strict):
    workload = serializers.CharField(required=False, help_text="Its name.")
    replay_set = reference(
        ReplaySet.objects.all(), required=False, help_text="For admins, in place of a workload."
    )
    incumbent = ContestantSerializer(required=False, help_text="By default, the workload's.")
    challenger = ContestantSerializer(help_text="Without a `spec`, the default's.")
    judge = ContestantSerializer(required=False, help_text="By default, the workload's.")
    policy = PolicyField(required=False)
    max_drop = serializers.FloatField(min_value=0.01, max_value=0.49, required=False)
    commit = serializers.CharField(max_length=100, required=False, allow_blank=True)
    branch = serializers.CharField(max_length=255, required=False, allow_blank=True)

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        super().validate(values)
        if ("workload" in values) == ("replay_set" in values):
            raise serializers.ValidationError({"workload": "Give this or a prompt set."})
        return values


class CiCheckSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(source="pk", help_text="Also that of its evaluation.")
    workload = serializers.IntegerField(source="evaluation.workload_id")
    workload_name = serializers.CharField(source="evaluation.workload.name")
    outcome = serializers.SerializerMethodField(help_text=f"One of: {', '.join(OUTCOMES)}.")
    verdict = serializers.IntegerField(source="verdict.pk")
    incumbent_name = serializers.CharField(source="verdict.incumbent")
    challenger_name = serializers.CharField(source="verdict.challenger")
    created_at = serializers.DateTimeField(source="evaluation.created_at")
    url = serializers.SerializerMethodField(help_text="Its verdict's page.")

    class Meta:
        model = Check
        fields = [
            "id", "workload", "workload_name", "outcome", "commit", "branch", "token_name",
            "incumbent_name", "challenger_name", "max_drop", "verdict", "created_at", "url",
        ]  # fmt: skip

    def get_outcome(self, check: Check) -> str:
        return outcome_of(check)

    def get_url(self, check: Check) -> str:
        return public_url(check.verdict.get_absolute_url())


class CheckProgressSerializer(CiCheckSerializer):
    evaluation = EvaluationDetailSerializer()

    class Meta(CiCheckSerializer.Meta):
        fields = [*CiCheckSerializer.Meta.fields, "evaluation"]


class WorstPairSerializer(serializers.Serializer):
    prompt_id = serializers.CharField()
    category = serializers.CharField()
    score = serializers.FloatField(allow_null=True, help_text="The challenger's.")
    prompt = serializers.CharField(help_text="The last user turn.")
    incumbent = serializers.CharField()
    challenger = serializers.CharField()
    judge_reason = serializers.CharField()
    not_accepted = serializers.CharField(help_text="Why the challenger's answer was not, if so.")


class CheckReportSerializer(RegressionSerializer):
    worst_pairs = WorstPairSerializer(many=True)


class CheckQuery(serializers.Serializer):
    workload = serializers.IntegerField(source="evaluation__workload", required=False)
    branch = serializers.CharField(required=False)
    commit = serializers.CharField(
        source="commit__startswith", required=False, help_text="Or how it begins."
    )


@extend_schema_view(list=extend_schema(parameters=[CheckQuery]))
class Checks(viewsets.ReadOnlyModelViewSet):
    """Whether a change made things worse. A check token sees only the checks that it started."""

    authentication_classes = [BearerOrCheckToken, SessionAuthentication]
    queryset = Check.objects.none()
    lookup_value_converter = "int"

    def get_permissions(self) -> list[Any]:
        return [CanRead() if self.action == "list" else IsAdmin()]

    def get_queryset(self) -> QuerySet[Check]:
        return services.checks_seen_by(scoped_token(self.request)).annotate(
            id=F("pk")
        )  # to page by

    def get_serializer_class(self) -> type[CiCheckSerializer]:
        return CiCheckSerializer if self.action == "list" else CheckProgressSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**checked(CheckQuery, self.request.query_params))

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return services.brought_up_to_date(super().paginate_queryset(queryset) or [])

    def get_object(self) -> Check:
        found = super().get_object()
        # Cancelling refreshes the verdict itself, once it has its locks.
        return found if self.action == "cancel" else services.brought_up_to_date([found])[0]

    @extend_schema(request=NewCheckSerializer, responses={201: CheckProgressSerializer, 204: None})
    def create(self, request: Request) -> Response:
        """Start a check. 204 if the challenger is the default, so that nothing has changed."""
        given = checked(NewCheckSerializer, request.data)
        check = services.start(actor=actor(request), token=scoped_token(request), **given)
        if check is None:
            return Response(status=204)
        return Response(self.get_serializer(self.get_queryset().get(pk=check.pk)).data, 201)

    @extend_schema(responses=CheckReportSerializer)
    @action(detail=True)
    def report(self, request: Request, pk: int) -> Response:
        """Its result and worst pairs. 409 until it has finished, or if there is no telling."""
        check = self.get_object()
        if (status := check.evaluation.job.status) != Job.Status.FINISHED:
            raise Conflict(f"The check is {status}, so it has no result.")
        verdict = current_verdicts(evaluation=pk).get()
        report = regression_report(verdict, check.max_drop)
        return Response(report | {"worst_pairs": worst_pairs(verdict)})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop it for good."""
        EvaluationControls(self.get_object().evaluation).cancel(actor(request))
        return Response(self.get_serializer(self.get_object()).data)


class CapSerializer(Strict):
    spend_cap_usd = serializers.FloatField(help_text="For all its checks together.")


class NewCheckTokenSerializer(CapSerializer):
    name = serializers.CharField(max_length=100)
    workloads = serializers.ListField(child=reference(Workload.objects.all()))
    providers = serializers.ListField(
        child=reference(Provider.objects.callable()),
        required=False,
        help_text="Those that it may use besides that of the workload's default.",
    )
    addresses = serializers.ListField(
        child=serializers.CharField(max_length=500),
        required=False,
        help_text="Endpoints that it may send the prompts to. * stands for one word.",
    )


class CheckTokenSerializer(serializers.ModelSerializer):
    spent_usd = serializers.SerializerMethodField()

    class Meta:
        model = Token
        fields = [
            "id", "name", "user", "ending", "workloads", "providers", "addresses", "spend_cap_usd",
            "spent_usd", "created_at", "last_used_on",
        ]  # fmt: skip

    def get_spent_usd(self, token: Token) -> float:
        return spent_by_token(token.pk)


class IssuedCheckTokenSerializer(CheckTokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Not shown again.")

    class Meta(CheckTokenSerializer.Meta):
        fields = [*CheckTokenSerializer.Meta.fields, "token"]


class CheckTokens(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Tokens that can only run checks on given workloads, under a spend cap."""

    queryset = tokens.check_tokens()
    serializer_class = CheckTokenSerializer
    lookup_value_converter = "int"

    @extend_schema(request=NewCheckTokenSerializer, responses={201: IssuedCheckTokenSerializer})
    def create(self, request: Request) -> Response:
        secret = tokens.issue(
            actor=actor(request), **checked(NewCheckTokenSerializer, request.data)
        )
        made = CheckTokenSerializer(credentials.token_for(secret)).data
        return Response({**made, "token": secret}, status=201)

    @extend_schema(request=CapSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Change its cap. That holds for its running checks too."""
        token = self.get_object()
        tokens.set_cap(token, **checked(CapSerializer, request.data), actor=actor(request))
        return Response(CheckTokenSerializer(token).data)

    def perform_destroy(self, instance: Token) -> None:
        credentials.revoke_token(instance, actor=actor(self.request))
