from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.addresses import public_url
from common.inputs import checked, reference
from judging.api.fields import DownloadQuery, PolicyField, Strict, download_type
from judging.evaluations import follow_ups, services
from judging.evaluations.budgets import fit
from judging.evaluations.deleting import delete_evaluation
from judging.evaluations.plan import Plan, plan
from judging.evaluations.proposal import MOST_CHALLENGERS, Proposal
from judging.reports.choice import choice_of, choose, finalists
from judging.verdicts.refresh import current_verdicts
from models_registry import troubles, waiting
from models_registry.models import Arm, Job
from models_registry.serializers import CodeField
from models_registry.spend import spent
from replay_sets.models import ReplaySet
from reviews import exports
from reviews.models import Evaluation, Workload
from reviews.policy import MOST_VOTES


class ProposalSerializer(Strict):
    workload = reference(Workload.objects.all())
    challengers = serializers.ListField(
        child=reference(Arm.objects.all()), max_length=MOST_CHALLENGERS
    )
    judge = reference(
        Arm.objects.all(), required=False, allow_null=True, help_text="By default, the workload's."
    )
    policy = PolicyField(required=False, help_text="What differs from the workload's policy.")
    code = serializers.DictField(
        child=CodeField(),
        required=False,
        help_text="By each function's id under `arms/`, the only code that may answer for it.",
    )
    budget = serializers.FloatField(
        required=False,
        allow_null=True,
        min_value=0,
        help_text="In USD. It sets the spend cap, and the plan gives up what it must to fit.",
    )
    votes = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=MOST_VOTES,
        help_text="It sets the vote cap.",
    )


def _proposal(request: Request) -> Proposal:
    fields = dict(checked(ProposalSerializer, request.data))
    fields.setdefault("judge", fields["workload"].judge)
    limits = {name: fields.pop(name, None) for name in ("budget", "votes")}
    return fit(Proposal(**fields), **limits)


class ProgressSerializer(serializers.Serializer):
    total = serializers.IntegerField(source="answers_total")
    done = serializers.IntegerField(source="answers_done")


class EvaluationSerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(Job.Status.choices, source="job.status")
    reason = serializers.CharField(source="job.reason", help_text="Why it is paused.")
    incumbent = serializers.IntegerField(source="incumbent_run.arm_id")
    challengers = serializers.SerializerMethodField()
    verdicts = serializers.SerializerMethodField()
    answers = ProgressSerializer(source="*")
    policy = PolicyField()

    class Meta:
        model = Evaluation
        fields = [
            "id", "status", "reason", "workload", "replay_set", "incumbent", "challengers",
            "judge", "policy", "prompt_count", "answers", "verdicts", "created_at",
        ]  # fmt: skip

    def get_challengers(self, evaluation: Evaluation) -> list[int]:
        return [verdict.challenger_id for verdict in evaluation.verdicts.all()]

    def get_verdicts(self, evaluation: Evaluation) -> list[int]:
        return [verdict.pk for verdict in evaluation.verdicts.all()]


class ChoiceSerializer(serializers.Serializer):
    """Models' ids. Only a challenger that could be promoted is picked."""

    best = serializers.IntegerField(allow_null=True)
    cheapest_good_enough = serializers.IntegerField(allow_null=True)
    level_with_best = serializers.IntegerField(
        allow_null=True, help_text="A winner that only a run-off can tell apart from the best."
    )
    finalists = serializers.ListField(
        child=serializers.IntegerField(), help_text="Of a race that the judge decided alone."
    )
    summary = serializers.ListField(child=serializers.CharField(), help_text="The two lines.")


class EvaluationDetailSerializer(EvaluationSerializer):
    choice = serializers.SerializerMethodField()
    waiting_on = serializers.SerializerMethodField(help_text="Each follows “Waiting for”.")
    warnings = serializers.SerializerMethodField(help_text="Lowered budgets, and calls given up.")
    spent_usd = serializers.SerializerMethodField(help_text="Null while a model is unpriced.")
    url = serializers.SerializerMethodField(help_text="Its page.")
    review_url = serializers.SerializerMethodField(help_text="Where reviewers vote on it.")

    class Meta(EvaluationSerializer.Meta):
        fields = [
            *EvaluationSerializer.Meta.fields,
            "choice",
            "waiting_on",
            "warnings",
            "spent_usd",
            "url",
            "review_url",
        ]

    @extend_schema_field(ChoiceSerializer)
    def get_choice(self, evaluation: Evaluation) -> dict[str, Any]:
        field = list(current_verdicts(evaluation=evaluation))
        choice = choose(field)
        is_settled = choice.run_off and choice.run_off.sealed
        picks = {
            "best": choice.best.verdict,
            "cheapest_good_enough": choice.cheapest.verdict,
            "level_with_best": None if is_settled else choice.level_with,
        }
        return {name: verdict and verdict.challenger_id for name, verdict in picks.items()} | {
            "finalists": [verdict.challenger_id for verdict in finalists(field)],
            "summary": [pick.in_words(title) for title, pick in choice.lines],
        }

    def get_url(self, evaluation: Evaluation) -> str:
        return public_url(evaluation.get_absolute_url())

    def get_review_url(self, evaluation: Evaluation) -> str:
        return public_url(f"/review/?evaluation={evaluation.pk}")

    def get_waiting_on(self, evaluation: Evaluation) -> list[str]:
        return waiting.in_words(evaluation.job)

    def get_warnings(self, evaluation: Evaluation) -> list[str]:
        return troubles.warnings(evaluation.job)

    def get_spent_usd(self, evaluation: Evaluation) -> float | None:
        bill = spent(evaluation.job)
        return None if bill.unpriced else bill.usd


