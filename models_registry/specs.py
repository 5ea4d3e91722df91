"""From what someone types after `--incumbent` to an arm, making whatever is missing.

A preset at another address becomes a provider of its own, such as `openai@gateway.internal`.
"""

from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import User
from common import sealing
from common.phrases import listed
from models_registry import arms, prices, providers
from models_registry.models import Arm, Provider
from models_registry.naming import free_name, lock_names, stem_of, with_prompt_label
from models_registry.wire.types import Target
from unseat.shared.function_names import is_in_a_file
from unseat.shared.presets import PRESETS, Preset

LONGEST_ADDRESS_NAME = 80
ABILITIES = {"tools": True, "vision": True}
ENDPOINT_SETTINGS = (*providers.ENDPOINT_SHAPE, *providers.LIMITS)


@transaction.atomic
def resolve(
    spec: str, *, actor: User, price: dict[str, float] | None = None, **described: Any
) -> tuple[Arm, bool]:
    """The arm that `spec` names, PROVIDER/MODEL, an address or a function; and if it is new.

    `described` holds settings that differ from the usual, secrets, and a `name` for a new arm.
    `prompt_is_old` says that its system prompt is not the change being tried, for its name.
    """
    lock_names()
    arm, is_new = _find_or_make(spec, actor, **described)
    if price:
        prices.keep_at(arm, price, actor=actor)
    return arm, is_new


def _find_or_make(
    spec: str,
    actor: User,
    *,
    name: str = "",
    version: str = "",
    prompt_is_old: bool = False,
    is_function: bool = False,
    api_key: str = "",
    base_url: str = "",
    headers: dict[str, str] | str = "",
    **settings: Any,
) -> tuple[Arm, bool]:
    base_url = base_url and providers.checked_address(base_url)
    parsed_headers = providers.parsed_headers(headers)
    endpoint = {key: settings.pop(key) for key in ENDPOINT_SETTINGS if key in settings}
    settings = {key: value for key, value in settings.items() if value is not None}
    named = Arm.objects.filter(name=spec).select_related("provider").first()
    if is_function or is_in_a_file(spec):
        endpoint |= {"headers": headers} if headers else {}
        named, wanted = None, usual_settings(function_named(spec, actor, **endpoint), "")
        base_url = api_key = ""
    elif not named and spec.lower().startswith(("http://", "https://")):
        address, _, label = spec.partition("#")
        wanted = usual_settings(_endpoint_at(address, actor, name, parsed_headers, endpoint), label)
        base_url = wanted["provider"].base_url
    elif endpoint:
        raise ValidationError(dict.fromkeys(endpoint, "This goes only with an application."))
    elif named and base_url in ("", named.provider.base_url):
        wanted = arms.settings_of(named)
    else:
        named = None
        provider, model = _split(spec, actor, api_key, base_url)
        wanted = usual_settings(provider, model)
    if wanted["provider"].base_url == (base_url or _preset(spec).base_url):
        _offer_secrets(wanted["provider"], actor, api_key, parsed_headers)
    if name and not named:  # what a file describes must not depend on which other arms exist
        wanted |= ABILITIES
    wanted |= settings | _as_label(wanted["provider"], version)
    if named and wanted == arms.settings_of(named):
        return named, False
    same = Arm.objects.filter(**{key: wanted[key] for key in arms.IDENTITY}).order_by("pk")
    if found := same.filter(name=name).first() or same.first():
        return found, False
    called = name or wanted["name"]
    called = f"{called} ({version})" if version else called
    if settings.get("system_prompt") and not name:
        called = with_prompt_label(called, is_old=prompt_is_old)
    wanted["name"] = free_name(Arm, called)
    sibling = named or wanted["provider"].arms.filter(model=wanted["model"]).order_by("pk").last()
    return arms.create_arm(actor=actor, like=sibling, **wanted), True


def _as_label(provider: Provider, version: str) -> dict[str, str]:
    if version and not provider.capabilities.is_application:
        raise ValidationError({"version": "This is for an application. A model states its own."})
    return {"model": version} if version else {}


def usual_settings(provider: Provider, model: str) -> dict[str, Any]:
    """Default settings, with images and tools allowed unless an existing arm forbids them."""
    is_application = provider.capabilities.is_application
    name = arms.usual_name(provider, model) if is_application else f"{provider}/{model}"
    usual = arms.settings_of(Arm(name=name, provider=provider, model=model))
    alike = Arm.objects.filter(**{n: usual[n] for n in arms.IDENTITY if n not in ABILITIES})
    return usual | (alike.order_by("-tools", "-vision").values(*ABILITIES).first() or ABILITIES)


