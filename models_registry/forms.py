"""Forms check the types; the services check the rest."""

from datetime import datetime
from typing import Any, ClassVar

from django import forms
from django.utils import timezone
from django.utils.html import conditional_escape
from django.utils.text import normalize_newlines

from common.forms import KeepsNewerSaves
from models_registry import arms, providers
from models_registry.models import Arm, Price, Provider
from models_registry.models.registry import MOST_TOKENS
from models_registry.prices import RATES

UNCHECKED = {"spellcheck": "false", "autocomplete": "off"}


class SecretLines(forms.Textarea):
    def format_value(self, value: Any) -> None:
        """Like a password, what was typed is never sent back to the browser."""


class ProviderForm(KeepsNewerSaves, forms.Form):
    """What a model server and an application have in common."""

    template: ClassVar[str]
    left_out: ClassVar[tuple[str, ...]]  # of a provider's settings

    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again.",
    )
    headers = forms.CharField(
        label="Extra headers",
        required=False,
        widget=SecretLines({"rows": 2, **UNCHECKED}),
        help_text="One on each line, as Name: value. Stored encrypted, and never shown again.",
    )

    def __init__(self, *args: Any, saved: Provider | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        settings = [name for name in providers.SETTINGS if name not in self.left_out]
        self.fields = forms.fields_for_model(Provider, settings) | self.fields
        self.fields["base_url"].required = True
        self.fields["base_url"].widget.attrs.update(UNCHECKED, inputmode="url")
        if saved and saved.sealed_key:
            self.fields["api_key"].help_text = "Leave it empty to keep the stored key."
            self._offer("remove_key", "Remove the stored key")
        if saved and saved.sealed_headers:
            names = ", ".join(saved.header_names) or "headers that can't be read"
            self.fields["headers"].help_text = conditional_escape(
                f"Stored: {names}. Any that you enter, as Name: value, replace them all."
            )
            self._offer("remove_headers", "Remove the stored headers")
        if saved and self.is_bound and self["base_url"].data != saved.base_url:
            self._offer("same_models", "The server only moved: the same models answer there")

    def _offer(self, name: str, label: str) -> None:
        self.fields[name] = forms.BooleanField(label=label, required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for secret, box in (("api_key", "remove_key"), ("headers", "remove_headers")):
            removed = data.pop(box, False)
            data[secret] = data.get(secret) or ("" if removed else None)
        return data


class ModelServerForm(ProviderForm):
    template, left_out = "registry/provider_form.html", providers.ENDPOINT_SHAPE

    def __init__(self, *args: Any, variable: str = "", **kwargs: Any) -> None:
        """`variable` names a key that the server's environment holds for this provider."""
        super().__init__(*args, **kwargs)
        self.fields["kind"] = forms.ChoiceField(
            label="API format", choices=[(kind, kind.label) for kind in Provider.MODEL_SERVER_KINDS]
        )
        _name_the_blank(self.fields["budget_field"], "Automatic")
        if variable:
            self._offer("key_from_environment", f"Use the key in the server's {variable}")


class EndpointForm(ProviderForm):
    template, left_out = "registry/endpoint_form.html", ("kind", "api_version", "budget_field")

    def __init__(self, *args: Any, saved: Provider | None = None, **kwargs: Any) -> None:
        super().__init__(*args, saved=saved, **kwargs)
        self.fields["base_url"].label = "Address"
        self.fields["base_url"].help_text = "In full, such as https://support.example.com/answer."
        self.fields["api_key"].label = "Bearer token"
        for name in providers.ENDPOINT_SHAPE:
            self.fields[name].widget = forms.Textarea({"rows": 3, "class": "template", **UNCHECKED})
        if "same_models" in self.fields:
            self.fields["same_models"].label = "It only moved: the same application answers there"

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        for name in data.keys() & providers.ENDPOINT_SHAPE:  # browsers send line breaks as CRLF
            before = self.initial.get(name, "")
            if normalize_newlines(data[name]) == normalize_newlines(before):
                data[name] = before
        return data | {"kind": Provider.Kind.HTTP}


class TrialCallForm(forms.Form):
    prefix = "trial"

    prompt = forms.CharField(required=False)
    metadata = forms.JSONField(
        initial=dict,
        required=False,
        widget=forms.TextInput(UNCHECKED),
        help_text='Such as {"customer_id": "c-9"}.',
    )
    model = forms.CharField(label="Label", required=False, help_text="Sent as “model”.")

    def clean_metadata(self) -> dict[str, Any]:
        metadata = self.cleaned_data["metadata"] or {}
        if not isinstance(metadata, dict):
            raise forms.ValidationError("Give a JSON object.")
        return metadata


class ArmForm(KeepsNewerSaves, forms.Form):
    use_required_attribute = False  # whether a model is needed depends on the provider

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = forms.fields_for_model(Arm, arms.SETTINGS)
        offered = Provider.objects.shown().callable()
        if isinstance(its := self.initial.get("provider"), Provider):
            offered |= Provider.objects.filter(pk=its.pk)
        self.fields["provider"] = forms.ModelChoiceField(offered, empty_label=None)
        self.fields["name"].required = False
        self.fields["name"].help_text = "The model's name, unless you give another."
        self.fields["model"].required = not (self.is_bound and self.is_application())
        self.fields["model"].widget.attrs.update(UNCHECKED, list="models")
        self.fields["system_prompt"] = forms.CharField(
            required=False,
            strip=False,
            widget=forms.Textarea({"rows": 4}),
            help_text=self.fields["system_prompt"].help_text,
        )
        _name_the_blank(self.fields["reasoning"], "The model's default")

    def is_application(self) -> bool:
        """Whether the provider that is chosen is one."""
        chosen = str(self["provider"].value())
        offered = Provider.objects.callable()
        return any(str(each.pk) == chosen and each.capabilities.is_application for each in offered)

    def clean_system_prompt(self) -> str:
        """Browsers send every line break as CRLF, which is no edit."""
        typed = normalize_newlines(self.cleaned_data["system_prompt"])
        before = self.initial.get("system_prompt", "")
        return before if typed == normalize_newlines(before) else typed


class TierForm(forms.Form):
    """Left wholly blank, it stands for no tier."""

    LABELS = {
        "input": "Rate in",
        "output": "Rate out",
        "cached_input": "Rate for cache reads",
        "cache_write": "Rate for cache writes",
    }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        above = forms.IntegerField(
            label="Above this many tokens", min_value=1, max_value=MOST_TOKENS
        )
        self.fields = {"above": above, **forms.fields_for_model(Price, RATES, labels=self.LABELS)}
        for field in self.fields.values():
            field.required = False

    def clean(self) -> dict[str, Any]:
        tier = self.cleaned_data
        if all(value is None for value in tier.values()):
            return {}
        for name in ("above", "input", "output"):
            if tier.get(name) is None and name not in self.errors:
                self.add_error(name, "A tier needs this too.")
        return tier


class PriceForm(forms.Form):
    def __init__(self, arm: Arm, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        by_token = arm.capabilities.counts_tokens
        offered = RATES if by_token else ("per_call", *RATES)
        self.fields = forms.fields_for_model(Price, offered, help_texts={"per_call": ""})
        self.fields["input"].required = self.fields["output"].required = by_token
        self.fields["effective_from"] = forms.DateTimeField(
            label="From", required=False, widget=forms.DateInput({"type": "date"})
        )
        self.tier_forms = [
            TierForm(self.data or None, initial=tier, prefix=f"tier{number}")
            for number, tier in enumerate(self.initial.get("tiers") or [{}])
        ]

    def is_valid(self) -> bool:
        return all(form.is_valid() for form in self.tier_forms) and super().is_valid()

    def tiers(self) -> list[dict[str, Any]]:
        return [form.cleaned_data for form in self.tier_forms if form.cleaned_data]

    def clean_effective_from(self) -> datetime | None:
        """Today means now, and so after any other price of today's."""
        day = self.cleaned_data["effective_from"]
        return None if day and day.date() == timezone.localdate() else day

    def clean(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


def _name_the_blank(field: Any, label: str) -> None:
    field.choices = [("", label), *field.choices[1:]]
