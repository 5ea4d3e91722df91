"""The review page. Its script fetches each pair as HTML from here, and votes over REST."""

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_reviewers
from reviews import blinding
from reviews.masking import mask_note
from reviews.models import Assignment, Contest, Flag, Tag
from reviews.rendering import transcript
from reviews.rendering.differences import word_diff
from reviews.reviewing import queue
from reviews.reviewing.api import LONGEST_NOTE
from reviews.reviewing.blind_pairs import load_blind_pair
from reviews.reviewing.progress import progress, voted

TAG_KEYS = {"w": Tag.WRONG, "l": Tag.TOO_LONG, "i": Tag.IGNORES_FORMAT, "m": Tag.MADE_UP_SOURCE}


class PairRequest(forms.Form):
    evaluation = forms.IntegerField(required=False, min_value=1)
    ahead = forms.BooleanField(required=False)
    reading = forms.UUIDField(required=False, help_text="A lease to renew.")
    have = forms.UUIDField(required=False, help_text="A lease whose HTML the page has.")


@for_reviewers
@never_cache
def review(request: UserRequest) -> HttpResponse:
    context = {
        "evaluation": _pair_request(request.GET).cleaned_data["evaluation"],
        "votes": voted(request.user).count(),
        "tags": TAG_KEYS,
        "flag_reasons": Flag.Reason,
        "longest_note": LONGEST_NOTE,
    }
    return render(request, "review/page.html", context)


@for_reviewers
@require_POST
def pair(request: UserRequest) -> HttpResponse:
    wanted = _pair_request(request.POST).cleaned_data
    if wanted["reading"]:
        queue.renew(request.user, wanted["reading"])
    assignment = queue.lease(request.user, wanted["evaluation"], wanted["ahead"])
    if assignment is None:
        return JsonResponse({"lease": None})
    html = "" if assignment.pk == wanted["have"] else _html(assignment)
    return JsonResponse({"lease": assignment.pk, "asksGuess": assignment.asks_guess, "html": html})


@for_reviewers
@never_cache
def own_progress(request: UserRequest) -> HttpResponse:
    return render(request, "review/progress.html", {"progress": progress(request.user)})


@for_reviewers
@require_POST
def leave(request: UserRequest) -> HttpResponse:
    queue.leave(request.user)
    return HttpResponse(status=204)


def _pair_request(data: QueryDict) -> PairRequest:
    form = PairRequest(data)
    if not form.is_valid():
        raise BadRequest(f"This is not a valid {next(iter(form.errors))}.")
    return form


def _html(assignment: Assignment) -> str:
    shown = load_blind_pair(assignment)
    evaluation, name, guidelines, *simulated = Contest.objects.values_list(
        "evaluation",
        "evaluation__workload__name",
        "evaluation__workload__guidelines",
        "evaluation__incumbent_run__arm__simulated",
        "run__arm__simulated",
    ).get(pk=assignment.contest_id)
    terms, asked = blinding.terms_of_evaluations([evaluation]), transcript(shown.prompt)
    diffs = word_diff(shown.left, shown.right)
    context = {
        "workload": mask_note(name, terms),
        "guidelines": mask_note(guidelines, terms, asked),
        "simulated": any(simulated),
        "prompt": shown.prompt,
        "transcript": asked,
        "facts": shown.facts,
        "sides": zip(
            ["left", "right"],
            [shown.left, shown.right],
            [shown.left_workings, shown.right_workings],
            diffs or ["", ""],
            strict=True,
        ),
        "nearly_match": bool(diffs),
    }
    return render_to_string("review/pair.html", context)
