"""Models as they are typed on a page: a name, PROVIDER/MODEL or an application's address.

A provider that is not set up yet is asked for in place, and tried before anything is stored.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from urllib.parse import quote

from django.core.exceptions import ValidationError

from accounts.models import User
from common import sealing
from common.phrases import counted_as
from models_registry import prices, providers, specs
from models_registry.models import Arm, Provider
from models_registry.models.registry import ListedModel
from models_registry.naming import lock_names
from models_registry.wire.types import Listing
from unseat.shared.function_names import is_in_a_file
from unseat.shared.presets import PRESETS, Preset, key_for_address

MOST_SUGGESTED = 2000


@dataclass
class Connection:
    """A provider that a choice names, with what was typed to reach it."""

    name: str
    preset: Preset
    saved: Provider | None
    api_key: str = ""
    typed_address: str = ""
    listing: Listing | None = None

    @classmethod
    def named(cls, name: str) -> "Connection":
        preset = PRESETS.get(name.lower(), Preset("", ""))
        saved = specs.known_provider(name) or specs.known_provider(
            name, preset.address_in(os.environ)
        )
        return cls(name.lower() if preset.label else name, preset, saved)

    def __str__(self) -> str:
        return self.preset.label or self.name

    @property
    def key_field(self) -> str:
        return f"key-{quote(self.name)}"

    @property
    def address_field(self) -> str:
        return f"address-{quote(self.name)}"

    @property
    def address(self) -> str:
        if self.saved:
            return self.saved.base_url
        return self.typed_address or self.preset.address_in(os.environ) or self.preset.base_url

    @property
    def needs_key(self) -> bool:
        if self.saved:
            is_hosted = self.preset.needs_key and self.address == self.preset.base_url
            return self.saved.key_unreadable or (is_hosted and not self.saved.sealed_headers)
        return self.preset.needs_key or bool(self.preset.api_version)

    @property
    def asks_for_key(self) -> bool:
        if self.saved:
            return self.needs_key and not sealing.unseal(self.saved.sealed_key)
        return self.preset.kind != Provider.Kind.SIMULATED

    @property
    def asks_for_address(self) -> bool:
        return self.asks_for_key and not (self.saved or self.preset.needs_key)

    @property
    def servers_key(self) -> str:
        """The one in the server's environment, if that is meant for this address."""
        return key_for_address(self.address, os.environ)

    def enter(self, api_key: str, address: str) -> None:
        """A hosted provider's key goes only to its own address."""
        self.api_key, self.typed_address = api_key, address if self.asks_for_address else ""

    def draft(self) -> Provider:
        """Checked, but not stored."""
        if not self.asks_for_key:
            return self.saved or Provider(kind=self.preset.kind)
        if not self.address:
            raise ValidationError({self.address_field: f"Give the address of {self}."})
        key = self.api_key or self.servers_key
        if self.needs_key and not key:
            raise ValidationError({self.key_field: f"Paste your key for {self}."})
        new: dict[str, Any] = {"kind": self.preset.kind, "base_url": self.address}
        new["api_version"] = self.preset.api_version
        with self._refusing():
            return providers.draft(self.saved, api_key=key, **({} if self.saved else new))

    def store(self, actor: User) -> Provider:
        wanted = self.draft()
        key = sealing.unseal(wanted.sealed_key)
        with self._refusing():
            provider = self.saved or specs.known_provider(self.name, wanted.base_url)
            if not provider:
                provider = specs.new_provider(self.name, actor, key, wanted.base_url)
            elif key not in ("", stored := sealing.unseal(provider.sealed_key)):
                if stored:
                    taken = f"{provider} is at this address, with another key. Use {provider}/…"
                    raise ValidationError({"base_url": taken})
                provider = providers.update_provider(provider, actor=actor, api_key=key)
        if self.listing:
            providers.keep_models(provider, self.listing)
        return provider

    def offer(self) -> tuple[list[str], str]:
        """Its models for the pickers, and a sentence on them. This costs and stores nothing."""
        draft = self.draft()
        if draft.api_version or draft.is_endpoint or not draft.is_server:
            return [], ""  # Azure lists models, but calls deployments
        listing = providers.try_connection(draft)
        if not listing.ok:
            return [], f"Its models could not be listed. {listing.detail}"
        names = sorted(f"{self.name}/{each.name}" for each in listing.models)[:MOST_SUGGESTED]
        return names, f"The boxes above now offer its {counted_as(len(names), 'model')}."

    def stand_in_for_key(self) -> None:
        """A plan calls nobody, so it needs no key."""
        self.api_key = "unused" if self.needs_key else ""

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            is_of_key = "api_key" in getattr(error, "error_dict", ())
            field = self.key_field if is_of_key else self.address_field
            raise ValidationError({field: error.messages}) from None


