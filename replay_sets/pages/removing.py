"""Purging a prompt or a whole set, and deleting a set."""

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from common.signals import ask
from replay_sets import deleting, editing, overview, purging
from replay_sets.models import Prompt, ReplaySet
from replay_sets.pages.forms import PurgeForm
from replay_sets.signals import answers_counted


@never_cache
@for_admins
def purge(request: UserRequest, pk: int) -> HttpResponse:
    """The prompt that `?id=` names."""
    replay_set = get_object_or_404(overview.teams_sets(), pk=pk)
    prompt = get_object_or_404(replay_set.prompts, key=request.GET.get("id", ""), purged=False)
    form, found = _form(request, replay_set), purging.Purge(prompt)
    if found.in_doubt:
        form.ask_about(found.in_doubt)
    if form.is_valid():
        with showing_refusals(form):
            purging.purge(replay_set, prompt.key, request.user, **form.cleaned_data)
            messages.success(request, "The prompt, its copies and their answers are erased.")
            return redirect(replay_set)
    doomed = Prompt.objects.filter(pk__in=found.stored.chosen(not found.in_doubt))
    return _confirm(request, replay_set, form, doomed, prompt=prompt)


@never_cache
@for_admins
def purge_whole(request: UserRequest, pk: int) -> HttpResponse:
    replay_set = get_object_or_404(overview.teams_sets(), pk=pk, status=ReplaySet.Status.READY)
    form = _form(request, replay_set)
    if form.is_valid():
        with showing_refusals(form):
            purging.purge_whole(replay_set, request.user, **form.cleaned_data)
            messages.success(request, "The set's prompts and their answers are erased.")
            return redirect(replay_set)
    versions, stored = editing.versions_of(replay_set), Prompt.objects.filter(purged=False)
    doomed = stored.filter(replay_set__in=versions)
    twins = doomed.filter(size=OuterRef("size"), messages=OuterRef("messages"))
    elsewhere = stored.filter(Exists(twins), replay_set__internal=False)
    others = _by_set(elsewhere.exclude(replay_set__in=versions))
    return _confirm(request, replay_set, form, doomed, others=others)


def _form(request: UserRequest, replay_set: ReplaySet) -> PurgeForm:
    form = PurgeForm(request.POST if request.method == "POST" else None)
    if not editing.versions_of(replay_set).filter(version__gt=replay_set.version).exists():
        del form.fields["keep_edited"]
    return form


def _confirm(
    request: UserRequest,
    replay_set: ReplaySet,
    form: PurgeForm,
    doomed: QuerySet[Prompt],
    **context: object,
) -> HttpResponse:
    context |= {
        "set": replay_set,
        "form": form,
        "sets": _by_set(doomed),
        "answers": sum(ask(answers_counted, prompts=doomed)),
    }
    return render(request, "replay_sets/purge.html", context)


def _by_set(prompts: QuerySet[Prompt]) -> list[tuple[ReplaySet, int]]:
    counts = dict(prompts.order_by().values_list("replay_set").annotate(Count("pk")))
    return [
        (each, counts[each.pk]) for each in ReplaySet.objects.filter(pk__in=counts).order_by("pk")
    ]


@for_admins
@require_POST
def delete(request: UserRequest, pk: int) -> HttpResponse:
    replay_set = get_object_or_404(overview.teams_sets(), pk=pk)
    with reporting_refusals(request):
        deleting.delete_set(replay_set, request.user)
        messages.success(request, f"Deleted {replay_set}.")
        return redirect("replay_sets")
    return redirect(replay_set)
