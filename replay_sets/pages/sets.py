"""The list of sets, and one set: being built, failed or ready."""

from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from common.signals import ask
from models_registry.pages.onward import onward
from replay_sets import deleting, editing, overview
from replay_sets.building import starting
from replay_sets.models import Prompt, ReplaySet
from replay_sets.pages.forms import ResumeForm, SearchForm
from replay_sets.signals import workloads_wanted

PAGE = 25


def keeping_next(request: HttpRequest, url: str) -> str:
    wanted = request.GET.get("next")
    return f"{url}?{urlencode({'next': wanted})}" if wanted else url


def to_set(request: HttpRequest, replay_set: ReplaySet) -> HttpResponse:
    """To `?next=` once the set can be used, and until then to its page."""
    if replay_set.status == ReplaySet.Status.READY:
        return onward(request, replay_set.get_absolute_url())
    return redirect(keeping_next(request, replay_set.get_absolute_url()))


@for_admins
def listing(request: UserRequest) -> HttpResponse:
    sets = overview.teams_sets().defer("report").order_by("-pk")
    page = Paginator(sets, 50).get_page(request.GET.get("page"))
    return render(request, "replay_sets/list.html", {"page": page})


@for_admins
def detail(request: UserRequest, pk: int) -> HttpResponse:
    replay_set = get_object_or_404(overview.teams_sets(), pk=pk)
    progress = overview.progress_of(replay_set)
    moving = progress and not progress.paused and not editing.unapproved_build(replay_set)
    if request.headers.get("HX-Request"):
        if not moving:
            return HttpResponseClientRefresh()
        return render(request, "replay_sets/progress.html", {"progress": progress})
    if editing.unapproved_build(replay_set):
        return redirect(keeping_next(request, f"{replay_set.get_absolute_url()}sample/"))
    if replay_set.status == ReplaySet.Status.READY:
        return _ready(request, replay_set)
    form = ResumeForm(request.POST or None, initial=vars(progress) if progress else {})
    if form.is_valid():
        with showing_refusals(form):
            if "cancel" in request.POST:
                starting.BuildControls(replay_set).cancel(request.user)
            else:
                cap = form.cleaned_data["spend_cap_usd"]
                starting.BuildControls(replay_set).resume(request.user, spend_cap_usd=cap)
            return to_set(request, replay_set)
    context = {"set": replay_set, "progress": progress, "form": form}
    return render(request, "replay_sets/building.html", context)


def _ready(request: UserRequest, replay_set: ReplaySet) -> HttpResponse:
    mix = overview.mix_of(replay_set)
    form = SearchForm(request.GET, [share.category for share in mix])
    found = overview.search(replay_set, **(form.cleaned_data if form.is_valid() else {}))
    # A search reads every prompt, so it is run once, for the ids.
    page = Paginator(list(found.values_list("pk", flat=True)), PAGE).get_page(
        request.GET.get("page")
    )
    context = {
        "set": replay_set,
        "report": replay_set.report,
        "mix": mix,
        "lengths": overview.lengths_of(replay_set),
        "purged": replay_set.prompts.filter(purged=True).count(),
        "versions": editing.versions_of(replay_set).defer("report"),
        "workloads": [w for found in ask(workloads_wanted, replay_set=replay_set) for w in found],
        "why_it_stays": deleting.why_it_stays(replay_set),
        "form": form,
        "page": page,
        "prompts": Prompt.objects.filter(pk__in=page.object_list).order_by("pk"),
    }
    return render(request, "replay_sets/set.html", context)
