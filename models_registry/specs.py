"""From what someone types after `--incumbent` to an arm, making whatever is missing."""

from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import User
from common import sealing
from common.phrases import listed
from models_registry import arms, providers
from models_registry.models import Arm, Provider
from models_registry.naming import free_name, lock_names
from models_registry.wire.types import Target
from unseat.shared.presets import PRESETS, Preset

LONGEST_ADDRESS_NAME = 80


@transaction.atomic
def resolve(
    spec: str,
    *,
    actor: User,
    system_prompt: str | None = None,
    api_key: str = "",
    base_url: str = "",
    headers: dict[str, str] | str = "",
) -> tuple[Arm, bool]:
    """The arm that `spec` names, PROVIDER/MODEL or an application's address; and if it is new."""
    lock_names()
    base_url = base_url and providers.checked_address(base_url)
    named = Arm.objects.filter(name=spec).select_related("provider").first()
    if not named and spec.lower().startswith(("http://", "https://")):
        address, _, label = spec.partition("#")
        wanted = _usual_settings(_endpoint_at(address, actor), label)
        base_url = wanted["provider"].base_url
    elif named and base_url in ("", named.provider.base_url):
        wanted = arms.settings_of(named)
    else:
        named = None
        provider, model = _split(spec, actor, api_key, base_url)
        wanted = _usual_settings(provider, model)
    if wanted["provider"].base_url == (base_url or _preset(spec).base_url):
        _offer_secrets(wanted["provider"], actor, api_key, providers.parsed_headers(headers))
    if system_prompt is not None:
        wanted["system_prompt"] = system_prompt
    if named and named.system_prompt == wanted["system_prompt"]:
        return named, False
    same = Arm.objects.filter(**{name: wanted[name] for name in arms.IDENTITY})
    if found := same.order_by("pk").first():
        return found, False
    if system_prompt:
        wanted["name"] += f", prompt {sha256(system_prompt.encode()).hexdigest()[:6]}"
    wanted["name"] = free_name(Arm, wanted["name"])
    sibling = named or wanted["provider"].arms.filter(model=wanted["model"]).order_by("pk").last()
    return arms.create_arm(actor=actor, like=sibling, **wanted), True


def _usual_settings(provider: Provider, model: str) -> dict[str, Any]:
    """Default settings, with images and tools allowed unless an existing arm forbids them."""
    abilities = {"tools": True, "vision": True}
    is_application = provider.capabilities.is_application
    name = arms.usual_name(provider, model) if is_application else f"{provider}/{model}"
    usual = arms.settings_of(Arm(name=name, provider=provider, model=model))
    alike = Arm.objects.filter(**{n: usual[n] for n in arms.IDENTITY if n not in abilities})
    return usual | (alike.order_by("-tools", "-vision").values(*abilities).first() or abilities)


def _endpoint_at(address: str, actor: User) -> Provider:
    """The one that is set up there, with its template and headers, or else a new one."""
    try:
        address = providers.checked_endpoint(address)
    except ValidationError as error:
        raise ValidationError({"spec": error.messages}) from None
    known = Provider.objects.filter(kind=Provider.Kind.HTTP, base_url=address).order_by("pk")
    if len(known) > 1:
        names = listed([provider.name for provider in known])
        raise ValidationError({"spec": f"{names} are all at that address. Give an arm's name."})
    name = address.partition("://")[2]
    if len(name) > LONGEST_ADDRESS_NAME:  # versions differ in the host or at the end
        name = f"{name[: LONGEST_ADDRESS_NAME // 2]}…{name[-LONGEST_ADDRESS_NAME // 2 :]}"
    return known.first() or providers.create_provider(
        actor=actor, name=free_name(Provider, name), kind=Provider.Kind.HTTP, base_url=address
    )


def _preset(spec: str) -> Preset:
    return PRESETS.get(spec.partition("/")[0].lower(), Preset("", ""))


def _split(spec: str, actor: User, api_key: str, base_url: str) -> tuple[Provider, str]:
    name, _, model = spec.partition("/")
    if not (name and model):
        raise ValidationError({"spec": f"“{spec}” is neither an arm's name nor PROVIDER/MODEL."})
    callable_ = Provider.objects.callable().order_by("pk")
    known = callable_.filter(name=name).first() or callable_.filter(name__iexact=name).first()
    if known and base_url in ("", known.base_url):
        return known, model
    preset = _preset(spec)
    address = base_url or preset.base_url
    if not address and preset.kind != Provider.Kind.SIMULATED:
        names = ", ".join(dict.fromkeys([*callable_.values_list("name", flat=True), *PRESETS]))
        unknown = f"There is no provider “{name}”. Choose from: {names}."
        raise ValidationError({"spec": f"Set {preset.url_variable}." if preset.label else unknown})
    if found := callable_.filter(kind=preset.kind, base_url=address).first():
        return found, model
    usual = address == preset.base_url
    if usual and preset.needs_key and not api_key:
        variables = " or ".join(preset.key_variables)
        raise ValidationError({"api_key": f"{preset.label} needs a key. Set {variables}."})
    # The plain name is kept for the preset's own address, so that it always means the same.
    if known or (preset.base_url and not usual):
        name = f"{name}@{urlsplit(address).netloc}"
    made = providers.create_provider(
        actor=actor,
        name=free_name(Provider, name),
        kind=preset.kind,
        base_url=address,
        api_key=api_key,
        key_from_command=True,
        api_version=preset.api_version,
        max_concurrency=preset.max_concurrency,
    )
    return made, model


def _offer_secrets(provider: Provider, actor: User, api_key: str, headers: dict[str, str]) -> None:
    """A key or headers from someone's shell never replace those that an admin entered."""
    changes: dict[str, Any] = {}
    key = sealing.unseal(provider.sealed_key)
    if api_key not in ("", key) and (provider.key_from_command or not key):
        changes |= {"api_key": api_key, "key_from_command": True}
    stored = provider.headers
    if headers not in ({}, stored) and (provider.headers_from_command or not stored):
        changes |= {"headers": headers, "headers_from_command": True}
    if changes:
        providers.update_provider(provider, actor=actor, **changes)


def target_for(spec: str, *, actor: User, **given: Any) -> Target:
    """How `resolve` would have this arm called, with nothing stored."""
    with transaction.atomic():
        arm, _ = resolve(spec, actor=actor, **given)
        arm.refresh_from_db()
        arm.provider.refresh_from_db()
        if not arm.provider.is_server:
            raise ValidationError({"spec": f"{arm} is at no server, so there is nothing to test."})
        target = arm.target()
        transaction.set_rollback(True)
    return target
