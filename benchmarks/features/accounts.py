"""People, the audit log and webhooks; ranking a file of votes; backing up and restoring it all."""

import tempfile
from random import Random

from benchmarks.features import inputs
from benchmarks.features.timing import Timer
from benchmarks.features.visitor import Visitor
from tests.support.installation import Installation

FILL = """
from django.db import connection
from django.utils import timezone
from accounts.models import AuditEntry, User
from judging.models import Delivery
from judging.notifications.services import add_webhook

people = User.objects.bulk_create(User(username=f"p{n}", role="reviewer") for n in range(PEOPLE))
AuditEntry.objects.bulk_create((
    AuditEntry(actor=people[n % PEOPLE], action=f"kind{n % 20}.x", subject=f"arm {n}",
               details={"n": n})
    for n in range(ENTRIES)
), batch_size=5000)
hook, _ = add_webhook(actor=people[0], name="off", url="http://127.0.0.1:9/", active=False)
attempts = [{"at": timezone.now().isoformat(), "status": 200, "error": ""}]
Delivery.objects.bulk_create((
    Delivery(webhook=hook, body="{}", status="delivered", attempts=attempts, due_at=None)
    for _ in range(ENTRIES)
), batch_size=5000)
connection.cursor().execute("ANALYZE")
"""


def measure(admin: Visitor, timer: Timer, scale: int) -> None:
    people, entries = 50 * scale, 10_000 * scale
    admin.shell(f"PEOPLE, ENTRIES = {people}, {entries}\n{FILL}")
    timer.view(f"a list of {people} people", **admin.reads("/people/", "users/"))
    timer.view(
        f"search {entries:,} audit entries for words that they lack",
        **admin.reads("/audit/?search=never+done", "audit/?search=never+done"),
    )
    timer.view(
        f"a webhook's log of {entries:,} deliveries",
        **admin.reads("/webhooks/1/", "webhooks/1/deliveries/"),
    )
    _analyze(admin, timer, entries)
    _move(admin, timer)


def _analyze(admin: Visitor, timer: Timer, votes: int) -> None:
    random = Random(0)

    def vote(number: int) -> dict[str, object]:
        a, b = random.sample(range(60), 2)
        winner = random.choices(["left", "right"], [a + 30, b + 30])[0]
        return {"left": f"m{a}", "right": f"m{b}", "winner": winner, "prompt": number // 5}

    file = inputs.write(admin.folder / "votes.jsonl", map(vote, range(votes)))
    timer.job(
        f"rank 60 models from a file of {votes:,} votes",
        command=lambda: admin.command("analyze", file),
    )


def _move(admin: Visitor, timer: Timer) -> None:
    backup = admin.folder / "backup.zip"
    timer.job("back up all of the above", command=lambda: admin.command("backup", backup))
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as other:
        elsewhere = {"UNSEAT_DATA_DIR": other.environment["UNSEAT_DATA_DIR"]}
        timer.job(
            f"restore that backup ({backup.stat().st_size / 1e6:.0f} MB)",
            command=lambda: admin.command("restore", backup, **elsewhere),
        )
