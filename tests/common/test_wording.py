import re
from contextlib import contextmanager
from copy import deepcopy
from itertools import product

import pytest
from django import forms
from django.core.exceptions import ValidationError
from django.forms.formsets import ManagementForm
from django.urls import get_resolver, reverse
from rest_framework.exceptions import ValidationError as RestValidationError
from rest_framework.serializers import Serializer

from common.wording import with_labels
from judging.pages.workload_forms import DEFAULTS
from replay_sets.checks import parse_checks
from reviews.policy import LABELS, parse_policy
from tests.support import make

OF_A_LIBRARY = re.compile(
    r"(?i)input should|string should|value error|field required|\bvalid \w+|ensure |this field"
    r"|expected a|wrong format"
)


@pytest.mark.parametrize("value", [-1, 1e12, "many", None, [], float("nan"), 0.123])
def test_no_refusal_of_a_policy_is_in_a_librarys_words(value):
    with pytest.raises(ValidationError) as refusal:
        parse_policy(dict.fromkeys(LABELS, value))
    for message in refusal.value.message_dict["policy"]:
        name, _, fault = message.partition(": ")
        assert name in LABELS and fault.startswith("it must ") and not OF_A_LIBRARY.search(fault)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"type": "words", "max": -1}, "it must be 0 or more"),
        ({"type": "words", "max": "many"}, "it must be a whole number"),
        ({"type": "regex"}, "it is missing"),
    ],
)
def test_nor_is_that_of_a_check(check, words):
    with pytest.raises(ValueError, match=words):
        parse_checks([check])


def test_the_page_of_checks_names_a_check_as_its_list_does(pages):
    address = reverse("workload_acceptance", args=[make.workload().pk])
    typed = {"scorer": "none", "check_kind": "most_words", "check_value": "-1"}
    assert "Check 1: “Words, at most”: it must be 0 or more" in pages.post(address, typed).text


def test_a_form_puts_each_fault_beside_its_field_and_rest_names_the_field(pages, api):
    workload = make.workload()
    fields = {"name": "Mine", "incumbent": workload.incumbent_id} | DEFAULTS
    fields |= {"replay_set": workload.replay_set_id, "spend_cap_usd": -1, "vote_cap": 0}
    errors = pages.post(f"/workloads/{workload.pk}/edit/", fields).context["form"].errors
    assert errors == {
        "spend_cap_usd": ["It must be 0 or more."],
        "vote_cap": ["It must be 1 or more."],
    }
    refused = api.patch(f"/api/v1/workloads/{workload.pk}/", {"policy": {"vote_cap": 0}}, "json")
    assert refused.json() == {"policy": ["vote_cap: it must be 1 or more"]}


def test_no_field_of_a_form_or_of_rest_refuses_in_a_librarys_words(db):
    get_resolver().url_patterns  # noqa: B018 (it imports every form and serializer)

    def descendants(base):
        found = [each for kind in base.__subclasses__() for each in (kind, *descendants(kind))]
        return [each for each in found if each is not ManagementForm]  # Django's own, and hidden

    fields = [f for form in descendants(forms.Form) for f in form.base_fields.values()]
    fields += [f for each in descendants(Serializer) for f in each._declared_fields.values()]
    refusals = set()
    for field, value in product(fields, ["", -1, 10**20, "x" * 2000, "x", [], {"a": 1}]):
        if isinstance(field, forms.Field) and not hasattr(field, "queryset"):
            with collecting(refusals):
                field.clean(str(value))
        elif not hasattr(field, "queryset") and not getattr(field, "read_only", True):
            with collecting(refusals):
                deepcopy(field).run_validation(value)
    assert len(refusals) > 20
    assert [each for each in refusals if OF_A_LIBRARY.search(each)] == []


@contextmanager
def collecting(refusals):
    try:
        yield
    except (ValidationError, RestValidationError) as error:
        refusals.add(str(getattr(error, "detail", error)))


def test_what_is_missing_or_taken_is_not_called_by_its_name_in_the_code(api):
    arm = make.arm()
    assert api.get("/api/v1/replay-sets/0/").json() == {"detail": "There is no such prompt set."}
    again = api.post("/api/v1/arms/", {"name": arm.name, "provider": arm.provider_id, "model": "m"})
    assert again.json() == {"name": ["That is in use already."]}


def test_only_the_names_of_fields_become_labels():
    labels = {"cost_ratio": "Times dearer", "mix": "Mix"}
    text = "Raise cost_ratio. The `mix` is a mix of `my_column`, my_model and lab/cost_ratio."
    assert with_labels(text, labels) == (
        "Raise “Times dearer”. The “Mix” is a mix of “my_column”, my_model and lab/cost_ratio."
    )
