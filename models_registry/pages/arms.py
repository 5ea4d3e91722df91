from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from models_registry import arms, prices, providers
from models_registry.forms import ArmForm, PriceForm
from models_registry.models import Arm, Price, Provider
from models_registry.pages.onward import onward

ARMS = Arm.objects.select_related("provider")
PRICE_FIELDS = (*prices.RATES, "tiers")


@for_admins
def listing(request: UserRequest) -> HttpResponse:
    page = Paginator(ARMS.listed().order_by("-pk"), 100).get_page(request.GET.get("page"))
    current = prices.current_prices([arm.pk for arm in page])
    context = {
        "page": page,
        "rows": [(arm, current.get(arm.pk)) for arm in page],
        "has_provider": Provider.objects.callable().exists(),
    }
    return render(request, "registry/arms.html", context)


@for_admins
def new(request: UserRequest) -> HttpResponse:
    latest = Provider.objects.shown().callable().order_by("pk").last()
    initial = {"provider": request.GET.get("provider", latest)}
    form = ArmForm(request.POST or None, initial=initial)
    if form.is_valid():
        with showing_refusals(form):
            arm = arms.create_arm(actor=request.user, **form.cleaned_data)
            messages.success(request, f"Added the model {arm}.")
            _warn_if_unlisted(request, arm)
            return onward(request, arm.get_absolute_url())
    context = {"form": form, "has_provider": bool(latest), "is_application": form.is_application()}
    return render(request, "registry/arm_form.html", context)


@for_admins
def edit(request: UserRequest, pk: int) -> HttpResponse:
    arm = get_object_or_404(ARMS.callable(), pk=pk)
    form = ArmForm(request.POST or None, initial=arms.settings_of(arm))
    if form.is_valid():
        with showing_refusals(form):
            edited = arms.edit_arm(arm, actor=request.user, **form.cleaned_data)
            done = f"Saved {edited}." if edited == arm else f"Added {edited}. {arm} is unchanged."
            messages.success(request, done)
            _warn_if_unlisted(request, edited)
            return onward(request, edited.get_absolute_url())
    context = {
        "form": form,
        "arm": arm,
        "used": arms.is_used(arm),
        "has_provider": True,
        "is_application": form.is_application(),
    }
    return render(request, "registry/arm_form.html", context)


def _warn_if_unlisted(request: UserRequest, arm: Arm) -> None:
    """No refusal: lists leave out aliases and fine-tuned models."""
    listed = arm.provider.listed
    if listed.exists() and not listed.filter(name=arm.model).exists():
        messages.warning(request, f"{arm.provider} does not list “{arm.model}”. Check the name.")


@for_admins
@require_POST
def model_choices(request: UserRequest) -> HttpResponse:
    form = ArmForm(request.POST)
    form.is_valid()
    provider = form.cleaned_data.get("provider")
    if provider and provider.capabilities.is_application:
        return render(request, "registry/model_choices.html", {"is_application": True})
    result = providers.refresh_models(provider) if provider and provider.is_server else None
    names = providers.model_names(provider) if provider else []
    return render(request, "registry/model_choices.html", {"names": names, "result": result})


@for_admins
def detail(request: UserRequest, pk: int) -> HttpResponse:
    arm = get_object_or_404(ARMS, pk=pk)
    current = prices.current_prices([pk]).get(pk)
    listed = arms.listed_facts(arm).price
    rates = model_to_dict(current, PRICE_FIELDS) if current else None
    initial = model_to_dict(current, (*PRICE_FIELDS, "per_call")) if current else listed
    form = PriceForm(arm, request.POST or None, initial=initial)
    if form.is_valid():
        with showing_refusals(form):
            prices.add_price(arm, actor=request.user, tiers=form.tiers(), **form.cleaned_data)
            messages.success(request, "Saved the price.")
            return onward(request, arm.get_absolute_url())
    differs = listed and rates != {name: listed[name] for name in PRICE_FIELDS}
    context = {
        "arm": arm,
        "form": form,
        "current": current,
        "prices": arm.prices.order_by("-effective_from", "-id"),
        "listed": listed if differs else None,
    }
    return render(request, "registry/arm.html", context)


@for_admins
@require_POST
def remove_price(request: UserRequest, pk: int, price_id: int) -> HttpResponse:
    prices.remove_price(get_object_or_404(Price, arm=pk, pk=price_id), actor=request.user)
    messages.success(request, "Removed the price.")
    return redirect("arm", pk)


@for_admins
@require_POST
def delete(request: UserRequest, pk: int) -> HttpResponse:
    arm = get_object_or_404(ARMS, pk=pk)
    with reporting_refusals(request):
        arms.delete_arm(arm, actor=request.user)
        messages.success(request, f"Deleted {arm}.")
    return redirect("arms")
