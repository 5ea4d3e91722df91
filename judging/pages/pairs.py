from django.core.paginator import Paginator
from django.forms import Select
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from accounts.access import UserRequest, for_admins
from judging.reports.pairs import PairFilter, judge_opinions, pairs_of
from judging.verdicts.refresh import verdict_or_404
from judging.verdicts.scores import with_scores
from replay_sets.models import Prompt
from reviews.models import Pair

PAGE = 50
MOST_CATEGORIES = 200


@for_admins
def pairs(request: UserRequest, pk: int) -> HttpResponse:
    verdict, form = verdict_or_404(pk), PairFilter(request.GET)
    prompts = Prompt.objects.filter(replay_set=verdict.evaluation.replay_set_id).exclude(
        category=""
    )
    names = prompts.order_by("category").values_list("category", flat=True).distinct()
    form.fields["category"].widget = Select(
        choices=[("", "Any"), *((name, name) for name in names[:MOST_CATEGORIES])]
    )
    found = pairs_of(verdict, **(form.cleaned_data if form.is_valid() else {}))
    page = Paginator(found.prefetch_related("prompt"), PAGE).get_page(request.GET.get("page"))
    context = {"verdict": verdict, "form": form, "page": page}
    return render(request, "verdicts/pairs.html", context)


@for_admins
def pair(request: UserRequest, pk: int, position: int) -> HttpResponse:
    verdict, form = verdict_or_404(pk), PairFilter(request.GET)
    pairs = with_scores().select_related("prompt", "challenger", "incumbent")
    found = get_object_or_404(
        pairs.prefetch_related("judgments__call"), contest=verdict.contest_id, position=position
    )
    positions = pairs_of(verdict, **(form.cleaned_data if form.is_valid() else {})).values_list(
        "position", flat=True
    )
    context = {
        "verdict": verdict,
        "pair": found,
        "sides": [
            ("Challenger", verdict.challenger, found.challenger),
            ("Incumbent", verdict.incumbent, found.incumbent),
        ],
        "votes": found.votes.select_related("reviewer").order_by("pk"),
        "flags": found.flags.filter(resolved=False).select_related("reviewer").order_by("pk"),
        "opinions": judge_opinions(found),
        "previous": positions.filter(position__lt=position).last(),
        "next": positions.filter(position__gt=position).first(),
    }
    return render(request, "verdicts/pair.html", context)


@for_admins
def pair_by_id(request: UserRequest, pk: int) -> HttpResponse:
    """For the reviewers' pages, which know nothing of verdicts."""
    found = get_object_or_404(Pair, pk=pk)
    return redirect("verdict_pair", found.contest.verdict.pk, found.position)
