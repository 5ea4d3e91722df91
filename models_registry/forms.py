"""Forms check the types; the services check the rest."""

from datetime import datetime
from typing import Any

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

    def __init__(
        self, *args: Any, saved: Provider | None = None, variable: str = "", **kwargs: Any
    ) -> None:
        """`variable` names a key that the server's environment holds for this provider."""
        super().__init__(*args, **kwargs)
        self.fields = forms.fields_for_model(Provider, providers.SETTINGS) | self.fields
        self.fields["kind"] = forms.ChoiceField(
            label="API format", choices=[(kind, kind.label) for kind in Provider.SERVER_KINDS]
        )
        self.fields["base_url"].required = True
        self.fields["base_url"].widget.attrs.update(UNCHECKED, inputmode="url")
        _name_the_blank(self.fields["budget_field"], "Automatic")
        if variable:
            self._offer("key_from_environment", f"Use the key in the server's {variable}")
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


class ArmForm(KeepsNewerSaves, forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = forms.fields_for_model(Arm, arms.SETTINGS)
        offered = Provider.objects.callable()
        self.fields["provider"] = forms.ModelChoiceField(offered, empty_label=None)
        self.fields["name"].required = False
        self.fields["name"].help_text = "The model's name, unless you give another."
        self.fields["model"].widget.attrs.update(UNCHECKED, list="models")
        self.fields["system_prompt"] = forms.CharField(
            required=False,
            strip=False,
            widget=forms.Textarea({"rows": 4}),
            help_text=self.fields["system_prompt"].help_text,
        )
        _name_the_blank(self.fields["reasoning"], "The model's default")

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
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields = forms.fields_for_model(Price, RATES)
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
