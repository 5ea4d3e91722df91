"""What is chosen on the page that starts an evaluation. It may be sent half filled in."""

from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from django import forms
from django.http import QueryDict
from django.utils import timezone

from accounts.models import User
from judging.evaluations.proposal import MOST_CHALLENGERS
from judging.evaluations.setting_up import Setup
from judging.pages import policy_fields
from models_registry.choosing import Choices, Connection
from models_registry.models.registry import MOST_USD
from replay_sets import limits, sampling
from replay_sets.building.dropped_files import DroppedFile
from replay_sets.building.options import Options
from replay_sets.models import Privacy, Upload
from replay_sets.pages.forms import SetField, option_field
from reviews.models import Workload
from reviews.policy import Policy
from reviews.workloads import usable_sets
from unseat.shared import policy_presets

# Each one's label, what it means, and its policy.
PRESETS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "quick": ("Quick look", "Decides as soon as the votes are in.", policy_presets.QUICK),
    "standard": ("Standard", "", {}),
    "audit": (
        "Full audit",
        "Answers every prompt, probes, and times for a week.",
        policy_presets.AUDIT,
    ),
}
STANDARD = "Also probes for known faults, and times both for a week."
PRIVACY = {
    Privacy.SCRUB: ("Scrub it", "Names, contact details and secrets get stand-ins first."),
    Privacy.KEEP: ("Keep it as it is", "Nothing in these prompts is private."),
}
COLUMNS = ("prompt_column", "category_column", "reference_column", "id_column", "metadata_columns")
# An import's options, by their fields. The policy has a `sample` too.
FILE_OPTIONS = {name: name for name in (*COLUMNS, "template", "all_turns")} | {"draw": "sample"}
IN_VIEW = ("decided_by", "spend_cap_usd")  # of the policy. The rest are folded away
RATES = {"input": "Input, USD a million tokens", "output": "Output, USD a million tokens"}
LONGEST_NAME = 600  # a model's, or an application's address
UNCHECKED = {"spellcheck": "false", "autocomplete": "off", "autocapitalize": "off"}
NEWEST = "newest"  # in place of a set's id, in a link that leads back from the full import


