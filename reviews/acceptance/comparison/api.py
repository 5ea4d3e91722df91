from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from reviews.acceptance.comparison.prompts import add_texts, prompt_rows
from reviews.acceptance.comparison.table import evaluation_by, runs_of, table
from reviews.acceptance.missing_scores import ask_for_missing_scores, missing_scores, score_again


class MeanScoreSerializer(serializers.Serializer):
    mean = serializers.FloatField()
    lowest = serializers.FloatField(allow_null=True, help_text="The lowest mean of one repeat.")
    highest = serializers.FloatField(allow_null=True)
    answers = serializers.IntegerField()


class ArmStandingSerializer(serializers.Serializer):
    arm = serializers.IntegerField(source="arm.pk")
    name = serializers.CharField(source="arm")
    incumbent = serializers.BooleanField()
    model_versions = serializers.ListField(child=serializers.CharField())
    answers = serializers.IntegerField()
    failed = serializers.FloatField(allow_null=True, help_text="A share of the answers sent.")
    modes = serializers.DictField(child=serializers.IntegerField())
    accepted = serializers.FloatField(allow_null=True)
    unscored = serializers.IntegerField()
    scoring_stopped = serializers.CharField(help_text="Why its scores are missing, or empty.")
    score = MeanScoreSerializer(allow_null=True)
    erratic_prompts = serializers.IntegerField()
    failed_checks = serializers.DictField(child=serializers.IntegerField())


class ArmTableSerializer(serializers.Serializer):
    replay_set_sha256 = serializers.CharField()
    date = serializers.DateTimeField()
    prompts = serializers.IntegerField()
    draws = serializers.IntegerField(help_text="A common prompt can be drawn many times.")
    repeats = serializers.IntegerField(help_text="Of each draw.")
    scored_by = serializers.CharField(help_text="`checks`, `rubric` or `endpoint`.")
    out_of = serializers.FloatField(allow_null=True)
    arms = ArmStandingSerializer(many=True)


class RepeatSerializer(serializers.Serializer):
    repeat = serializers.IntegerField()
    state = serializers.CharField(
        help_text="An outcome, `refusal`, `rejected`, `unsupported`, or empty."
    )
    accepted = serializers.BooleanField(allow_null=True)
    score = serializers.FloatField(allow_null=True)
    failed_checks = serializers.ListField(child=serializers.CharField())


class ArmRepeatsSerializer(serializers.Serializer):
    arm = serializers.IntegerField(source="arm.pk")
    repeats = RepeatSerializer(many=True)


class PromptRepeatsSerializer(serializers.Serializer):
    prompt = serializers.CharField(source="key")
    category = serializers.CharField()
    swing = serializers.FloatField(help_text="How far a model's repeats differ, from 0 to 1.")
    arms = ArmRepeatsSerializer(many=True)


class TableView(APIView):
    @extend_schema(responses=ArmTableSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The models, ranked by failures and then by mean score."""
        return Response(ArmTableSerializer(table(evaluation_by(pk))).data)


class NumberedPages(PageNumberPagination):
    page_size = 100


class PromptsView(GenericAPIView):
    pagination_class = NumberedPages
    serializer_class = PromptRepeatsSerializer

    @extend_schema(responses=PromptRepeatsSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """Every repeat of the sample's prompts, the most erratic first."""
        evaluation = evaluation_by(pk)
        page = self.paginate_queryset(prompt_rows(evaluation, runs_of(evaluation), None)) or []
        add_texts(page)
        return self.get_paginated_response(PromptRepeatsSerializer(page, many=True).data)


class ScoreAgainView(APIView):
    @extend_schema(
        request=None,
        responses=inline_serializer("ScoredAgain", {"answers": serializers.IntegerField()}),
    )
    def post(self, request: Request, pk: int) -> Response:
        """Ask the rubric's judge or the endpoint again for the scores that it did not give."""
        return Response({"answers": score_again(evaluation_by(pk), actor(request))})


class MissingScoresSerializer(serializers.Serializer):
    calls = serializers.IntegerField(help_text="To the rubric's judge or the endpoint.")


class MissingScoresView(APIView):
    @extend_schema(responses=MissingScoresSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many calls it takes to score the answers of models whose contest ended early."""
        return Response({"calls": missing_scores(evaluation_by(pk)).calls})

    @extend_schema(request=None, responses=MissingScoresSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Make those calls. The evaluation runs until the scores are in."""
        return Response({"calls": ask_for_missing_scores(evaluation_by(pk), actor(request))})