class Choices:
    """The models that were typed, by the field of each."""

    def __init__(self, typed: Iterable[tuple[str, str]]) -> None:
        self.fields: dict[str, str] = {}
        for field, text in typed:
            self.fields.setdefault(text, field)
        arms = Arm.objects.filter(name__in=self.fields).select_related("provider")
        self.named = {arm.name: arm for arm in arms}
        self.prices: dict[str, dict[str, float]] = {}
        """They are entered only for models that have none, which `newly_priced` then lists."""
        self.newly_priced: set[str] = set()
        self.connections: dict[str, Connection] = {}
        self.served_by: dict[str, Connection] = {}
        self.unfinished: list[str] = []
        """Only a provider so far. Its key can be given first, to pick from its models."""
        for text in self.fields:
            name, slash, model = text.partition("/")
            if name and slash and not (text in self.named or _is_application(text)):
                found = Connection.named(name)
                self.served_by[text] = self.connections.setdefault(found.name, found)
                if not model:
                    self.unfinished.append(text)

    def doubts(self) -> dict[str, list[str]]:
        """By field, what the providers say against the keys and names. Asking costs nothing.

        They may be wrong: a key may not be allowed to list models, and lists leave out aliases.
        """
        found: dict[str, list[str]] = {}
        drafts = [(each, each.draft()) for each in self.connections.values()]
        for connection, draft in drafts:
            if draft.is_server and not draft.is_endpoint:
                connection.listing = listing = providers.try_connection(draft)
                if not listing.ok:
                    found[connection.key_field] = [f"{connection}: {listing.detail}"]
        for text, connection in self.served_by.items():
            if doubt := _unlisted(text.partition("/")[2], connection):
                found.setdefault(self.fields[text], []).append(doubt)
        return found

    def arms(self, actor: User) -> dict[str, Arm]:
        """By what was typed. Call it in a transaction: whatever is missing is stored."""
        lock_names()
        stored = {name: each.store(actor) for name, each in self.connections.items()}
        found = {}
        for text, field in self.fields.items():
            spec = text
            if connection := self.served_by.get(text):
                spec = f"{stored[connection.name]}/{text.partition('/')[2]}"
            try:
                found[text] = arm = self.named.get(text) or _resolve(spec, actor)
                if text in self.prices and not prices.current_prices([arm.pk]):
                    prices.add_price(arm, actor=actor, **self.prices[text])
                    self.newly_priced.add(text)
            except ValidationError as error:
                raise ValidationError({field: error.messages}) from None
        return found


def _is_application(text: str) -> bool:
    return text.lower().startswith(("http://", "https://")) or is_in_a_file(text)


def _resolve(spec: str, actor: User) -> Arm:
    if is_in_a_file(spec):
        raise ValidationError("A function runs in your own process, so use `unseat evaluate`.")
    if not all(spec.partition("/")):
        raise ValidationError(f"“{spec}” is not one of your models. Write provider/model.")
    return specs.resolve(spec, actor=actor)[0]


def _unlisted(model: str, connection: Connection) -> str:
    if not connection.listing or connection.preset.api_version:  # Azure calls deployments
        return ""
    names = [each.name for each in connection.listing.models]
    stem = model.removeprefix("models/").removesuffix("-latest")  # an alias has no date or tag
    if not names or any(name.startswith((f"{stem}-2", f"{stem}:")) for name in names):
        return ""
    if {model, stem} & set(names):
        return ""
    meant = "".join(f" Did you mean {name}?" for name in get_close_matches(model, names, 1))
    return f"{connection} does not list “{model}”.{meant}"


def suggestions() -> list[tuple[str, str]]:
    """What a picker offers, each with a hint: the team's models, its providers', and presets."""
    own = Arm.objects.listed().order_by("-pk").values_list("name", "provider__name")
    offered = {name: f"Your model, at {provider}" for name, provider in own[:MOST_SUGGESTED]}
    shown = Provider.objects.shown().filter(kind__in=Provider.MODEL_SERVER_KINDS)
    listed = ListedModel.objects.filter(provider__in=shown).order_by("provider", "name")
    for provider, model in listed.values_list("provider__name", "name")[:MOST_SUGGESTED]:
        offered.setdefault(f"{provider}/{model}", "")
    for name in shown.values_list("name", flat=True):
        offered[f"{name}/"] = "Add a model's name"
    for name, preset in PRESETS.items():
        offered.setdefault(f"{name}/", f"{preset.label}: add a model's name")
    return list(offered.items())
