"""Adding, changing and testing providers.

Once its arms have answered, a provider's kind is fixed, and so are an application's template and
answer path. A key or a header is never sent to a new address.
"""

import json
import os
import re
from typing import TYPE_CHECKING, Any

import httpx
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q
from django.forms import model_to_dict

from accounts import audit
from accounts.models import User
from common import sealing
from common.errors import Conflict
from common.phrases import listed
from models_registry import jobs
from models_registry.models import Provider, Spend, Throttle
from models_registry.models.registry import ListedModel
from models_registry.naming import lock_names
from models_registry.wire.secrets import checked_headers
from models_registry.wire.types import Listing
from unseat.shared import presets

if TYPE_CHECKING:
    from models_registry.wire.application.trial_call import TrialCall

SETTINGS = (
    "name", "kind", "base_url", "max_concurrency", "requests_per_minute", "timeout",
    "api_version", "budget_field", "request_template", "answer_path",
)  # fmt: skip
ENDPOINT_SHAPE = ("request_template", "answer_path")
LIMITS = ["max_concurrency", "requests_per_minute", "timeout"]
SECRET_PARAMETER = re.compile(r"(?i)(^|[-_]|api)(key|token|secret|password|sig|signature)$|^code$")
KEY = re.compile(r"[!-~]{0,8192}")


def draft(
    saved: Provider | None = None,
    *,
    api_key: str | None = None,
    key_from_environment: bool = False,
    headers: dict[str, str] | str | None = None,
    **fields: Any,
) -> Provider:
    """A provider with these changes, checked but not stored.

    An `api_key` or `headers` of None keeps what is stored, which never follows a new address.
    """
    provider = Provider.objects.get(pk=saved.pk) if saved else Provider()
    for name, value in fields.items():
        setattr(provider, name, value)
    if provider.is_server:
        check = checked_endpoint if provider.is_endpoint else checked_address
        provider.base_url = check(provider.base_url)
    _check_shape(provider)
    if provider.base_url.endswith(presets.AZURE_V1) and provider.api_version[:1].isdigit():
        provider.api_version = ""
    if provider.api_version and not provider.kind.startswith("openai"):
        raise ValidationError({"api_version": "Azure's addressing is for OpenAI's formats only."})
    if key_from_environment and not api_key:
        api_key = presets.key_for_address(provider.base_url, os.environ)
        if not api_key:
            message = "The server's environment has no key for this address."
            raise ValidationError({"key_from_environment": message})
    if api_key is not None:
        provider.sealed_key = sealing.seal(_checked_key(api_key))
        provider.key_from_command = fields.get("key_from_command", False)
    if headers is not None:
        provider.sealed_headers = _sealed_headers(headers)
        provider.headers_from_command = fields.get("headers_from_command", False)
    if saved and saved.base_url != provider.base_url:
        _refuse_to_move_secrets(saved, api_key, headers)
    return provider


def _check_shape(provider: Provider) -> None:
    # Slow to import, and few requests need them.
    from models_registry.wire.application.endpoint import check_path
    from models_registry.wire.application.inputs import check_template

    provider.answer_path = provider.answer_path.removeprefix("$.")  # as JSONPath begins
    for name, check in zip(ENDPOINT_SHAPE, (check_template, check_path), strict=True):
        if not getattr(provider, name):
            continue
        if not provider.is_endpoint:
            raise ValidationError({name: "This is for an application, whose kind is http."})
        try:
            check(getattr(provider, name))
        except ValueError as error:
            raise ValidationError({name: str(error)}) from None


def _refuse_to_move_secrets(saved: Provider, api_key: object, headers: object) -> None:
    problems = {}
    if saved.sealed_key and api_key is None:
        problems["api_key"] = "Enter the key again to send it to a new address."
    if saved.sealed_headers and headers is None:
        problems["headers"] = "Enter the headers again to send them to a new address."
    if problems:
        raise ValidationError(problems)


def _sealed_headers(headers: dict[str, str] | str) -> str:
    parsed = parsed_headers(headers)
    return sealing.seal(json.dumps(parsed) if parsed else "")


def parsed_headers(headers: dict[str, str] | str) -> dict[str, str]:
    try:
        return checked_headers(headers)
    except ValueError as error:
        raise ValidationError({"headers": str(error)}) from None


def checked_address(base_url: str) -> str:
    address = presets.tidy_address(base_url)
    url = _parsed_address(address)
    if url.userinfo or "?" in address or "#" in address:
        problem = "Leave out any password, ? or #. The key and API version have their own fields."
        raise ValidationError({"base_url": problem})
    return str(url)


def checked_endpoint(address: str) -> str:
    """It is called just as it is written, with any query and final slash."""
    url = _parsed_address(address.strip())
    if url.userinfo or any(map(SECRET_PARAMETER.search, url.params)):
        problem = "An address is shown on pages, so give its password or key as a header."
    elif "#" in address:
        problem = "Leave out the # and what follows it."
    else:
        return str(url)
    raise ValidationError({"base_url": problem})


