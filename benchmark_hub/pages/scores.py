"""Pages: the leaderboard, scorecards, imports and the archive."""

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from accounts.access import UserRequest, for_admins, for_readers
from benchmark_hub import archive, imports, ranks, runs, scorecards
from benchmark_hub.kinds import HEADLINE, KINDS
from benchmark_hub.pages.forms import ImportForm
from benchmark_hub.pages.frame import PAGE_SIZE, for_raw_readers, show
from common.forms import showing_refusals
from models_registry.models import Arm
from reviews.models import Workload


@for_readers
def leaderboard(request: UserRequest) -> HttpResponse:
    cards = scorecards.scorecards()
    scored = [kind for slug, kind in KINDS.items() if any(slug in card for card in cards.values())]
    by = KINDS.get(request.GET.get("sort", "")) or next(iter(scored), HEADLINE)
    arms = sorted(cards, key=lambda arm: arm.name.casefold())
    rows = {arm: row for arm in arms if (row := cards[arm].get(by.slug)) and row.score is not None}
    if request.GET.get("sort") != "arm":
        ranked = sorted(rows, key=lambda arm: rows[arm].standing, reverse="rising" in request.GET)
        arms = [*ranked, *(arm for arm in arms if arm not in rows)]
    # First the workload on which most of these arms were tried.
    tried = Q(evaluations__contests__run__arm__in=list(rows))
    workloads = Workload.objects.listed().annotate(
        tried=Count("evaluations__contests", filter=tried)
    )
    by_id = {str(each.pk): each for each in workloads.order_by("-tried", "name")}
    workload = by_id.get(request.GET.get("workload", "")) or next(iter(by_id.values()), None)
    return show(
        request,
        "leaderboard",
        workloads=by_id.values(),
        workload=workload,
        ranks=ranks.side_by_side(rows, workload) if workload and len(rows) > 1 else None,
        kinds=scored,
        uneven=[kind.name for kind in scored if scorecards.uneven(cards.values(), kind)],
        by=by,
        headline=HEADLINE,
        table=[(arm, [cards[arm].get(kind.slug) for kind in scored]) for arm in arms],
    )


@for_readers
def scorecard(request: UserRequest, arm: int) -> HttpResponse:
    owner = get_object_or_404(Arm.objects.select_related("provider"), pk=arm)
    card = scorecards.scorecard(owner)
    standing = [row.run.pk for row in card.values() if row.run]
    earlier = runs.finished().filter(arm=owner).exclude(pk__in=standing).reverse()[:PAGE_SIZE]
    return show(
        request,
        "scorecard",
        arm=owner,
        rows=[(kind, card.get(slug)) for slug, kind in KINDS.items()],
        headline=card.get(HEADLINE.slug),
        earlier=[scorecards.run_row(run) for run in earlier],
    )


@for_admins
def import_score(request: UserRequest) -> HttpResponse:
    form = ImportForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        with showing_refusals(form):
            fields = dict(form.cleaned_data)
            imported = imports.import_score(request.user, kind=fields.pop("benchmark"), **fields)
            return redirect("scorecard", imported.arm_id)
    context = {
        "heading": "Import a score",
        "lead": "It is flagged as imported wherever it shows. A full run of your own replaces it.",
        "form": form,
        "submit": "Import",
        "back": reverse("leaderboard"),
    }
    return render(request, "form_page.html", context)


@for_raw_readers
def archive_files(request: UserRequest) -> HttpResponse:
    page = Paginator(archive.files(), PAGE_SIZE).get_page(request.GET.get("page"))
    return show(request, "archive", page=page)


@for_raw_readers
def archive_file(request: UserRequest, path: str) -> StreamingHttpResponse:
    return archive.download(path)
