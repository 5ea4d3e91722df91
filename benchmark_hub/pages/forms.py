from typing import Any

from django import forms
from django.utils import timezone

from accounts.models import Role, User
from benchmark_hub.kinds import KINDS, PUBLIC
from benchmark_hub.models import Sample
from benchmark_hub.plans import MOST_VOTES
from benchmark_hub.samples import this_quarter
from common.forms import KeepsNewerSaves
from models_registry.models import Arm

JUDGED = ", ".join(kind.name for kind in KINDS.values() if kind.needs_judge)


class CapForm(forms.Form):
    spend_cap_usd = forms.FloatField(
        label="Spend cap in dollars", required=False, help_text="It pauses before passing this."
    )


class RunForm(CapForm):
    field_order = ["benchmark", "arm", "judge", "spend_cap_usd"]

    benchmark = forms.ChoiceField(choices=[(kind.slug, kind.name) for kind in KINDS.values()])
    arm = forms.ModelChoiceField(
        Arm.objects.listed().taking_test_calls(), label="Model", empty_label="Choose…"
    )
    judge = forms.ModelChoiceField(
        Arm.objects.listed().able_to_judge(),
        required=False,
        empty_label="None",
        help_text=f"Needed by: {JUDGED}.",
    )
    size = forms.IntegerField(
        label="Items", required=False, min_value=1, help_text="Left empty, the default sample."
    )
    quarter = forms.ChoiceField(
        label="Sample", required=False, help_text="Run an earlier one too, to test for leakage."
    )
    votes = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MOST_VOTES,
        help_text="SimpleBench only: ask up to this many times, and take the majority.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        earlier = Sample.objects.exclude(quarter=this_quarter()).order_by("-quarter")
        choices = [("", "This quarter's"), *earlier.values_list("quarter", "quarter").distinct()]
        self.fields["quarter"].choices = choices  # type: ignore[attr-defined]


class LoadForm(forms.Form):
    file = forms.FileField(required=False)


class ImportForm(forms.Form):
    arm = forms.ModelChoiceField(
        Arm.objects.listed().order_by("name"), label="Model", empty_label="Choose…"
    )
    benchmark = forms.ChoiceField(choices=[(kind.slug, kind.name) for kind in PUBLIC.values()])
    score = forms.FloatField(help_text="A percentage, from 0 to 100.")
    source_url = forms.CharField(label="Source URL", help_text="The page that shows this score.")
    imported_on = forms.DateField(
        label="Import date",
        initial=timezone.localdate,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )
    n = forms.IntegerField(
        label="Items", required=False, help_text="How many it was measured on, for its interval."
    )
    model_version = forms.CharField(required=False, help_text="As the source names it.")


class SettingsForm(KeepsNewerSaves, forms.Form):
    hugging_face_token = forms.CharField(
        label="Hugging Face token",
        required=False,
        max_length=500,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="For gated benchmarks. It is stored encrypted, and never shown again.",
    )
    forget_token = forms.BooleanField(label="Remove the saved token", required=False)
    search_url = forms.CharField(
        label="Search service",
        required=False,
        max_length=500,
        help_text="For GAIA: the address of a SearXNG that has the JSON format switched on.",
    )
    private_networks = forms.CharField(
        label="Private networks that models may read",
        required=False,
        max_length=2000,
        help_text="Such as 10.8.0.0/16. Left empty, the page reader refuses every private address.",
    )
    archive_readers = forms.ModelMultipleChoiceField(
        User.objects.filter(role=Role.READER).order_by("username"),
        label="Readers who may see raw outputs",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Admins always may. People with the reader role are listed here.",
    )
