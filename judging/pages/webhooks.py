import json
from datetime import datetime

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import UserRequest, for_admins
from accounts.pages import once
from common.forms import KeepsNewerSaves, showing_refusals
from judging.models import Delivery, Event, Webhook
from judging.notifications import deliveries, services


class NewWebhookForm(forms.Form):
    name = forms.CharField(max_length=100)
    url = forms.CharField(
        label="Address",
        max_length=2000,
        help_text="It is stored encrypted, and only its host is shown again.",
        widget=forms.URLInput({"placeholder": "https://", "autocomplete": "off"}),
    )
    slack = forms.BooleanField(label="Post a Slack message instead of JSON data", required=False)
    events = forms.MultipleChoiceField(
        choices=Event.choices,
        initial=Event.values,
        widget=forms.CheckboxSelectMultiple,
        help_text="Only the first is blind. Keep the others out of a channel that reviewers read.",
    )


class WebhookForm(KeepsNewerSaves, NewWebhookForm):
    url = forms.CharField(
        label="New address", required=False, max_length=2000, widget=forms.URLInput
    )
    active = forms.BooleanField(label="Switched on", required=False)


@for_admins
def webhooks(request: UserRequest) -> HttpResponse:
    latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk")[:1]
    hooks = Webhook.objects.order_by("name").annotate(
        last_status=Subquery(latest.values("status")), last_at=Subquery(latest.values("created_at"))
    )
    return render(request, "webhooks/list.html", {"hooks": hooks})


@for_admins
def add(request: UserRequest) -> HttpResponse:
    form = NewWebhookForm(request.POST or None)
    if form.is_valid():
        with showing_refusals(form):
            hook, secret = services.add_webhook(actor=request.user, **form.cleaned_data)
            if not hook.slack:
                _show_secret(request, secret)
            return redirect(hook)
    context = {"heading": "Add a webhook", "form": form, "submit": "Add", "back": "/webhooks/"}
    return render(request, "form_page.html", context)


@for_admins
def edit(request: UserRequest, pk: int) -> HttpResponse:
    hook = get_object_or_404(Webhook, pk=pk)
    form = WebhookForm(
        request.POST or None, initial=forms.model_to_dict(hook, services.PLAIN_FIELDS)
    )
    if form.is_valid():
        with showing_refusals(form):
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            return redirect(services.change_webhook(hook, actor=request.user, **changes))
    context = {"heading": f"Edit {hook}", "form": form, "back": hook.get_absolute_url()}
    return render(request, "form_page.html", context)


@for_admins
@never_cache
def webhook(request: UserRequest, pk: int) -> HttpResponse:
    hook = get_object_or_404(Webhook, pk=pk)
    page = Paginator(hook.deliveries.order_by("-pk"), 50).get_page(request.GET.get("page"))
    rows = [
        (
            delivery,
            json.dumps(json.loads(delivery.body), indent=2, ensure_ascii=False),
            [each | {"at": datetime.fromisoformat(each["at"])} for each in delivery.attempts],
        )
        for delivery in page
    ]
    context = {"hook": hook, "page": page, "rows": rows, "once": once.take(request)}
    return render(request, "webhooks/detail.html", context)


@for_admins
@require_POST
def send_test(request: UserRequest, pk: int) -> HttpResponse:
    return _report(request, deliveries.send_test(get_object_or_404(Webhook, pk=pk)))


@for_admins
@require_POST
def resend(request: UserRequest, pk: int, delivery_id: int) -> HttpResponse:
    delivery = get_object_or_404(get_object_or_404(Webhook, pk=pk).deliveries, pk=delivery_id)
    deliveries.send_again(delivery)
    return _report(request, delivery)


@for_admins
@require_POST
def replace_secret(request: UserRequest, pk: int) -> HttpResponse:
    hook = get_object_or_404(Webhook, pk=pk)
    _show_secret(request, services.replace_secret(hook, actor=request.user))
    return redirect(hook)


@for_admins
@require_POST
def delete(request: UserRequest, pk: int) -> HttpResponse:
    hook = get_object_or_404(Webhook, pk=pk)
    services.delete_webhook(hook, actor=request.user)
    messages.success(request, f"Deleted the webhook {hook}.")
    return redirect("webhooks")


def _show_secret(request: UserRequest, secret: str) -> None:
    note = "The receiver checks signatures with it. Copy it now: it is not shown again."
    once.keep(request, secret, label="Signing secret", note=note)


def _report(request: UserRequest, delivery: Delivery) -> HttpResponse:
    for attempt in delivery.attempts[-1:]:
        answer = f" The receiver answered {attempt['status']}." if attempt["status"] else ""
        if attempt["error"]:
            messages.error(request, f"Not delivered.{answer} {attempt['error']}")
        else:
            messages.success(request, f"Delivered.{answer}")
    return redirect(delivery.webhook)
