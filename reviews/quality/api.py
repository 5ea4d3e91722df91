"""Reviewers' records, votes, skips, flags, gold pairs and masked terms, for admins."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, pagination, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.models import User
from common.inputs import checked, reference
from reviews.models import WINNERS, Assignment, Flag, GoldPair, Kind, MaskedTerm, Pair, Tag, Vote
from reviews.quality import services
from reviews.quality.listing import SkipFilter, VoteFilter
from reviews.quality.records import Record, panel

Listed = mixins.ListModelMixin
done = extend_schema(request=None, responses={204: None})


class RecordOutput(serializers.Serializer):
    id = serializers.IntegerField(source="reviewer.pk")
    name = serializers.CharField(source="reviewer")
    excluded = serializers.BooleanField()
    votes = serializers.IntegerField()
    skips = serializers.IntegerField()
    median_seconds = serializers.FloatField(allow_null=True)
    left_share = serializers.FloatField(allow_null=True)
    tie_share = serializers.FloatField(allow_null=True)
    compared = serializers.IntegerField(help_text="Others' votes on the same pairs.")
    agreement = serializers.FloatField(allow_null=True)
    checks = serializers.IntegerField()
    checks_passed = serializers.IntegerField()
    outliers = serializers.ListField(child=serializers.CharField())


class ExclusionInput(serializers.Serializer):
    reason = serializers.CharField(max_length=500)


class Reviewers(viewsets.GenericViewSet):
    queryset = User.objects.all()
    serializer_class = RecordOutput

    def list(self, request: Request) -> Response:
        """Everyone who has voted or skipped."""
        records = panel().records
        page = self.paginate_queryset(User.objects.filter(pk__in=records)) or []
        return self.get_paginated_response(
            RecordOutput([records[person.pk] for person in page], many=True).data
        )

    def retrieve(self, request: Request, pk: str) -> Response:
        person = self.get_object()
        return Response(RecordOutput(panel().records.get(person.pk) or Record(person)).data)

    @extend_schema(request=ExclusionInput)
    @action(detail=True, methods=["post"])
    def exclude(self, request: Request, pk: str) -> Response:
        """Stop counting the reviewer's votes and skips, and recompute their verdicts."""
        services.exclude(actor(request), self.get_object(), **checked(ExclusionInput, request.data))
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def reinstate(self, request: Request, pk: str) -> Response:
        services.reinstate(actor(request), self.get_object())
        return self.retrieve(request, pk)


class StoredVote(serializers.ModelSerializer):
    evaluation = serializers.IntegerField()
    simulated = serializers.BooleanField()
    kind = serializers.CharField(help_text=", ".join(Kind.values))
    status = serializers.CharField(help_text=", ".join(Vote.Status.values))

    class Meta:
        model = Vote
        exclude = ["awaits_second"]


class ReviewQuery(serializers.Serializer):
    reviewer = serializers.IntegerField(required=False)
    evaluation = serializers.IntegerField(required=False)


class VoteQuery(ReviewQuery):
    pair = serializers.IntegerField(required=False)
    tag = serializers.ChoiceField(Tag.choices, required=False)
    kind = serializers.ChoiceField(Kind.choices, required=False)
    noted = serializers.BooleanField(required=False)
    disputed = serializers.BooleanField(required=False, help_text="Reviewers of it disagreed.")


@extend_schema_view(list=extend_schema(parameters=[VoteQuery]))
class Votes(Listed, viewsets.GenericViewSet):
    serializer_class = StoredVote

    def get_queryset(self) -> QuerySet[Vote]:
        wanted = VoteFilter(self.request.query_params)
        if not wanted.is_valid():
            raise ValidationError(wanted.errors.as_data())
        return wanted.votes().annotate(
            evaluation=F("pair__contest__evaluation"), simulated=F("reviewer__simulated")
        )

    @done
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: str) -> Response:
        """Stop counting the vote, and recompute its verdict."""
        services.withdraw_vote(actor(request), self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class StoredSkip(serializers.Serializer):
    pair = serializers.IntegerField(source="pair_id")
    reviewer = serializers.IntegerField(source="reviewer_id")
    evaluation = serializers.IntegerField()
    kind = serializers.CharField(help_text=", ".join(Kind.values))
    note = serializers.CharField()
    created_at = serializers.DateTimeField(source="expires_at")


class LatestSkipsFirst(pagination.CursorPagination):
    ordering = "-expires_at"
    page_size = 100


@extend_schema_view(list=extend_schema(parameters=[ReviewQuery]))
class Skips(Listed, viewsets.GenericViewSet):
    serializer_class = StoredSkip
    pagination_class = LatestSkipsFirst

    def get_queryset(self) -> QuerySet[Assignment]:
        wanted = SkipFilter(self.request.query_params)
        if not wanted.is_valid():
            raise ValidationError(wanted.errors.as_data())
        return wanted.skips().annotate(evaluation=F("contest__evaluation"))


class StoredFlag(serializers.ModelSerializer):
    class Meta:
        model = Flag
        fields = ["id", "pair", "reviewer", "reason", "note", "resolved", "created_at"]


class Flags(Listed, viewsets.GenericViewSet):
    queryset = Flag.objects.all()
    serializer_class = StoredFlag

    @done
    @action(detail=True, methods=["post"])
    def resolve(self, request: Request, pk: str) -> Response:
        services.resolve_flag(actor(request), self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class Gold(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    pair = reference(Pair.objects.all())
    winner = serializers.ChoiceField(list(WINNERS))


class GoldPairs(Listed, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    queryset = GoldPair.objects.all()
    serializer_class = Gold

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = services.mark_gold(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: GoldPair) -> None:
        services.unmark_gold(actor(self.request), instance.pair_id)


class Term(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    text = serializers.CharField(max_length=100)


class Terms(Listed, mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    queryset = MaskedTerm.objects.all()
    serializer_class = Term

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = services.add_term(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: MaskedTerm) -> None:
        services.remove_term(actor(self.request), instance)
