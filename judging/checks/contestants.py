"""From the contestants that a check names, or leaves to its workload, to arms."""

from django.core.exceptions import ValidationError
from django.db.models import Max
from rest_framework.exceptions import PermissionDenied

from accounts.models import Token, User
from judging.checks.check_arms import Fields, variation
from judging.checks.token_contestants import TokenContestants
from models_registry import arms, prices, providers, specs
from models_registry.models import Arm, Provider
from reviews.models import Workload

UNNAMED = {
    "incumbent": "Name today's model, or a workload that has one.",
    "judge": "Name the model that compares the answers. The workload has no judge of its own.",
}


class Contestants:
    """Finds or makes a check's arms. Those that it makes stay out of lists and pickers."""

    def __init__(self, actor: User, token: Token | None, workload: Workload | None) -> None:
        self.actor = actor
        self.limited = TokenContestants(token, workload, actor) if token and workload else None

    def arm(self, given: Fields, usual: Arm | None, role: str, keeps_prompt: bool = False) -> Arm:
        """`usual` is meant where none is named. `keeps_prompt`: a new model has its prompt too."""
        given = {name: value for name, value in given.items() if value is not None}
        spec = given.pop("spec", "")
        old_prompt = usual.system_prompt if usual else ""
        is_unedited = given.get("system_prompt", old_prompt) == old_prompt
        given["prompt_is_old"] = role == "incumbent" or is_unedited
        try:
            if spec and "code" in given:
                return self._priced(self._function(spec, given, role == "incumbent"), given)
            if usual and (not spec or (self.limited and spec == usual.name)):
                return self._priced(variation(arms.settings_of(usual), given, self.actor)[0], given)
            if not spec:
                raise ValidationError(UNNAMED[role])
            if keeps_prompt and usual and usual.system_prompt and _is_bare_model(spec):
                given.setdefault("system_prompt", usual.system_prompt)
            if self.limited:
                return self._priced(self.limited.arm_for(spec, **given), given)
            rest = {name: value for name, value in given.items() if name not in ("price", "code")}
            latest = Provider.objects.aggregate(id=Max("pk", default=0))["id"]
            arm, is_new = specs.resolve(spec, actor=self.actor, **rest)
            if is_new and role != "judge":  # a judge is of use in other contests too
                arm.for_checks = True
                arm.save(update_fields=["for_checks"])
                made = Provider.objects.filter(arms=arm, pk__gt=latest, kind=Provider.Kind.HTTP)
                made.update(for_checks=True)
            return self._priced(arm, given)
        except ValidationError as error:
            raise ValidationError({role: error.messages}) from None

    def _function(self, name: str, given: Fields, is_old: bool) -> Arm:
        """Each code gets an arm of its own.

        So a pull request never answers for the team's function, and the version that it states
        makes no other verdict stale.
        """
        limits = {key: given[key] for key in providers.LIMITS if key in given}
        token_id = self.limited.token.pk if self.limited else None
        provider = specs.function_named(
            name,
            self.actor,
            code=given["code"],
            code_is_old=is_old,
            check_token_id=token_id,
            **limits,
        )
        usual = specs.usual_settings(provider, given.get("version", ""))
        arm, is_new = variation(usual, given, self.actor)
        if is_new:
            self._price_like_the_teams(arm)
        return arm

    def _price_like_the_teams(self, function: Arm) -> None:
        its = function.provider
        teams = Provider.objects.listed().filter(kind=its.kind, base_url=its.base_url)
        alike = Arm.objects.filter(provider__in=teams, model=function.model).order_by("pk").last()
        if rates := alike and prices.rates_in_force(alike):
            prices.add_price(function, actor=self.actor, **rates)
        elif self.limited:
            self.limited.give_a_price(function)

    def _priced(self, arm: Arm, given: Fields) -> Arm:
        """A token's cap rests on the team's prices, so it can price only its own applications."""
        rates, known = given.get("price", {}), prices.current_prices([arm.pk]).get(arm.pk)
        if all(getattr(known, name, None) == rate for name, rate in rates.items()):
            return arm
        if self.limited and not arm.provider.check_token_id:
            raise PermissionDenied(f"This token can't change the price of {arm}. An admin can.")
        prices.add_price(arm, actor=self.actor, **rates)
        return arm


def _is_bare_model(spec: str) -> bool:
    """Whether it is PROVIDER/MODEL, and not also the name of an arm with a system prompt."""
    with_prompt = Arm.objects.filter(name=spec).exclude(system_prompt="")
    return "/" in spec and ":/" not in spec and not with_prompt.exists()
