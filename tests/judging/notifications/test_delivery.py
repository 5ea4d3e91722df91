import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
import time_machine
from django.core.cache import cache
from django.db import connection, transaction
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from judging.models import Delivery, Notice
from judging.notifications import deliveries, sending, services
from judging.notifications.notices import tell_admins
from judging.notifications.tasks import deliver, forget_old_deliveries
from tests.judging.notifications.conftest import deliver_due
from tests.support.worker import commit, inbox, settle


def notify(text="Prices fell."):
    tell_admins("price", text, "/verdicts/1/")


def texts(receiver):
    return [message["data"]["text"] for message in receiver.heard()]


def test_the_standard_library_verifies_a_message(api, receiver):
    made = api.post("/api/v1/webhooks/", {"name": "ops", "url": receiver.url}).data
    notify("Größer 日本")
    deliver_due()
    body, headers = receiver.posts[0]
    assert Webhook(made["secret"]).verify(body, headers)["data"]["text"] == "Größer 日本"

    replaced = api.post(f"/api/v1/webhooks/{made['id']}/secret/").data["secret"]
    api.post(f"/api/v1/webhooks/{made['id']}/test/")
    assert Webhook(replaced).verify(*receiver.posts[1])["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(made["secret"]).verify(*receiver.posts[1])


def test_a_change_that_is_rolled_back_announces_nothing(hook, receiver):
    with transaction.atomic():
        notify()
        transaction.set_rollback(True)
    assert receiver.heard() == []


def test_messages_go_once_and_oldest_first_after_redis_was_away(hook, receiver):
    for text in "abc":
        notify(text)
    commit()
    inbox.clear()
    cache.clear()
    assert texts(receiver) == texts(receiver) == ["a", "b", "c"]


def test_a_message_goes_as_soon_as_it_is_committed(hook, receiver):
    notify()
    settle()
    assert len(receiver.posts) == 1


def test_a_receiver_that_hangs_holds_one_errand_and_no_other_webhook(
    transactional_db, admin, hook, receiver
):
    def send_to(webhook):
        deliveries.send_due.task(webhook.pk)
        connection.close()

    with ThreadPoolExecutor(1) as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        hung, _ = services.add_webhook(actor=admin, name="hung", url=url)
        for text in "ab":
            notify(text)
        hanging = pool.submit(send_to, hung)
        with silent.accept()[0]:
            assert texts(receiver) == ["a", "b"]
            assert not hanging.done()
            assert not any(hung.deliveries.values_list("attempts", flat=True))
    assert [len(each.attempts) for each in hung.deliveries.order_by("pk")] == [1, 0]


def test_workers_side_by_side_send_each_message_once(transactional_db, hook, receiver):
    def work(_):
        deliveries.send_due.function(hook.pk)
        connection.close()

    for text in "abcdef":
        notify(text)
    receiver.delay = 0.01
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert sorted(texts(receiver)) == list("abcdef")


def test_a_dead_workers_message_is_sent_when_its_lease_ends(hook, receiver):
    notify()
    deliveries._claim(hook.pk)
    assert receiver.heard() == []
    with time_machine.travel(timezone.now() + deliveries.LEASE):
        assert len(receiver.heard()) == 1


def test_it_retries_under_one_id_then_gives_up_and_can_be_sent_again(hook, receiver, api):
    receiver.status, receiver.reply = 503, b"busy\0" + b"x" * 5000
    notify()
    assert len(receiver.heard()) == len(receiver.heard()) == 1
    while due_at := Delivery.objects.get().due_at:
        with time_machine.travel(due_at):
            deliver_due()
    (logged,) = api.get(f"/api/v1/webhooks/{hook.pk}/deliveries/").data["results"]
    assert (logged["status"], len(logged["attempts"])) == ("failed", 9)
    assert logged["attempts"][0]["error"] == "busy\ufffd" + "x" * 195

    receiver.status = 200
    again = api.post(f"/api/v1/webhooks/{hook.pk}/deliveries/{logged['id']}/resend/")
    assert again.data["status"] == "delivered"
    assert {headers["webhook-id"] for _, headers in receiver.posts} == {logged["message_id"]}


@pytest.mark.parametrize(("asked", "wait"), [("600", 600), ("9" * 400, 86400), ("soon", 5)])
def test_it_waits_as_long_as_asked_up_to_a_day(hook, receiver, asked, wait):
    receiver.status, receiver.headers = 429, {"Retry-After": asked}
    notify()
    with time_machine.travel(timezone.now(), tick=False):
        deliver_due()
        assert Delivery.objects.get().due_at == timezone.now() + timedelta(seconds=wait)


def test_gone_switches_the_webhook_off_and_tells_admins(hook, receiver):
    receiver.status = 410
    notify()
    notify()
    assert len(receiver.heard()) == len(receiver.heard()) == 1
    assert Notice.objects.filter(kind="webhook_gone").count() == 1


def test_a_receiver_that_is_down_holds_up_no_other(admin, hook, receiver):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/hidden-path"
        down, _ = services.add_webhook(actor=admin, name="down", url=url)
        notify("a")
        notify("b")
        assert texts(receiver) == ["a", "b"]
    (attempt,), (_,) = down.deliveries.order_by("pk").values_list("attempts", flat=True)
    assert attempt["error"].startswith("Could not connect")


@pytest.mark.parametrize(
    ("behaviour", "error"),
    [
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "Redirects are not followed"),
        ({"delay": 1}, "No answer within"),
        ({"status": None}, "No valid HTTP answer"),
        ({"status": None, "reply": b"not HTTP\r\n\r\n"}, "No valid HTTP answer"),
        ({"status": 404, "reply": b"<b>no_service</b>"}, "404. &lt;b&gt;no_service"),
    ],
)
def test_the_test_button_says_what_went_wrong(hook, receiver, pages, monkeypatch, behaviour, error):
    if "delay" in behaviour:
        monkeypatch.setattr(sending, "LIMITS", replace(sending.LIMITS, seconds=0.2))
    vars(receiver).update(behaviour)
    page = pages.post(f"/webhooks/{hook.pk}/test/", follow=True).text
    assert error in page
    assert "hidden-path" not in page
    assert (len(receiver.posts), Delivery.objects.get().status) == (1, "failed")


def test_a_name_and_password_in_the_address_are_sent_as_basic_auth(hook, receiver):
    services.change_webhook(hook, actor=None, url=receiver.url.replace("//", "//a:b@"))
    deliveries.send_test(hook)
    assert receiver.posts[0][1]["Authorization"] == "Basic YTpi"


def test_a_changed_secret_key_is_named(hook, receiver, settings):
    settings.SECRET_KEY = "another"
    assert "secret key has changed" in deliveries.send_test(hook).attempts[0]["error"]


def test_the_log_keeps_30_days(hook, receiver):
    deliveries.send_test(hook)
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        forget_old_deliveries()
    assert not Delivery.objects.exists()


def test_beat_runs_the_task():
    assert deliver.name in [entry["task"] for entry in deliver.app.conf.beat_schedule.values()]
