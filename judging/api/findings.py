from dataclasses import asdict

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import CanRead, actor
from common.inputs import checked, reference
from judging.api.fields import Strict
from judging.findings import confirming, report, watching
from judging.findings.figures import FindingsReport, ShownConfirmation
from judging.findings.listing import slice_with
from judging.findings.themes import searching
from judging.models import Slice, ThemeSearch, Verdict
from judging.verdicts.refresh import verdict_or_404
from models_registry import spend
from models_registry.models import Arm


@extend_schema(responses=FindingsReport, operation_id="verdicts_findings")
@api_view()
@permission_classes([CanRead])
def findings(request: Request, pk: int) -> Response:
    """Where the challenger loses, and how its answers differ. Ask again while it is `building`."""
    verdict, viewer = verdict_or_404(pk), actor(request)
    found = report.findings_report(verdict, viewer)
    if not viewer.is_admin:
        hidden = {"slices": {"__all__": {"prompts"}}}
        return Response(found.model_dump(mode="json", exclude=hidden))
    report.add_prompt_ids(verdict, found.slices)
    return Response(found.model_dump(mode="json"))


class NamesSerializer(Strict):
    shown = serializers.BooleanField()


@extend_schema(request=NamesSerializer, responses=NamesSerializer)
@api_view(["POST"])
def names(request: Request, pk: int) -> Response:
    """Let readers see the present names of topics, metadata values and themes, or hide them."""
    verdict, asked = verdict_or_404(pk), checked(NamesSerializer, request.data)
    report.share_names(verdict, asked["shown"], actor(request))
    return Response(asked)


def _slice(verdict: Verdict, slice_id: str) -> Slice:
    if (found := slice_with(verdict, slice_id)) is None:
        raise Http404
    return found


class OfferSerializer(serializers.Serializer):
    votes = serializers.IntegerField()
    fresh = serializers.BooleanField(help_text="The judge has not scored these prompts either.")


@extend_schema(methods=["GET"], responses=OfferSerializer)
@extend_schema(methods=["POST"], request=None, responses=ShownConfirmation)
@api_view(["GET", "POST"])
def confirmation(request: Request, pk: int, slice_id: str) -> Response:
    """GET gives the price in votes of confirming a weak slice, and POST asks reviewers for them."""
    verdict = verdict_or_404(pk)
    if request.method != "POST":
        offer = confirming.offer(verdict, _slice(verdict, slice_id))
        return Response({"votes": len(offer.pairs), "fresh": offer.fresh})
    confirming.confirm(_slice(verdict, slice_id), actor(request))
    asked = confirming.confirmations(verdict_or_404(pk), actor(request))[-1]
    return Response(asked.model_dump(mode="json"))


class NewCategorySerializer(Strict):
    name = serializers.CharField(max_length=100, write_only=True)
    replay_set = serializers.IntegerField(read_only=True)
    detail = serializers.CharField(read_only=True)


@extend_schema(request=NewCategorySerializer, responses=NewCategorySerializer)
@api_view(["POST"])
def category(request: Request, pk: int, slice_id: str) -> Response:
    """Make the slice a category, in a new version of the workload's prompt set."""
    chosen = _slice(verdict_or_404(pk), slice_id)
    name = checked(NewCategorySerializer, request.data)["name"]
    made, said = watching.make_category(chosen, name, actor(request))
    return Response({"replay_set": made.pk, "detail": said})


class ThemeArmSerializer(Strict):
    arm = reference(Arm.objects.all())


class ThemeCapSerializer(Strict):
    spend_cap_usd = serializers.FloatField(required=False)


class ThemeStartSerializer(ThemeArmSerializer, ThemeCapSerializer):
    pass


class ThemePlanSerializer(serializers.Serializer):
    pairs_to_propose = serializers.IntegerField()
    pairs_to_count = serializers.IntegerField()
    calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    usd = serializers.FloatField(allow_null=True)
    spend_cap_usd = serializers.FloatField(allow_null=True, help_text="If none is given.")


class ThemeSearchSerializer(serializers.ModelSerializer):
    status = serializers.CharField(source="job.status")
    reason = serializers.CharField(source="job.reason")
    spend_cap_usd = serializers.FloatField(source="job.spend_cap_usd")
    spent_usd = serializers.SerializerMethodField()

    class Meta:
        model = ThemeSearch
        fields = ["id", "arm", "status", "reason", "spend_cap_usd", "spent_usd", "counted"]

    def get_spent_usd(self, search: ThemeSearch) -> float:
        return spend.spent(search.job).usd


@extend_schema(parameters=[ThemeArmSerializer], responses=ThemePlanSerializer)
@api_view()
def theme_plan(request: Request, pk: int) -> Response:
    """The calls, tokens and cost of having this model look for themes."""
    verdict, asked = verdict_or_404(pk), checked(ThemeArmSerializer, request.query_params)
    return Response(asdict(searching.plan(verdict, **asked)))


@extend_schema(methods=["GET"], responses=ThemeSearchSerializer)
@extend_schema(
    methods=["POST"], request=ThemeStartSerializer, responses={201: ThemeSearchSerializer}
)
@api_view(["GET", "POST"])
def themes(request: Request, pk: int) -> Response:
    """POST starts a search for themes, and GET says how far the latest is."""
    verdict = verdict_or_404(pk)
    if request.method != "POST":
        return _latest(verdict)
    search = searching.start(verdict, actor(request), **checked(ThemeStartSerializer, request.data))
    return Response(ThemeSearchSerializer(search).data, status=201)


@extend_schema(request=ThemeCapSerializer, responses=ThemeSearchSerializer)
@api_view(["POST"])
def resume_themes(request: Request, pk: int) -> Response:
    """Carry on, under a new cap if one is given."""
    verdict, changes = verdict_or_404(pk), checked(ThemeCapSerializer, request.data)
    searching.ThemeControls(verdict).resume(actor(request), **changes)
    return _latest(verdict)


@extend_schema(request=None, responses=ThemeSearchSerializer)
@api_view(["POST"])
def cancel_themes(request: Request, pk: int) -> Response:
    searching.ThemeControls(verdict := verdict_or_404(pk)).cancel(actor(request))
    return _latest(verdict)


def _latest(verdict: Verdict) -> Response:
    if (search := searching.latest_search(verdict)) is None:
        raise Http404
    return Response(ThemeSearchSerializer(search).data)
