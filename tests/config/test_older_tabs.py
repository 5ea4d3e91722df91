"""No form silently overwrites what was saved after its page was loaded."""

from html.parser import HTMLParser

import pytest

from judging.notifications.services import add_webhook
from reviews.acceptance.rules import current, save_rules
from tests.support import make


class Tab(HTMLParser):
    """A page's fields, as a browser would send them."""

    def __init__(self, client, url, response=None):
        super().__init__()
        self.client, self.url, self.fields, self.open = client, url, {}, None
        self.text = (response or client.get(url)).text
        self.feed(self.text[self.text.index("<main") :])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        ticked = "checked" in given or given.get("type") not in ("checkbox", "radio")
        if tag == "input" and ticked and "disabled" not in given:
            default = "on" if "checked" in given else ""
            self.fields.setdefault(given["name"], []).append(given.get("value", default))
        elif tag in ("textarea", "select"):
            self.open = tag, given["name"]
        elif tag == "option" and self.open and "selected" in given:
            self.fields[self.open[1]] = [given["value"]]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.fields[self.open[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self.open = None if tag in ("textarea", "select") else self.open

    def save(self, **typed):
        """None if it was saved, or else the page that came back."""
        response = self.client.post(self.url, self.fields | typed)
        return None if response.status_code == 302 else Tab(self.client, self.url, response)


def test_the_judges_instructions_leave_newer_guidelines_alone(pages):
    workload = make.workload()
    older = Tab(pages, f"/workloads/{workload.pk}/judge/")
    assert not Tab(pages, f"/workloads/{workload.pk}/edit/").save(guidelines="Be\r\nright.")
    assert not older.save(instructions="Judge well.")
    workload.refresh_from_db()
    assert workload.guidelines.split() == ["Be", "right."]
    assert workload.briefings.latest("version").instructions == "Judge well."


def test_a_field_that_both_changed_asks_first_and_keeps_what_was_typed(pages):
    workload = make.workload()
    older, newer = (Tab(pages, f"/workloads/{workload.pk}/edit/") for _ in range(2))
    newer.save(guidelines="Theirs", cost_route="on", sample="77")
    asked = older.save(guidelines="Mine", repeats="2")
    assert "Someone has changed this to “Theirs”" in asked.text
    assert not asked.save()
    workload.refresh_from_db()
    assert workload.guidelines == "Mine"
    assert [workload.policy[name] for name in ("cost_route", "sample", "repeats")] == [True, 77, 2]


@pytest.mark.parametrize(
    ("kind", "theirs", "mine"),
    [
        ("provider", {"max_concurrency": "3"}, {"name": "mine"}),
        ("arm", {"temperature": "0.5"}, {"name": "mine"}),
        ("webhook", {"events": ["verdict.stale"]}, {"name": "mine"}),
        ("evaluation", {"spend_cap_usd": "9.5"}, {"cost_route": "on"}),
    ],
)
def test_two_tabs_changes_to_different_fields_both_stay(pages, admin, arena, kind, theirs, mine):
    def evaluation():
        for model in ("old", "new"):
            arena.arm(model).prices.create(input=1, output=1)
        return f"/evaluations/{arena.start(run=False).pk}/limits/"

    hook = {"name": "hook", "url": "http://127.0.0.1:9/", "events": ["verdict.reached"]}
    url = {
        "provider": lambda: f"/providers/{make.provider().pk}/",
        "arm": lambda: f"/arms/{make.arm().pk}/edit/",
        "webhook": lambda: f"/webhooks/{add_webhook(actor=admin, **hook)[0].pk}/edit/",
        "evaluation": evaluation,
    }[kind]()
    older, newer = Tab(pages, url), Tab(pages, url)
    assert not newer.save(**theirs)
    assert not older.save(**mine)
    shown = Tab(pages, url).fields
    for name, value in (theirs | mine).items():
        assert shown[name] in (value, [value])


def test_newer_acceptance_rules_are_replaced_only_knowingly(pages):
    workload = make.workload()
    older = Tab(pages, f"/workloads/{workload.pk}/acceptance/")
    save_rules(workload, None, detect_refusals=False)
    asked = older.save()
    assert "Someone has saved other rules" in asked.text and not current(workload).detect_refusals
    assert not asked.save()
    assert current(workload).detect_refusals
