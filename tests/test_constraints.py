"""The database refuses rows that make no sense, whatever code writes them."""

import re

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction

from reviews.models import Answer, Assignment, Pair, Vote
from tests.support import make
from tests.support.voting import preferring, ready_pairs, vote_all

NONSENSE = [
    (Answer, {"outcome": "nonsense"}, "outcome_is_a_choice"),
    (Answer, {"outcome": "", "call": None}, "has_an_outcome_or_a_call"),
    (Pair, {"human_score": 7}, "human_score_is_win_tie_or_loss"),
    (Pair, {"human_score": float("nan")}, "human_score_is_win_tie_or_loss"),
    (Pair, {"state": "nonsense"}, "state_is_a_choice"),
    (Pair, {"state": ""}, "state_is_a_choice"),
    (Pair, {"state": "waiting"}, "no_vote_before_answers"),
    (Pair, {"judge_score": 1.25, "judged": True}, "judge_score_in_range"),
    (Pair, {"judge_score": 0.75}, "judge_score_only_if_judged"),
    (Vote, {"tags": ["wrong", "nonsense"]}, "tags_is_a_choice"),
    (Vote, {"choice": "tie"}, "half_a_point_for_a_tie"),
    (Vote, {"score": 0.5}, "half_a_point_for_a_tie"),
    (Vote, {"passed": False}, "only_checks_pass_or_fail"),
    (Assignment, {"kind": "check"}, "only_checks_expect_a_score"),
]


def test_a_voted_pair_cannot_be_changed_into_nonsense(db):
    ready_pairs(1, attention_share=0)
    vote_all(make.user("reviewer"), preferring("new"))

    for model, values, rule in NONSENSE:
        with pytest.raises(IntegrityError, match=rule), transaction.atomic():
            model.objects.update(**values)


def test_every_field_with_choices_has_a_constraint_that_lists_exactly_those(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint")
        definitions = dict(cursor.fetchall())
    wanted, allowed = {}, {}
    for model in apps.get_models():
        for field in model._meta.fields:
            item = getattr(field, "base_field", field)
            if item.choices:
                name = f"{model._meta.model_name}_{field.name}_is_a_choice"
                blank = {""} if item.blank else set()
                wanted[name] = {value for value, _ in item.choices} | blank
                allowed[name] = set(re.findall(r"'(.*?)'", definitions.get(name, "")))

    assert "pair_state_is_a_choice" in wanted
    assert allowed == wanted, "Decorate the model with @constrained(), and make its migration."
