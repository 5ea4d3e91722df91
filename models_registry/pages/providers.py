import os
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from common.inputs import reporting_refusals
from models_registry import providers, troubles
from models_registry.forms import EndpointForm, ModelServerForm, ProviderForm, TrialCallForm
from models_registry.models import Provider
from models_registry.naming import free_name
from models_registry.pages.onward import onward
from unseat.shared.presets import PRESETS, Preset

OFFERED = {name: p for name, p in PRESETS.items() if p.kind in Provider.MODEL_SERVER_KINDS}
SERVERS = Provider.objects.filter(kind__in=Provider.SERVER_KINDS)


@for_admins
def listing(request: UserRequest) -> HttpResponse:
    listed_arms = Count("arms", filter=Q(arms__for_checks=False))
    rows = Provider.objects.shown().annotate(arm_count=listed_arms).order_by("name")
    errors = troubles.by_provider()
    shown = [(provider, errors.get(provider.pk)) for provider in rows]
    return render(request, "registry/providers.html", {"providers": shown})


@for_admins
@sensitive_post_parameters("api_key", "headers")
def new(request: UserRequest) -> HttpResponse:
    chosen = request.GET.get("preset", "")
    preset = OFFERED.get(chosen)
    variables = preset.key_variables if preset else ()
    form = ModelServerForm(
        request.POST or None,
        initial=_from_preset(chosen, preset) if preset else None,
        variable=next((name for name in variables if os.environ.get(name)), ""),
    )
    if preset and preset.api_version:
        form.fields["base_url"].help_text = "Such as https://RESOURCE.openai.azure.com/openai."
    return _adding(request, form, {"presets": OFFERED, "chosen": chosen if preset else ""})


@for_admins
@sensitive_post_parameters("api_key", "headers")
def new_endpoint(request: UserRequest) -> HttpResponse:
    return _adding(request, EndpointForm(request.POST or None), {"trial_form": TrialCallForm()})


def _adding(request: UserRequest, form: ProviderForm, context: dict[str, Any]) -> HttpResponse:
    if "HX-Request" in request.headers:
        return _try_draft(request, form, None)
    if form.is_valid():
        with showing_refusals(form):
            made = providers.create_provider(actor=request.user, **form.cleaned_data)
            messages.success(request, f"Added the provider {made}.")
            return onward(request, f"{reverse('arm_new')}?provider={made.pk}")
    return render(request, form.template, context | {"form": form})


def _from_preset(name: str, preset: Preset) -> dict[str, Any]:
    return {
        "name": free_name(Provider, name),
        "kind": preset.kind,
        "base_url": preset.address_in(os.environ) or preset.base_url,
        "api_version": preset.api_version,
        "max_concurrency": preset.max_concurrency,
    }


@for_admins
@sensitive_post_parameters("api_key", "headers")
def edit(request: UserRequest, pk: int) -> HttpResponse:
    saved = get_object_or_404(SERVERS, pk=pk)
    form_class = EndpointForm if saved.is_endpoint else ModelServerForm
    form = form_class(request.POST or None, initial=model_to_dict(saved), saved=saved)
    if "HX-Request" in request.headers:
        return _try_draft(request, form, saved)
    if form.is_valid():
        with showing_refusals(form):
            changed = providers.update_provider(saved, actor=request.user, **form.cleaned_data)
            messages.success(request, f"Saved {changed}.")
            return onward(request, reverse("providers"))
    context = {"form": form, "provider": saved, "trial_form": TrialCallForm()}
    return render(request, form.template, context)


def _try_draft(request: UserRequest, form: ProviderForm, saved: Provider | None) -> HttpResponse:
    """Test what is on the form, before it is saved."""
    form.fields["name"].required = False
    form.fields.pop("same_models", None)
    if isinstance(form, EndpointForm):
        return _call_draft(request, form, saved)
    result = None
    if form.is_valid():
        with showing_refusals(form):
            result = providers.try_connection(providers.draft(saved, **form.cleaned_data))
    return render(request, "registry/connection.html", {"result": result, "form": form})


def _call_draft(request: UserRequest, form: EndpointForm, saved: Provider | None) -> HttpResponse:
    trial_form, result = TrialCallForm(request.POST), None
    if form.is_valid() and trial_form.is_valid():
        with showing_refusals(form):
            draft = providers.draft(saved, **form.cleaned_data)
            result = providers.try_endpoint(draft, actor=request.user, **trial_form.cleaned_data)
    context = {"result": result, "form": form, "trial_form": trial_form}
    return render(request, "registry/trial_call.html", context)


@for_admins
@require_POST
def test(request: UserRequest, pk: int) -> HttpResponse:
    result = providers.refresh_models(get_object_or_404(SERVERS, pk=pk))
    return render(request, "registry/connection.html", {"result": result})


@for_admins
@require_POST
def delete(request: UserRequest, pk: int) -> HttpResponse:
    provider = get_object_or_404(Provider, pk=pk)
    with reporting_refusals(request):
        providers.delete_provider(provider, actor=request.user)
        messages.success(request, f"Deleted {provider}.")
    return redirect("providers")
