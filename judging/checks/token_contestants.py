"""From what a check token names to an arm, without sending anything where an admin did not allow.

An admin's contestant goes straight to `specs.resolve`, which can also add providers and keys. A
token's never does: it may only vary the model and settings at an allowed provider, or name an
allowed address, which is then sent nothing of the team's but the prompts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from rest_framework.exceptions import PermissionDenied

from accounts.models import Token, User
from common.phrases import listed
from judging.checks.check_arms import Fields, variation
from judging.checks.tokens import allows_address
from models_registry import arms, prices, providers, specs
from models_registry.models import Arm, Provider
from models_registry.naming import free_name
from reviews.models import Workload
from unseat.shared.presets import PRESETS

ENDPOINT_LIMITS = ("max_concurrency", "timeout")


@dataclass
class TokenContestants:
    token: Token
    workload: Workload
    actor: User

    @cached_property
    def allowed(self) -> QuerySet[Provider]:
        ids = [self.workload.incumbent.provider_id, *self.token.providers]
        return Provider.objects.filter(pk__in=ids).order_by("pk")

    def arm_for(self, spec: str, **given: Any) -> Arm:
        """`given` is as for `specs.resolve`. A provider's key stays the team's."""
        named = None
        if spec.lower().startswith(("http://", "https://")):
            wanted = self._at_address(spec, given)
        elif named := self._named(spec):
            wanted = arms.settings_of(named)
        else:
            wanted = specs.usual_settings(*self._split(spec, given.get("base_url", "")))
        if "name" in given and not named:
            wanted |= specs.ABILITIES | {"name": given["name"]}
        provider = wanted["provider"]
        if given.get("base_url") not in (None, "", provider.base_url):
            raise self._refusal(f"{given['base_url']}, the address that is set for {spec} here")
        arm, is_new = variation(wanted, given, self.actor)
        if is_new and provider.check_token_id:
            self.give_a_price(arm)
        return arm

    def _named(self, name: str) -> Arm | None:
        """A system prompt may be another workload's secret, so such an arm must be this one's."""
        tried_here = Q(pk=self.workload.incumbent_id) | Q(
            pk__in=self.workload.evaluations.values("verdicts__challenger")
        )
        within_reach = Arm.objects.callable().filter(provider__in=self.allowed)
        return within_reach.filter(Q(system_prompt="") | tried_here, name=name).first()

    def _split(self, spec: str, base_url: str) -> tuple[Provider, str]:
        name, _, model = spec.partition("/")
        preset = PRESETS.get(name.lower())
        address = base_url or (preset.base_url if preset else "")
        callable_ = self.allowed.filter(pk__in=Provider.objects.callable())
        provider = callable_.filter(name__iexact=name).first()
        if preset and address and not (provider and base_url in ("", provider.base_url)):
            provider = callable_.filter(kind=preset.kind, base_url=address).first() or provider
        if not (provider and model):
            raise self._refusal(f"“{spec}”")
        return provider, model

    def _at_address(self, spec: str, given: Fields) -> Fields:
        address, _, label = spec.partition("#")
        address = providers.checked_endpoint(address)
        there = self.allowed.filter(kind=Provider.Kind.HTTP, base_url=address)
        provider = next((each for each in there if _is_as_described(each, given)), None)
        if not (provider or allows_address(self.token, address)):
            raise self._refusal(
                f"{address} in that shape, with those headers" if there else address
            )
        provider = provider or self._own_endpoint(address, given)
        return specs.usual_settings(provider, given.get("version") or label)

    def _own_endpoint(self, address: str, given: Fields) -> Provider:
        """It has the default's shape unless it is given one, and never the default's headers."""
        default = self.workload.incumbent.provider
        shape = {
            name: given.get(name) or getattr(default, name) for name in providers.ENDPOINT_SHAPE
        }
        headers = providers.parsed_headers(given.get("headers") or {})
        if any(name.lower() in ("host", "x-forwarded-host", "forwarded") for name in headers):
            raise ValidationError({"headers": "A check token can't send a call to another host."})
        place = {"kind": Provider.Kind.HTTP, "base_url": address, "check_token_id": self.token.pk}
        limits = {name: given.get(name) or getattr(default, name) for name in ENDPOINT_LIMITS}
        if known := Provider.objects.filter(**place, **shape).first():
            return providers.update_provider(known, actor=self.actor, headers=headers, **limits)
        name = free_name(Provider, f"{address.partition('://')[2][:80]} in CI")
        return providers.create_provider(
            actor=self.actor, name=name, headers=headers, **place, **shape, **limits
        )

    def give_a_price(self, arm: Arm) -> None:
        """A cap needs one for calls that state no cost. It is the default's for a call, or zero."""
        default_id = self.workload.incumbent_id
        default = prices.current_prices([default_id]).get(default_id)
        prices.add_price(arm, actor=self.actor, per_call=(default and default.per_call) or 0)

    def _refusal(self, what: str) -> PermissionDenied:
        """The same whether or not the thing exists."""
        places = [
            each.base_url if each.kind == Provider.Kind.HTTP else f"{each}/MODEL"
            for each in self.allowed
            if each.capabilities.can_be_called and not each.is_function
        ]
        places += [*self.token.addresses, "its own functions"]
        return PermissionDenied(
            f"This token may not send the prompts to {what}. It may use {listed(places)}."
            " An admin can make one that allows more."
        )


def _is_as_described(endpoint: Provider, given: Fields) -> bool:
    """Another shape or other headers may choose another variant of the application."""
    shape = {name: given[name] for name in providers.ENDPOINT_SHAPE if name in given}
    wanted = providers.draft(kind=endpoint.kind, base_url=endpoint.base_url, **shape)
    headers = providers.parsed_headers(given.get("headers") or {})
    same_shape = all(getattr(endpoint, name) == getattr(wanted, name) for name in shape)
    return same_shape and headers in ({}, endpoint.headers)
