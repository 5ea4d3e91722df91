from typing import Any, Literal, get_args, get_origin

from django import forms
from django.db.models import Q
from django.utils.html import format_html
from pydantic.fields import FieldInfo

from common.forms import KeepsNewerSaves
from models_registry.models import Arm
from replay_sets.services import metadata_names
from reviews.models import Workload
from reviews.policy import Policy
from reviews.workloads import NAMES_LISTED, usable_sets

DEFAULTS = Policy().model_dump()
SECTIONS = {  # of the policy, by the field that opens each
    "bar": "The decision",
    "repeats": "Calls and votes",
    "failure_tolerance": "Failures",
    "latency_days": "Latency",
    "cost_ratio": "Cost",
}


def policy_field(name: str, info: FieldInfo) -> forms.Field:
    """A form field for one field of the policy. The policy itself checks the value."""
    options: dict[str, Any] = {
        "label": info.title or name.replace("_", " ").capitalize(),
        "help_text": info.description,
        "required": info.default is not None and info.annotation is not bool,
    }
    if get_origin(info.annotation) is Literal:
        return forms.ChoiceField(
            choices=[(v, v.capitalize()) for v in get_args(info.annotation)], **options
        )
    if info.annotation is bool:
        return forms.BooleanField(**options)
    is_whole = info.annotation in (int, int | None)
    return forms.IntegerField(**options) if is_whole else forms.FloatField(**options)


class WorkloadForm(KeepsNewerSaves, forms.ModelForm):
    class Meta:
        model = Workload
        fields = [
            "name",
            "incumbent",
            "replay_set",
            "guidelines",
            "shown_metadata",
            "judge",
            "monthly_volume",
        ]
        help_texts = {
            "name": "The job that the model does, such as “Support replies”.",
            "incumbent": "The arm that does this job today.",
            "replay_set": "The prompts that challengers are tried on.",
            "shown_metadata": "Columns of the prompts' file that reviewers and the judge see,"
            " with commas between them.",
        }
        widgets = {"guidelines": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        fields["incumbent"].queryset = Arm.objects.filter(
            Q(for_checks=False) | Q(pk=self.instance.incumbent_id)
        ).order_by("name")
        fields["judge"].queryset = Arm.objects.listed().able_to_judge()
        fields["judge"].empty_label = "The latest evaluation's"
        fields["incumbent"].disabled = bool(self.instance.pk) and self.instance.is_evaluated
        fields["replay_set"].queryset = usable_sets()
        fields["incumbent"].empty_label = fields["replay_set"].empty_label = "Choose…"
        self.initial["replay_set"] = self.initial["replay_set"] or usable_sets().first()
        self.initial["shown_metadata"] = ", ".join(self.instance.shown_metadata)
        if self.instance.pk and (names := metadata_names(self.instance.replay_set)):
            listed = ", ".join(names[:NAMES_LISTED])
            fields["shown_metadata"].help_text = format_html(
                "{} The set has: {}.", fields["shown_metadata"].help_text, listed
            )
        for name, info in Policy.model_fields.items():
            fields[name] = policy_field(name, info)
        self.initial |= DEFAULTS | self.instance.policy

    def basics(self) -> list[forms.BoundField]:
        return [self[name] for name in self.Meta.fields]

    def policy(self) -> list[tuple[str | None, forms.BoundField]]:
        """Each field, and the heading above it if it has one."""
        return [(SECTIONS.get(name), self[name]) for name in DEFAULTS]

    def values(self) -> dict[str, Any]:
        """The arguments for `save_workload`."""
        data = self.cleaned_data
        changed = {name: data[name] for name in DEFAULTS if data[name] != DEFAULTS[name]}
        return {name: data[name] for name in self.Meta.fields} | {"policy": changed}