def _parsed_address(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        whole = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        whole = False
    if not whole or re.search(r"[\s\[\]]", address.replace(f"[{url.host}]", "")):
        problem = "Enter an address that starts with http:// or https://."
        raise ValidationError({"base_url": problem})
    return url


def _checked_key(api_key: str) -> str:
    key = api_key.strip().removeprefix("Bearer ")
    if not KEY.fullmatch(key):
        raise ValidationError({"api_key": "A key is one word of ASCII characters. Copy it again."})
    return key


@transaction.atomic
def create_provider(*, actor: User | None, **fields: Any) -> Provider:
    lock_names()
    provider = draft(**fields)
    provider.full_clean()
    provider.save()
    audit.record(actor, "provider.created", provider, **model_to_dict(provider, SETTINGS))
    return provider


@transaction.atomic
def update_provider(
    saved: Provider, *, actor: User, same_models: bool = False, **fields: Any
) -> Provider:
    """`same_models` vouches that a new address serves the very models that the old one did."""
    lock_names()
    saved.refresh_from_db()
    has_limits = saved.is_function and fields.keys() <= set(LIMITS)
    if not (saved.is_server or has_limits):
        but = f" but {listed(LIMITS)}" if saved.is_function else ""
        raise Conflict(f"This provider is no server, so it has no settings to change{but}.")
    provider = draft(saved, **fields)
    provider.full_clean()
    moved = provider.base_url != saved.base_url
    _refuse_to_change_its_arms(saved, provider, moved and not same_models)
    provider.save()
    if moved:
        provider.listed.all().delete()
    before, after = model_to_dict(saved, SETTINGS), model_to_dict(provider, SETTINGS)
    changes = {name: [before[name], new] for name, new in after.items() if new != before[name]}
    if provider.sealed_key != saved.sealed_key:
        changes["api_key"] = ["replaced" if provider.sealed_key else "removed"]
    if provider.sealed_headers != saved.sealed_headers:
        changes["headers"] = ["replaced" if provider.sealed_headers else "removed"]
    if changes:
        audit.record(actor, "provider.changed", provider, **changes)
        # What the old settings ran into need not hold back the new ones.
        Throttle.objects.filter(provider=provider).update(blocked_until=None, next_request_at=None)
        jobs.wake_driver()
    return provider


def _refuse_to_change_its_arms(saved: Provider, edited: Provider, moved_unvouched: bool) -> None:
    if edited.capabilities != saved.capabilities and saved.arms.exists():
        raise ValidationError({"kind": "Its models can't change from or to applications."})
    if not has_answered(saved):
        return
    advice = "Its models have answers from {}. Add a new provider for the new one"
    for name in ("kind", *ENDPOINT_SHAPE):
        if getattr(edited, name) != getattr(saved, name):
            raise ValidationError({name: advice.format("this format") + "."})
    if moved_unvouched:
        advice = advice.format("the old address") + ", or confirm that the server only moved."
        raise ValidationError({"same_models": advice})


def has_answered(provider: Provider) -> bool:
    answered = Q(output_tokens__gt=0) | Q(calls__gt=F("failures"))
    return Spend.objects.filter(answered, arm__provider=provider).exists()


@transaction.atomic
def delete_provider(provider: Provider, *, actor: User) -> None:
    lock_names()
    if provider.arms.exists():
        raise Conflict("It has models, so it can't be deleted.")
    audit.record(actor, "provider.deleted", provider)
    provider.delete()


def try_connection(provider: Provider) -> Listing:
    """Ask for its models, which costs nothing."""
    if not (provider.is_server or provider.kind == Provider.Kind.SIMULATED):
        raise Conflict("This provider is no server, so there is no connection to test.")
    return _list_models(provider)


def try_endpoint(
    provider: Provider,
    *,
    actor: User,
    model: str = "",
    prompt: str = "",
    metadata: dict[str, Any] | None = None,
) -> "TrialCall":
    """Make one real call, which may have side effects."""
    from models_registry.wire.application import trial_call  # slow to import, and seldom needed

    audit.record(actor, "provider.tested", provider.name or provider.base_url)
    return trial_call.run(provider.target(model), prompt, metadata)


def model_names(provider: Provider) -> list[str]:
    """For the model picker: those that a server listed last, or those that Unseat provides."""
    if provider.is_server:
        return [model.name for model in provider.listed.order_by("name")]
    return [model.name for model in _list_models(provider).models]


def _list_models(provider: Provider) -> Listing:
    from models_registry.wire import client  # slow to import, and few requests need it

    return client.list_models(provider.target())


def refresh_models(provider: Provider) -> Listing:
    """Test the connection, and keep the list for the model picker and for new arms' limits."""
    keep_models(provider, listing := try_connection(provider))
    return listing


def keep_models(provider: Provider, listing: Listing) -> None:
    if listing.ok and not provider.api_version:  # Azure lists models, but calls deployments
        with transaction.atomic():
            lock_names()
            provider.listed.all().delete()
            ListedModel.objects.bulk_create(
                ListedModel(provider=provider, **vars(model)) for model in listing.models
            )