class ResumeSerializer(Strict):
    unknown = "This can't change once an evaluation has started."

    spend_cap_usd = serializers.FloatField(required=False, allow_null=True, min_value=0)
    vote_cap = serializers.IntegerField(required=False, allow_null=True, min_value=1)
    cost_route = serializers.BooleanField(required=False)

    def validate(self, changes: dict[str, Any]) -> dict[str, Any]:
        super().validate(changes)
        return {name: value for name, value in changes.items() if name in self.initial_data}


class MorePromptsSerializer(serializers.Serializer):
    replay_set = reference(ReplaySet.objects.all())


class EvaluationQuery(serializers.Serializer):
    workload = serializers.IntegerField(required=False)
    status = serializers.ChoiceField(Job.Status.choices, source="job__status", required=False)


@extend_schema_view(list=extend_schema(parameters=[EvaluationQuery]))
class Evaluations(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Challengers set against a workload's default."""

    queryset = Evaluation.objects.select_related("job", "incumbent_run").prefetch_related(
        "verdicts"
    )
    lookup_value_converter = "int"

    def get_serializer_class(self) -> type[EvaluationSerializer]:
        return EvaluationSerializer if self.action == "list" else EvaluationDetailSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        found = queryset.filter(**checked(EvaluationQuery, self.request.query_params))
        return found if self.detail else found.filter(is_check=False)

    def perform_destroy(self, instance: Evaluation) -> None:
        delete_evaluation(instance, actor(self.request))

    def _answer(self, evaluation: Evaluation, code: int = status.HTTP_200_OK) -> Response:
        fresh = self.get_queryset().get(pk=evaluation.pk)
        return Response(EvaluationDetailSerializer(fresh).data, status=code)

    @extend_schema(request=ProposalSerializer, responses={201: EvaluationDetailSerializer})
    def create(self, request: Request) -> Response:
        """Start an evaluation at once. If the very same contest is running, this gives that."""
        evaluation = services.start_once(_proposal(request), actor(request))
        return self._answer(evaluation, status.HTTP_201_CREATED)

    @extend_schema(request=ProposalSerializer, responses=Plan)
    @action(detail=False, methods=["post"], url_path="plan")
    def preview(self, request: Request) -> Response:
        """The votes, calls, days and dollars that this evaluation would take. It starts nothing."""
        return Response(plan(_proposal(request)).model_dump(mode="json"))

    @extend_schema(request=None, responses={201: EvaluationDetailSerializer})
    @action(detail=True, methods=["post"], url_path="run-off")
    def run_off(self, request: Request, pk: int) -> Response:
        """Start an evaluation between its two winners that can't be told apart."""
        proposal = follow_ups.run_off(choice_of(self.get_object()))
        return self._answer(services.start_once(proposal, actor(request)), status.HTTP_201_CREATED)

    @extend_schema(request=MorePromptsSerializer)
    @action(detail=True, methods=["post"], url_path="add-prompts")
    def add_prompts(self, request: Request, pk: int) -> Response:
        """Go on with the new prompts of another prompt set, keeping the votes so far."""
        evaluation, more = self.get_object(), checked(MorePromptsSerializer, request.data)
        services.add_prompts(evaluation, more["replay_set"], actor(request))
        return self._answer(evaluation)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, pk: int) -> Response:
        """Stop its calls and its reviews until it is resumed."""
        services.EvaluationControls(evaluation := self.get_object()).pause(actor(request))
        return self._answer(evaluation)

    @extend_schema(request=ResumeSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: int) -> Response:
        """Carry on, with a new spend cap, vote cap or cost route if given."""
        evaluation = self.get_object()
        changes = checked(ResumeSerializer, request.data)
        services.EvaluationControls(evaluation).resume(actor(request), **changes)
        return self._answer(evaluation)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop for good. Its answers stay, and later evaluations reuse them."""
        services.EvaluationControls(evaluation := self.get_object()).cancel(actor(request))
        return self._answer(evaluation)

    @extend_schema(parameters=[DownloadQuery], responses=OpenApiTypes.BINARY)
    @action(detail=True)
    def answers(self, request: Request, pk: int) -> HttpResponseBase:
        """Its finished answers, unmasked, as JSON Lines or CSV."""
        rows, columns = exports.answer_rows(self.get_object()), list(exports.ANSWER_COLUMNS)
        return exports.download(f"answers-{pk}", download_type(request), columns, rows)

    @extend_schema(parameters=[DownloadQuery], responses=OpenApiTypes.BINARY)
    @action(detail=True)
    def votes(self, request: Request, pk: int) -> HttpResponseBase:
        """Its votes, as JSON Lines or CSV. A score is the challenger's."""
        rows, columns = exports.vote_rows(self.get_object()), list(exports.VOTE_COLUMNS)
        return exports.download(f"votes-{pk}", download_type(request), columns, rows)
