import json
import logging

import pytest
from celery.app import trace
from django.db import IntegrityError, OperationalError, transaction

from accounts.models import User
from accounts.services import sign_in_url
from config.operations.logs import Formatter

PRIVATE = "my diagnosis is"


@pytest.fixture
def lines(caplog):
    return lambda: [json.loads(Formatter().format(record)) for record in caplog.records]


def test_an_error_is_logged_by_type_and_place_without_its_data(db, lines):
    try:
        with transaction.atomic():
            User.objects.bulk_create([User(username=PRIVATE), User(username=PRIVATE)])
    except IntegrityError as error:
        assert PRIVATE in str(error)
        logging.getLogger("reviews").exception("Could not store row %d: %r", 7, error)
    [line] = lines()
    assert (line["level"], line["error"]) == ("error", "IntegrityError")
    assert line["message"].startswith("Could not store row 7")
    assert "test_logs.py" in line["stack"][0]
    assert PRIVATE not in str(line)


def test_a_failed_task_is_logged_without_its_data(lines):
    context = {"name": "task", "id": 1, "description": "raised", "exc": repr(KeyError(PRIVATE))}
    trace.logger.error(trace.LOG_FAILURE, context)
    assert lines()[0]["message"] == "Task task[1] raised: error"


def test_a_connection_error_keeps_its_reason_but_no_password(lines):
    error = OperationalError("no route to postgres://me:hunter2@db/unseat?password=hunter2")
    logging.getLogger("reviews").warning("Waiting: %s", error)
    assert (
        lines()[0]["message"] == "Waiting: OperationalError: no route to postgres://…@db/unseat?…"
    )


def test_a_refused_sign_in_link_is_not_logged(admin, client, lines):
    link = sign_in_url(admin)
    client.get(f"{link}mistyped")
    [line] = lines()
    assert line["status"] == 404
    assert link.split("/")[-2] not in line["message"]
