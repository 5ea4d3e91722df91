import pytest

from accounts.models import AuditEntry
from judging.models import Event, Webhook
from judging.notifications import deliveries

URL = "https://user:hidden@ops.example/hidden"


def test_the_address_and_secret_are_never_stored_or_shown_in_the_clear(api, pages):
    made = api.post("/api/v1/webhooks/", {"name": "ops", "url": URL})
    assert (made.status_code, made.data["host"]) == (201, "ops.example")
    assert made.data["events"] == Event.values
    pk = made.data["id"]
    seen = str([*Webhook.objects.values(), *AuditEntry.objects.values()]) + "".join(
        pages.get(url).text
        for url in ("/api/v1/webhooks/", "/webhooks/", f"/webhooks/{pk}/", f"/webhooks/{pk}/edit/")
    )
    assert made.data["secret"][6:] not in seen
    assert "/hidden" not in seen
    assert ":hidden" not in seen


@pytest.mark.parametrize(
    "body",
    [
        {"url": "ops.example/hook"},
        {"url": "ftp://ops.example/"},
        {"url": "https://"},
        {"url": "https://ops.example:99999/"},
        {"url": "https://[broken/"},
        {"url": "https://ops.example/a\r\nb"},
        {"events": []},
        {"events": ["vote.cast"]},
        {"name": "a\0"},
    ],
)
def test_bad_input_names_its_field(api, body):
    response = api.post("/api/v1/webhooks/", {"name": "ops", "url": URL, **body})
    assert (response.status_code, list(response.data)) == (400, list(body))
    assert not Webhook.objects.exists()


def test_a_slack_address_gets_slack_messages_unasked(api):
    body = {"name": "team", "url": "https://hooks.slack.com/services/T/B/x"}
    assert api.post("/api/v1/webhooks/", body).data["slack"]


def test_the_pages_add_edit_and_delete(pages, receiver):
    form = {"name": "ops", "url": receiver.url, "events": ["verdict.stale"]}
    page = pages.post("/webhooks/new/", form).url
    assert "whsec_" in pages.get(page).text
    assert "whsec_" not in pages.get(page).text
    pages.post(f"{page}edit/", form | {"name": "renamed", "url": "", "active": "on"})
    assert "Delivered." in pages.post(f"{page}test/", follow=True).text
    pages.post(f"{page}delete/")
    assert list(AuditEntry.objects.order_by("pk").values_list("action", "subject")) == [
        ("webhook.created", "ops"),
        ("webhook.changed", "renamed"),
        ("webhook.deleted", "renamed"),
    ]


def test_the_pages_take_a_fixed_number_of_queries(pages, hook, django_assert_num_queries):
    for _ in range(3):
        deliveries.send_test(hook)
    with django_assert_num_queries(3):
        assert "delivered" in pages.get("/webhooks/").text
    with django_assert_num_queries(5):
        assert pages.get(hook.get_absolute_url()).text.count("Send again") == 3
