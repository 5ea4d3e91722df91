"""Reviewing over REST. Answers hold listed fields only, and none of them tells the arms apart."""

from uuid import UUID

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import CanReview, actor
from common.inputs import checked
from reviews.models import Assignment, Choice, Evaluation, Flag, Tag
from reviews.reviewing import queue, voting

LONGEST_NOTE = 2000
SOURCES = "A list of `title` and `text`. Empty unless both sides have sources."
STEPS = "A list of `name`, `input` and `output`. Empty unless both sides have steps."


class NextInput(serializers.Serializer):
    evaluation = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=2**63 - 1
    )


class BlindPairOutput(serializers.Serializer):
    lease = serializers.UUIDField()
    messages = serializers.JSONField(source="prompt.messages")
    tools = serializers.JSONField(source="prompt.tools", allow_null=True)
    tool_choice = serializers.JSONField(source="prompt.tool_choice", allow_null=True)
    response_format = serializers.JSONField(source="prompt.response_format", allow_null=True)
    reference = serializers.CharField(source="facts.reference")
    metadata = serializers.JSONField(source="facts.metadata", help_text="Texts, by name.")
    left = serializers.CharField()
    right = serializers.CharField()
    left_sources = serializers.JSONField(source="left_workings.sources", help_text=SOURCES)
    right_sources = serializers.JSONField(source="right_workings.sources", help_text=SOURCES)
    left_steps = serializers.JSONField(source="left_workings.steps", help_text=STEPS)
    right_steps = serializers.JSONField(source="right_workings.steps", help_text=STEPS)
    asks_guess = serializers.BooleanField(help_text="Whether a guess may follow the vote.")


class NoteInput(serializers.Serializer):
    note = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_NOTE)


class VoteInput(NoteInput):
    choice = serializers.ChoiceField(Choice.choices)
    tags = serializers.ListField(
        child=serializers.ChoiceField(Tag.choices), required=False, max_length=20
    )


class VoteOutput(serializers.Serializer):
    id = serializers.UUIDField(help_text="The lease. A serial number would count others' votes.")
    choice = serializers.ChoiceField(Choice.choices)


class GuessInput(serializers.Serializer):
    challenger = serializers.ChoiceField([Choice.LEFT.value, Choice.RIGHT.value])


class FlagInput(NoteInput):
    reason = serializers.ChoiceField(Flag.Reason.choices)


class ReviewView(APIView):
    permission_classes = [CanReview]

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Assignment.DoesNotExist):
            exc = Http404("You hold no such lease.")
        return super().handle_exception(exc)


class NextView(ReviewView):
    @extend_schema(request=NextInput, responses={200: BlindPairOutput, 204: None})
    def post(self, request: Request) -> Response:
        """Lease the next pair, or get the one already held. 204 when nothing waits."""
        evaluation = checked(NextInput, request.data).get("evaluation")
        if pair := queue.next_pair(actor(request), evaluation):
            return Response(BlindPairOutput(pair).data)
        if evaluation and not Evaluation.objects.filter(pk=evaluation).exists():
            raise serializers.ValidationError({"evaluation": ["There is no such evaluation."]})
        return Response(status=status.HTTP_204_NO_CONTENT)


class VoteView(ReviewView):
    @extend_schema(request=VoteInput, responses={201: VoteOutput})
    def post(self, request: Request, lease: UUID) -> Response:
        """Vote. The same vote sent again changes nothing."""
        vote = voting.record_vote(actor(request), lease, **checked(VoteInput, request.data))
        return Response({"id": lease, "choice": vote.choice}, status=status.HTTP_201_CREATED)


class SkipView(ReviewView):
    @extend_schema(request=NoteInput, responses={204: None})
    def post(self, request: Request, lease: UUID) -> Response:
        """Pass the pair on to the next reviewer."""
        voting.skip(actor(request), lease, **checked(NoteInput, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)


class UndoView(ReviewView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, lease: UUID) -> Response:
        """Take back your last vote or skip. Its pair is the next one that you get."""
        voting.undo(actor(request), lease)
        return Response(status=status.HTTP_204_NO_CONTENT)


class GuessView(ReviewView):
    @extend_schema(request=GuessInput, responses={204: None})
    def post(self, request: Request, lease: UUID) -> Response:
        """After the vote, where the pair `asks_guess`: which side was the challenger's?"""
        voting.record_guess(actor(request), lease, checked(GuessInput, request.data)["challenger"])
        return Response(status=status.HTTP_204_NO_CONTENT)


class FlagView(ReviewView):
    @extend_schema(request=FlagInput, responses={204: None})
    def post(self, request: Request, lease: UUID) -> Response:
        """Tell the admins that something is wrong with the pair."""
        voting.flag(actor(request), lease, **checked(FlagInput, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)