class ModelNames(forms.Field):
    """Several boxes of one name."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        if len(names := [each for each in value or () if each.strip()]) > MOST_CHALLENGERS:
            raise forms.ValidationError(f"Choose at most {MOST_CHALLENGERS}.")
        return [forms.CharField(max_length=LONGEST_NAME).clean(each) for each in names]


def _picker(label: str, placeholder: str) -> forms.CharField:
    box = forms.TextInput({"list": "models", "placeholder": placeholder, **UNCHECKED})
    return forms.CharField(label=label, required=False, max_length=LONGEST_NAME, widget=box)


class ConnectionForm(forms.Form):
    provider = forms.CharField(max_length=LONGEST_NAME)
    api_key = forms.CharField(required=False)
    address = forms.CharField(required=False, max_length=500)

    def connection(self) -> Connection:
        if not self.is_valid():
            raise forms.ValidationError(
                [e for each in self.errors.as_data().values() for e in each]
            )
        found = Connection.named(self.cleaned_data["provider"])
        found.enter(self.cleaned_data["api_key"], self.cleaned_data["address"])
        return found


class StartForm(forms.Form):
    workload = forms.ModelChoiceField(
        Workload.objects.listed().select_related("incumbent", "replay_set", "judge"),
        required=False,
        empty_label="A new workload",
    )
    upload = forms.UUIDField(required=False, widget=forms.HiddenInput)
    replay_set = SetField(usable_sets().defer("report"), required=False, empty_label="None")
    privacy = forms.ChoiceField(required=False, choices={key: key for key in PRIVACY})
    incumbent = _picker("Today's model", "provider/model")
    challengers = ModelNames(required=False)
    judge = _picker("Judge", "None: people compare every pair")
    preset = forms.ChoiceField(choices={key: key for key in PRESETS})
    fit = forms.BooleanField(
        label="Fit the plan to the spend cap",
        required=False,
        help_text="If it would cost more, give up what matters least. The plan says what.",
    )
    name = forms.CharField(
        label="Name",
        required=False,
        max_length=200,
        help_text="The job that the model does, such as “Support replies”. Otherwise the file's.",
    )
    guidelines = forms.CharField(
        label="What makes an answer better",
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Reviewers and the judge read it. Markdown works.",
    )

    def __init__(self, actor: User, sent: QueryDict) -> None:
        data = sent.copy()
        data.setdefault("preset", "standard")
        data.setdefault("draw", str(sampling.DEFAULT_SAMPLE))
        if data.get("replay_set") == NEWEST:
            data["replay_set"] = str(usable_sets().values_list("pk", flat=True).first() or "")
        super().__init__(data)
        self.actor = actor
        self.fields.update({field: option_field(name) for field, name in FILE_OPTIONS.items()})
        self.fields["draw"] = option_field("sample", min_value=1, max_value=limits.ROWS)
        self.fields.update({n: policy_fields.override_field(n) for n in Policy.model_fields})
        self.chosen: Workload | None = self._value("workload")
        if self.chosen and self.chosen.judge:
            data.setdefault("judge", self.chosen.judge.name)
        incumbent = "" if self.chosen else self._value("incumbent")
        typed = [("incumbent", incumbent), ("judge", self._value("judge"))]
        typed[1:1] = [("challengers", name) for name in self._value("challengers") or ()]
        self.models = Choices((field, text) for field, text in typed if text)
        self._ask_for_connections()
        for text in self.models.fields:
            for rate, label in RATES.items():
                self.fields[f"{rate}-{quote(text)}"] = forms.FloatField(
                    label=label, required=False, min_value=0, max_value=MOST_USD
                )
        self.has_faulty_field = not self.is_valid()

    def _value(self, name: str) -> Any:
        """For the fields that decide which others there are. None if it is at fault."""
        field = self.fields[name]
        try:
            return field.clean(field.widget.value_from_datadict(self.data, {}, name))
        except forms.ValidationError:
            return None

    def _ask_for_connections(self) -> None:
        for each in self.models.connections.values():
            secret = forms.PasswordInput({"autocomplete": "new-password", "data-secret": True})
            self.fields[each.key_field] = forms.CharField(
                label=f"{each} API key", required=False, widget=secret
            )
            box = forms.TextInput({"inputmode": "url", **UNCHECKED})
            box.attrs["placeholder"] = each.address or "https://…/v1"
            self.fields[each.address_field] = forms.CharField(
                label=f"{each} address", required=False, max_length=500, widget=box
            )
            each.enter(self._value(each.key_field) or "", self._value(each.address_field) or "")

    def clean(self) -> None:
        for text in self.models.fields:
            rates = {rate: self.cleaned_data.get(f"{rate}-{quote(text)}") for rate in RATES}
            empty = [rate for rate in RATES if rates[rate] is None]
            if not empty:
                self.models.prices[text] = rates  # type: ignore[assignment]
            elif (
                len(empty) < len(RATES) and (name := f"{empty[0]}-{quote(text)}") not in self.errors
            ):
                self.add_error(name, "A price needs both rates.")

    @cached_property
    def upload_row(self) -> Upload | None:
        waiting = Upload.objects.filter(owner=self.actor, expires_at__gt=timezone.now())
        return waiting.filter(pk=self._value("upload")).first()

    @property
    def uses_file(self) -> bool:
        return bool(self._value("upload") and not (self.chosen or self["replay_set"].data))

    def dropped_file(self, upload: Upload) -> DroppedFile:
        """Until privacy is chosen, it is read as it is."""
        given = {name: self._value(field) for field, name in FILE_OPTIONS.items()}
        return DroppedFile(
            upload, Options.of(given | {"privacy": self._value("privacy") or Privacy.KEEP.value})
        )

    @property
    def rules(self) -> dict[str, Any]:
        typed = {name: self.cleaned_data.get(name) for name in Policy.model_fields}
        return {name: value for name, value in typed.items() if value not in (None, "")}

    @property
    def preset_policy(self) -> dict[str, Any]:
        return PRESETS[self.cleaned_data.get("preset", "standard")][2]

    def setup(self, file: DroppedFile | None) -> Setup:
        data = self.cleaned_data
        return Setup(
            actor=self.actor,
            workload=self.chosen,
            prompts=data.get("replay_set") or file,
            models=self.models,
            incumbent=data.get("incumbent", ""),
            challengers=data.get("challengers", []),
            judge=data.get("judge", ""),
            name=data.get("name", ""),
            guidelines=data.get("guidelines", "").replace("\r\n", "\n"),
            policy=self.preset_policy | self.rules,
            fit=data.get("fit", False),
        )

    def show_usual(self, workloads_policy: dict[str, Any]) -> None:
        usual = Policy().model_dump() | workloads_policy
        for name, value in (usual | self.preset_policy).items():
            policy_fields.show_usual(self.fields[name], value)
        self.standard = STANDARD if not workloads_policy else "The workload's own rules."

    def has_faulty_rule(self) -> bool:
        return any(field.errors for _, field in self.folded_rules())

    def folded_rules(self) -> list[tuple[str, forms.BoundField]]:
        return policy_fields.in_sections(self, but=IN_VIEW)

    def changed_rules(self) -> list[str]:
        return [
            str(field.label) for _, field in self.folded_rules() if field.data not in (None, "")
        ]

    def file_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in FILE_OPTIONS]

    def challenger_boxes(self) -> list[str]:
        """What each holds. They keep their places, and the last is empty while there is room."""
        boxes = self["challengers"].data[: 2 * MOST_CHALLENGERS]
        has_room = len(self.cleaned_data.get("challengers", ())) < MOST_CHALLENGERS
        return [*boxes, ""] if has_room and (not boxes or boxes[-1].strip()) else boxes

    def connections(self) -> list[tuple[Connection, forms.BoundField, forms.BoundField]]:
        found = self.models.connections.values()
        return [(each, self[each.key_field], self[each.address_field]) for each in found]

    def price_fields(self, text: str) -> list[forms.BoundField]:
        return [self[f"{rate}-{quote(text)}"] for rate in RATES]

    def as_query(self, **changes: str) -> str:
        """The choices, for an address that brings them back. It has no key and no long text."""
        data: Any = self.data
        private = {each.key_field for each in self.models.connections.values()}
        usual = {"preset": ["standard"], "draw": [str(sampling.DEFAULT_SAMPLE)]}
        kept = {}
        for name in self.fields.keys() - private - {"guidelines", "template"}:
            values = [changes[name]] if name in changes else data.getlist(name)
            if values != usual.get(name) and (any(values) or name in usual):
                kept[name] = [each for each in values if each or name in usual]
        if self.chosen and self.chosen.judge:
            kept.setdefault("judge", [""])
        return urlencode(sorted(kept.items()), doseq=True)
