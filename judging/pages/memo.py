from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins, for_readers
from common.inputs import reporting_refusals
from judging.reports.memo import examples
from judging.reports.memo.document import memo_of
from judging.verdicts.refresh import verdict_or_404


@for_readers
def memo(request: UserRequest, pk: int) -> HttpResponse:
    verdict = verdict_or_404(pk)
    context = {
        "verdict": verdict,
        "memo": memo_of(verdict, request.user),
        "blind": examples.STILL_BLIND * examples.must_stay_blind(verdict),
    }
    return render(request, "memo/page.html", context)


@for_admins
@require_POST
def example(request: UserRequest, pk: int, position: int) -> HttpResponse:
    """It goes back to the grid or the pair, with the filters that it was sent from."""
    verdict = verdict_or_404(pk)
    with reporting_refusals(request):
        change = examples.drop if "drop" in request.POST else examples.pick
        change(verdict, position, request.user)
    query = f"?{request.GET.urlencode()}" if request.GET else ""
    if "from_grid" in request.POST:
        return redirect(f"{reverse('verdict_pairs', args=[pk])}{query}#pair-{position}")
    return redirect(reverse("verdict_pair", args=[pk, position]) + query)
