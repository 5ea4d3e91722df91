from typing import Any

from django import forms
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import remove_query_param, replace_query_param

from judging.reports.grid import word_index
from judging.reports.grid.filters import PairFilter
from judging.reports.grid.paging import Grid
from judging.reports.grid.texts import judge_opinions
from judging.verdicts.refresh import verdict_or_404
from reviews.models import Pair, Vote

PAGE = 100


class PairVoteSerializer(serializers.ModelSerializer):
    simulated = serializers.BooleanField(source="reviewer.simulated")

    class Meta:
        model = Vote
        fields = ["reviewer", "simulated", "score", "tags", "note"]


class PairSerializer(serializers.ModelSerializer):
    prompt = serializers.CharField(source="prompt.key")
    messages = serializers.JSONField(source="prompt.messages")
    category = serializers.CharField(source="prompt.category")
    challenger = serializers.CharField(source="challenger.text")
    incumbent = serializers.CharField(source="incumbent.text")
    score = serializers.FloatField(allow_null=True, help_text="The challenger's.")
    judge = serializers.SerializerMethodField()
    votes = PairVoteSerializer(source="opinions", many=True)
    in_memo = serializers.SerializerMethodField()

    class Meta:
        model = Pair
        fields = [
            "id", "position", "prompt", "messages", "category", "state", "score", "judge_score",
            "challenger", "incumbent", "judge", "votes", "in_memo",
        ]  # fmt: skip

    def get_judge(self, pair: Pair) -> list[dict[str, Any]]:
        return judge_opinions(pair)

    def get_in_memo(self, pair: Pair) -> bool:
        return hasattr(pair, "memo_example")


class PairPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    count = serializers.IntegerField(
        allow_null=True, help_text="Null where only reading many more pairs could tell."
    )
    results = PairSerializer(many=True)


FILTERS = [
    OpenApiParameter(
        name,
        int if isinstance(field, forms.IntegerField) else str,
        enum=[value for value, _ in getattr(field, "choices", ()) if value] or None,
    )
    for name, field in PairFilter.base_fields.items()
]


@extend_schema(parameters=FILTERS, responses=PairPageSerializer, operation_id="verdicts_pairs_list")
@api_view()
def pairs(request: Request, pk: int) -> Response:
    """The pairs behind a verdict, unmasked, with people's notes and the judge's reasons."""
    grid = Grid(verdict_or_404(pk), PairFilter(request.query_params))
    page, url = grid.page(PAGE), request.build_absolute_uri()
    if grid.search.terms:
        word_index.ask_for(grid.verdict.contest_id)
    url = remove_query_param(remove_query_param(url, "after"), "before")
    links = {
        "next": replace_query_param(url, "after", page.after) if page.after is not None else None,
        "previous": None
        if page.before is None
        else replace_query_param(url, "before", page.before),
    }
    return Response(PairPageSerializer({**links, "count": page.count, "results": page.pairs}).data)
