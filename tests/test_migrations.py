"""Data that an earlier release stored, through the migrations since."""

from django.core.management import call_command
from django.db import connection

from models_registry.models import Call
from tests.support.contests import verdict_of
from tests.support.voting import preferring, vote_all


def test_an_open_contest_of_the_first_release_goes_on_where_it_stood(arena, api):
    evaluation = arena.start()
    vote_all(arena.reviewer, preferring("better"), limit=5)
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        call_command("migrate", "reviews", "0001", verbosity=0)
        cursor.execute("UPDATE judging_verdict SET behind = true")
    call_command("migrate", verbosity=0)

    assert api.get(f"/api/v1/verdicts/{verdict_of(evaluation).pk}/").json()["human_votes"] == 5
    assert len(arena.vote("better")) == 9
    assert verdict_of(evaluation).decision == "promote"
    assert len(arena.server.requests) == 60


def test_retried_calls_of_the_first_release_count_as_failed_first_attempts(arena):
    arena.start(prompts=2)
    _, retried, lowered, _ = Call.objects.order_by("pk").values_list("pk", flat=True)
    Call.objects.filter(pk__in=[retried, lowered]).update(attempts=2)
    Call.objects.filter(pk=lowered).update(budget=512)
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        call_command("migrate", "models_registry", "0001", verbosity=0)
    call_command("migrate", verbosity=0)

    failed = Call.objects.order_by("pk").values_list("first_attempt_failed", flat=True)
    assert list(failed) == [False, True, None, False]
