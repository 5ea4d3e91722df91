from datetime import timedelta

import time_machine
from django.utils import timezone

from judging.evaluations import services as evaluations
from judging.notifications import services
from judging.notifications.notices import tell_admins
from judging.upkeep.refreshing import refresh_outdated
from judging.verdicts.promotion import promote, roll_back
from models_registry import jobs
from reviews.signals import pairs_ready
from tests.support import make
from tests.support.provider import Script
from tests.support.voting import ready_pairs


def test_a_contest_is_announced_from_first_pair_to_rollback(arena, hook, receiver):
    verdict = arena.won()
    promote(verdict, arena.admin)
    roll_back(verdict.evaluation.workload, arena.admin)
    refresh_outdated()
    heard = receiver.heard()
    assert [message["type"] for message in heard] == [
        "pairs.waiting",
        "verdict.reached",
        "default.changed",
        "default.changed",
        "verdict.stale",
    ]
    _, reached, promoted, rolled_back, stale = (message["data"] for message in heard)
    assert (reached["verdict"]["id"], reached["verdict"]["decision"]) == (verdict.pk, "promote")
    assert reached["url"].endswith(f"/verdicts/{verdict.pk}/")
    assert (promoted["previous"]["model"], promoted["default"]["model"]) == ("old", "new")
    assert (rolled_back["cause"], rolled_back["default"]["model"]) == ("rollback", "old")
    assert stale["previous_decision"] == "promote"


def test_pairs_waiting_is_blind_and_said_once_an_hour(hook, receiver):
    arms = [make.arm("canary", make.provider(name=f"canary-{n}")) for n in range(2)]
    evaluation, another = ready_pairs(1, arms=arms), ready_pairs(1)
    evaluation.workload.name = "Trying Canary-1"
    for each in (evaluation, evaluation, another):
        pairs_ready.send(None, evaluation=each)
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        pairs_ready.send(None, evaluation=evaluation)
        heard = [message["data"] for message in receiver.heard()]
    assert [data["evaluation"] for data in heard] == [evaluation.pk, another.pk, evaluation.pk]
    assert set(heard[0]) == {"text", "url", "evaluation", "workload", "workload_name"}
    assert "canary" not in str(heard).lower()


def test_a_bad_key_announces_one_pause_with_its_reason(arena, hook, receiver):
    arena.server.answer = lambda request: Script(status=401, error="Incorrect API key")
    evaluation = arena.start()
    jobs.pause(jobs.start("evaluation"), "No evaluation owns this job.")
    (message,) = receiver.heard()
    assert (message["type"], message["data"]["evaluation"]) == ("evaluation.paused", evaluation.pk)
    assert "Incorrect API key" in message["data"]["reason"]


def test_a_webhook_hears_only_its_events_and_only_while_on(arena, hook, receiver):
    services.change_webhook(hook, actor=None, events=["notice.posted"])
    evaluations.EvaluationControls(arena.start(run=False)).pause(arena.admin)
    tell_admins("price", "Heard.", "/")
    services.change_webhook(hook, actor=None, active=False)
    tell_admins("price", "Missed.", "/")
    assert receiver.heard() == []
    services.change_webhook(hook, actor=None, active=True)
    assert [message["data"]["text"] for message in receiver.heard()] == ["Heard."]


def test_in_slack_a_name_stays_text(hook, receiver, settings):
    services.change_webhook(hook, actor=None, slack=True)
    tell_admins("price", "<!channel> R&D <http://x.example|*here*>\n@all [a](b)", "/verdicts/1/")
    assert receiver.heard() == [
        {
            "text": "&lt;!channel&gt; R&amp;D &lt;http://x.example|*here*&gt; "
            f"@\u200ball [a]\u200b(b)\n{settings.PUBLIC_URL}/verdicts/1/",
            "mrkdwn": False,
            "unfurl_links": False,
        }
    ]