def _endpoint_at(
    address: str, actor: User, arm_name: str, headers: dict[str, str], settings: dict[str, Any]
) -> Provider:
    """A bare address means the endpoint that is set up there, with its template and headers.

    Otherwise the shape must match. So must the headers, which may choose a variant of the
    application; but a named arm has an endpoint of its own, whose headers it can replace.
    """
    try:
        address = providers.checked_endpoint(address)
    except ValidationError as error:
        raise ValidationError({"spec": error.messages}) from None
    fields = {"kind": Provider.Kind.HTTP, "base_url": address, **settings}
    fields |= {"headers": headers, "headers_from_command": True} if headers else {}
    wanted, name = providers.draft(**fields), _endpoint_name(address, arm_name)
    known = list(
        Provider.objects.listed().filter(kind=wanted.kind, base_url=address).order_by("pk")
    )
    if arm_name or headers or settings:
        known = [
            each
            for each in known
            if all(getattr(each, key) == getattr(wanted, key) for key in providers.ENDPOINT_SHAPE)
            and (stem_of(each.name) == name if arm_name else each.headers == headers)
        ]
    elif len(known) > 1:
        names = listed([provider.name for provider in known])
        raise ValidationError(
            {"spec": f"{names} are all at that address. Name one of their models."}
        )
    if known:
        return providers.update_provider(known[0], actor=actor, **fields)
    return providers.create_provider(actor=actor, name=free_name(Provider, name), **fields)


def function_named(
    name: str,
    actor: User,
    *,
    code: str = "",
    code_is_old: bool = False,
    check_token_id: int | None = None,
    **limits: Any,
) -> Provider:
    """The provider whose arms are this Python function. Limits that are left out stay.

    With `code`, it is a check's own, and not the team's. `code_is_old` is for its name.
    """
    if shape := limits.keys() - set(providers.LIMITS):
        raise ValidationError(dict.fromkeys(shape, "This goes only with an address."))
    place: dict[str, Any] = {"kind": Provider.Kind.FUNCTION, "base_url": name}
    place |= {"code": code, "check_token_id": check_token_id}
    if known := Provider.objects.filter(**place).first():
        return providers.update_provider(known, actor=actor, **limits) if limits else known
    label = f", {'old' if code_is_old else 'new'} code" if code else ""
    shown = free_name(Provider, _shortened(name + label))
    return providers.create_provider(actor=actor, name=shown, **place, **limits)


def _endpoint_name(address: str, arm_name: str) -> str:
    host = urlsplit(address).netloc
    return _shortened(f"{arm_name}@{host}" if arm_name else address.partition("://")[2])


def _shortened(name: str) -> str:
    if len(name) > LONGEST_ADDRESS_NAME:  # versions differ in the host or at the end
        return f"{name[: LONGEST_ADDRESS_NAME // 2]}…{name[-LONGEST_ADDRESS_NAME // 2 :]}"
    return name


def _preset(spec: str) -> Preset:
    return PRESETS.get(spec.partition("/")[0].lower(), Preset("", ""))


def _split(spec: str, actor: User, api_key: str, base_url: str) -> tuple[Provider, str]:
    name, _, model = spec.partition("/")
    if not (name and model):
        raise ValidationError(
            {"spec": f"“{spec}” is neither one of your models nor PROVIDER/MODEL."}
        )
    found = known_provider(name, base_url)
    return found or new_provider(name, actor, api_key, base_url, key_from_command=True), model


def known_provider(name: str, base_url: str = "") -> Provider | None:
    """The one that PROVIDER means: by its name, or else by its format and address."""
    known, preset = _provider_named(name), _preset(name)
    if known and base_url in ("", known.base_url):
        return known
    alike = Provider.objects.callable().filter(
        kind=preset.kind, base_url=base_url or preset.base_url
    )
    return alike.order_by("pk").first()


def _provider_named(name: str) -> Provider | None:
    callable_ = Provider.objects.callable().order_by("pk")
    return callable_.filter(name=name).first() or callable_.filter(name__iexact=name).first()


def new_provider(
    name: str, actor: User, api_key: str, base_url: str, *, key_from_command: bool = False
) -> Provider:
    """With the settings of the preset of that name, or else as an OpenAI-compatible server."""
    preset = _preset(name)
    address = base_url or preset.base_url
    if not address and preset.kind != Provider.Kind.SIMULATED:
        known = Provider.objects.callable().order_by("pk").values_list("name", flat=True)
        names = ", ".join(dict.fromkeys([*known, *PRESETS]))
        unknown = f"There is no provider “{name}”. Choose from: {names}."
        raise ValidationError({"spec": f"Set {preset.url_variable}." if preset.label else unknown})
    usual = address == preset.base_url
    if usual and preset.needs_key and not api_key:
        variables = " or ".join(preset.key_variables)
        raise ValidationError({"api_key": f"{preset.label} needs a key. Set {variables}."})
    # The plain name is kept for the preset's own address, so that it always means the same.
    if _provider_named(name) or (preset.base_url and not usual):
        name = f"{name}@{urlsplit(address).netloc}"
    return providers.create_provider(
        actor=actor,
        name=free_name(Provider, name),
        kind=preset.kind,
        base_url=address,
        api_key=api_key,
        key_from_command=key_from_command,
        api_version=preset.api_version,
        max_concurrency=preset.max_concurrency,
    )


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
