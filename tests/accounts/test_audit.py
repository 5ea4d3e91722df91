from datetime import UTC, datetime

import pytest
import time_machine
from django.db import IntegrityError, connection

from accounts import audit


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE accounts_auditentry SET subject = 'something else'",
        "DELETE FROM accounts_auditentry",
        "TRUNCATE accounts_auditentry",
    ],
)
def test_the_database_refuses_to_rewrite_the_log(admin, statement):
    audit.record(admin, "arm.created", "small")
    connection.check_constraints()
    with pytest.raises(IntegrityError, match="append-only"), connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.fixture
def log(admin):
    with time_machine.travel(datetime(2026, 3, 1, 23, tzinfo=UTC)):
        audit.record(admin, "arm.created", "small", model="Tiny-Ä")
    with time_machine.travel(datetime(2026, 3, 2, 1, tzinfo=UTC)):
        audit.record(None, "provider.changed", "<b>lab</b>")


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("", ["<b>lab</b>", "small"]),
        ("action=arm", ["small"]),
        ("search=LAB", ["<b>lab</b>"]),
        ("search=tiny-Ä", ["small"]),
        ("search=%25", []),
        ("until=2026-03-01", ["small"]),
        ("since=2026-03-02", ["<b>lab</b>"]),
        ("actor={admin}", ["small"]),
    ],
)
def test_the_page_and_rest_filter_alike(log, pages, admin, query, subjects):
    query = query.format(admin=admin.pk)
    assert [entry.subject for entry in pages.get(f"/audit/?{query}").context["page"]] == subjects
    listed = pages.get(f"/api/v1/audit/?{query}").json()["results"]
    assert [entry["subject"] for entry in listed] == subjects


@pytest.mark.parametrize("query", ["since=soon", "actor=x", f"actor={10**30}"])
def test_a_bad_filter_is_named(log, pages, query):
    field = query.partition("=")[0]
    assert field in pages.get(f"/audit/?{query}").context["form"].errors
    assert field in pages.get(f"/api/v1/audit/?{query}").json()


def test_the_page_escapes_text_in_few_queries(log, pages, django_assert_num_queries):
    with django_assert_num_queries(6):
        assert "&lt;b&gt;lab" in pages.get("/audit/").text
