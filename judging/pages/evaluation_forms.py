from typing import Any

from django import forms

from common.forms import KeepsNewerSaves
from judging.evaluations.budgets import fit
from judging.evaluations.proposal import Proposal
from judging.pages.workload_forms import policy_field
from models_registry.models import Arm
from replay_sets.models import ReplaySet
from reviews.models import Evaluation, Workload
from reviews.policy import Policy
from reviews.workloads import usable_sets
from unseat.shared import policy_presets

PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "workload": ("The workload's own policy", {}),
    "quick": ("Quick look: no probes and no week of latency", policy_presets.QUICK),
    "audit": (
        "Full audit: every prompt answered and judged, probes and a week of latency",
        policy_presets.AUDIT,
    ),
}
CHANGEABLE = ("cost_route", "spend_cap_usd", "vote_cap")
ON_THE_FORM = (*CHANGEABLE, "vote_each_repeat")


class ChangeableForm(forms.Form):
    """The policy fields that can change while an evaluation runs."""

    cost_route = policy_field("cost_route", Policy.model_fields["cost_route"])
    spend_cap_usd = policy_field("spend_cap_usd", Policy.model_fields["spend_cap_usd"])
    vote_cap = policy_field("vote_cap", Policy.model_fields["vote_cap"])


class EvaluationForm(ChangeableForm):
    challengers = forms.ModelMultipleChoiceField(
        Arm.objects.none(), widget=forms.CheckboxSelectMultiple
    )
    judge = forms.ModelChoiceField(
        Arm.objects.listed().able_to_judge(),
        required=False,
        empty_label="No judge",
        help_text="A model that compares each pair too. A good one saves votes; a bad one can't"
        " sway people's verdict.",
    )
    judge_decides = forms.BooleanField(
        label="Let the judge decide alone, with no reviewers", required=False
    )
    vote_each_repeat = policy_field("vote_each_repeat", Policy.model_fields["vote_each_repeat"])
    preset = forms.ChoiceField(
        label="Depth",
        choices=[(key, label) for key, (label, _) in PRESETS.items()],
        widget=forms.RadioSelect,
    )

    fit = forms.BooleanField(
        label="Fit the plan to the spend cap",
        required=False,
        help_text="If it would cost more, give up what matters least. The plan says what.",
    )

    field_order = [
        "challengers", "judge", "judge_decides", "preset", "vote_each_repeat", "cost_route",
        "spend_cap_usd", "fit",
    ]  # fmt: skip

    def __init__(self, workload: Workload, data: Any = None) -> None:
        policy = workload.policy
        initial = {"preset": "workload", "judge_decides": policy.get("decided_by") == "judge"}
        initial["judge"] = workload.judge_id
        super().__init__(data, initial=initial | {name: policy.get(name) for name in ON_THE_FORM})
        self.workload = workload
        challengers: Any = self.fields["challengers"]
        challengers.queryset = (
            Arm.objects.listed().exclude(pk=workload.incumbent_id).order_by("-pk")
        )
        if len(challengers.queryset) == 1:
            self.initial["challengers"] = list(challengers.queryset)

    def proposal(self) -> Proposal:
        data = self.cleaned_data
        policy = PRESETS[data["preset"]][1] | {name: data[name] for name in ON_THE_FORM}
        policy["decided_by"] = "judge" if data["judge_decides"] else "humans"
        wanted = Proposal(self.workload, list(data["challengers"])[::-1], data["judge"], policy)
        return fit(wanted, budget=data["spend_cap_usd"] if data["fit"] else None)


class MorePromptsForm(forms.Form):
    replay_set = forms.ModelChoiceField(
        ReplaySet.objects.none(),
        help_text="Prompts that the evaluation has already are passed over.",
    )

    def __init__(self, evaluation: Evaluation, data: Any = None) -> None:
        super().__init__(data)
        field: Any = self.fields["replay_set"]
        field.queryset = usable_sets().exclude(pk=evaluation.replay_set_id)
        field.initial = field.queryset.filter(created_at__gt=evaluation.created_at).first()


class LimitsForm(KeepsNewerSaves, ChangeableForm):
    pass
