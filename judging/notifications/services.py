"""Every change to a webhook."""

import secrets
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts import audit
from accounts.models import User
from common import sealing
from judging.models import Event, Webhook

PLAIN_FIELDS = ("name", "host", "events", "slack", "active")  # no secret is among them


@transaction.atomic
def add_webhook(*, actor: User, **fields: Any) -> tuple[Webhook, str]:
    """From a `name` and a `url`. Returns it with its signing secret."""
    hook = Webhook(events=Event.values)
    secret = _new_secret(hook)
    _assign(hook, fields)
    hook.save()
    audit.record(actor, "webhook.created", hook, host=hook.host, events=hook.events)
    return hook, secret


@transaction.atomic
def change_webhook(hook: Webhook, *, actor: User | None, **fields: Any) -> Webhook:
    hook.refresh_from_db(from_queryset=Webhook.objects.select_for_update(no_key=True))
    before = {name: getattr(hook, name) for name in PLAIN_FIELDS}
    _assign(hook, fields)
    hook.save()
    changes = {
        name: getattr(hook, name) for name in PLAIN_FIELDS if getattr(hook, name) != before[name]
    }
    if "url" in fields:
        changes["host"] = hook.host
    if changes:
        audit.record(actor, "webhook.changed", hook, **changes)
    return hook


@transaction.atomic
def replace_secret(hook: Webhook, *, actor: User) -> str:
    secret = _new_secret(hook)
    hook.save(update_fields=["sealed_secret"])
    audit.record(actor, "webhook.secret_replaced", hook)
    return secret


@transaction.atomic
def delete_webhook(hook: Webhook, *, actor: User) -> None:
    audit.record(actor, "webhook.deleted", hook, host=hook.host)
    hook.delete()


def _new_secret(hook: Webhook) -> str:
    secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
    hook.sealed_secret = sealing.seal(secret)
    return secret


def _assign(hook: Webhook, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if name == "url":
            hook.host, hook.sealed_url = _host(value), sealing.seal(value)
        else:
            setattr(hook, name, value)
    hook.slack |= hook.host == "hooks.slack.com"  # it refuses any other shape
    hook.events = [event for event in Event.values if event in hook.events]


def _host(address: str) -> str:
    with suppress(ValueError):
        url = urlsplit(address)
        plain = address.isprintable() and " " not in address
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.netloc.rpartition("@")[2].lower()
    raise ValidationError({"url": "Give a whole address, starting with https:// or http://."})
