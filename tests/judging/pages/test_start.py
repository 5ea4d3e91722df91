"""The one screen from a file to a running evaluation."""

import html
import json
import re
from datetime import timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from accounts.models import AuditEntry
from common.sealing import unseal
from judging.evaluations.plan import plan
from judging.evaluations.proposal import Proposal
from models_registry.models import Arm, Provider
from replay_sets import services as set_services
from replay_sets.building import lifecycle, starting
from replay_sets.models import ReplaySet, Upload
from reviews.models import Evaluation, Vote, Workload
from tests.replay_sets.test_building import traces, vaults
from tests.support import make
from tests.support.accessibility import assert_accessible
from tests.support.provider import ModelServer, Script
from tests.support.worker import settle

ADDRESS = "/evaluations/new/"
KEY = "sk-Thornbury-0123456789"
FILE = "prompt,category\n" + "".join(f"Question {n} on Quillon,kind {n % 2}\n" for n in range(12))
MODELS = {"incumbent": "openai/old", "challengers": ["openai/new"], "preset": "quick"}


@pytest.fixture(autouse=True)
def hosted(model_server, monkeypatch):
    """OpenAI and Anthropic, as mocks on loopback, and no key in the environment."""
    with ModelServer() as other:
        for vendor, server in {"OPENAI": model_server, "ANTHROPIC": other}.items():
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
            monkeypatch.delenv(f"{vendor}_API_KEY", raising=False)
        yield other


class Screen:
    """Sends the form as the page's script does: all that was chosen, and keys only to start."""

    def __init__(self, client):
        self.client, self.chosen = client, {}

    def choose(self, **changes):
        self.chosen |= changes
        return self._send()

    def drop(self, content=FILE, filename="tickets.csv", **changes):
        self.chosen |= changes
        self._send(file=SimpleUploadedFile(filename, content.encode()))
        self.chosen["upload"] = self.form["upload"].value()
        return self

    def press(self, action="start", **keys):
        return self._send(go=f"{action} {self.context['seen']}", **keys or {"key-openai": KEY})

    def _send(self, **extra):
        self.response = self.client.post(ADDRESS, {"update": ""} | self.chosen | extra)
        if self.response.status_code == 200:
            self.context = self.response.context
            self.form = self.context["form"]
            assert KEY not in self.response.text
        return self

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", "", self.response.text)).split())


@pytest.fixture
def screen(pages):
    return Screen(pages)


@pytest.fixture
def ready(screen):
    return screen.drop(privacy="keep", **MODELS)


def stored():
    tables = (Provider, Arm, ReplaySet, Workload, Evaluation)
    return [table.objects.count() for table in tables]


def test_everything_is_made_on_the_way_and_the_plan_is_the_real_one(screen):
    rows = [{"prompt": "Long " * n * 40, "reference": "Yes " * n, "count": n} for n in (1, 2, 9)]
    rows[0]["tools"] = [{"type": "function", "function": {"name": "look"}}]
    rates = {f"{rate}-openai/{m}": 2 for rate in ("input", "output") for m in ("old", "new")}
    content = "\n".join(map(json.dumps, rows))
    screen.drop(content, "tickets.jsonl.gz", privacy="keep", judge="openai/old", **MODELS, **rates)
    shown = screen.context["plan"]
    assert stored() == [0, 0, 0, 0, 0] and shown.close.usd > 0

    screen.press("save")
    workload, provider = Workload.objects.get(), Provider.objects.get()
    assert (workload.name, workload.incumbent.model, workload.judge.model) == (
        "tickets", "old", "old",
    )  # fmt: skip
    assert unseal(provider.sealed_key) == KEY and not provider.key_from_command
    assert not vaults() and not traces(KEY)
    quick = {"probes": False, "latency_days": 0}
    real = Proposal(workload, [Arm.objects.get(model="new")], workload.judge, quick)
    assert plan(real) == shown


def test_the_same_file_and_models_make_nothing_twice(ready, pages):
    first = ready.press().response.url
    assert stored() == [1, 2, 1, 1, 1] and first == Evaluation.objects.get().get_absolute_url()
    again = Screen(pages).drop(FILE.replace("\n", "\r\n"), "copy.csv", privacy="keep", **MODELS)
    assert "You have them already" in again.text and "API key" not in again.text
    assert again.press(none="").response.url == first and stored() == [1, 2, 1, 1, 1]
    other = Screen(pages).choose(replay_set=ReplaySet.objects.get().pk, **MODELS)
    other.choose(incumbent=Arm.objects.get(model="new").name, challengers=["openai/old"]).press()
    assert stored() == [1, 2, 1, 2, 2] and Workload.objects.filter(name="tickets (2)").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"privacy": ""}, "privacy", "Choose what happens to private data."),
        ({"challengers": []}, "challengers", "Choose a challenger."),
        ({"challengers": ["openai/old"]}, "challengers", "is the default"),
        ({"challengers": ["gpt"]}, "challengers", "“gpt” is not one of your models"),
        ({"challengers": ["app/bot.py:reply"]}, "challengers", "use “unseat evaluate”"),
        ({"challengers": [f"openai/{n}" for n in range(13)]}, "challengers", "at most 12"),
        ({"challengers": ["acme/new"]}, "address-acme", "Give the address of acme."),
        ({"challengers": ["acme/new"], "address-acme": "acme"}, "address-acme", "http://"),
        ({"challengers": ["openai/neww"]}, "challengers", "Did you mean new?"),
        ({"decided_by": "judge"}, "judge", "choose one"),
        ({"spend_cap_usd": -1}, "spend_cap_usd", "It must be 0 or more."),
        ({"spend_cap_usd": 5}, "spend_cap_usd", "have no price"),
        ({"input-openai/new": 2}, "output-openai/new", "A price needs both rates."),
        ({"target": 0.5}, "__all__", "“Win rate that is enough” (0.5) must be above “Win rate"),
        ({"sample": 0}, "sample", "It must be 1 or more."),
        ({"draw": 0}, "draw", "It must be 1 or more."),
        ({"prompt_column": "asked"}, "upload", "No row has a column “asked”."),
    ],
)
def test_a_refused_start_leaves_nothing_and_loses_nothing(ready, changes, field, words):
    before, entries = dict(ready.chosen), AuditEntry.objects.count()
    ready.choose(**changes).press()
    assert words in " ".join(ready.form.errors[field]) and words in ready.text
    assert stored() == [0, 0, 0, 0, 0] and AuditEntry.objects.count() == entries
    ready.chosen = before
    assert ready.choose().press().response.status_code == 302


def test_a_typed_name_replaces_the_files_and_is_never_taken_over(ready, pages):
    ready.choose(name="Support").press()
    assert Workload.objects.get().name == "Support" and not traces("tickets")
    other = Screen(pages).drop(f"{FILE}One more,kind 0", privacy="keep", name="Support", **MODELS)
    assert "Another workload has this name." in other.press().text and stored() == [1, 2, 1, 1, 1]


def test_a_key_is_tried_before_it_is_stored(ready, model_server):
    assert "Paste your key for OpenAI." in ready.press(none="").text
    model_server.models = Script(status=401, error=f"Incorrect API key provided: {KEY}")
    assert "Incorrect API key" in ready.press().text and stored() == [0, 0, 0, 0, 0]
    assert ready.press("start-anyway").response.status_code == 302


def test_a_key_goes_only_to_its_own_provider(ready, model_server, hosted, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "from-the-environment")
    with ModelServer() as own:
        ready.choose(challengers=["anthropic/new", "acme/new"], **{"address-acme": own.url})
        assert not (model_server.listings or hosted.listings or own.listings)
        assert "from-the-environment" not in ready.response.text
        ready.press()
    keys = {each.base_url: unseal(each.sealed_key) for each in Provider.objects.all()}
    assert keys == {model_server.url: KEY, hosted.url: "from-the-environment", own.url: ""}


def test_a_key_that_was_typed_lists_its_providers_models_and_is_not_kept(
    screen, pages, model_server, hosted
):
    screen.drop(privacy="keep", incumbent="openai/")
    assert "OpenAI API key" in screen.text and not screen.form.errors
    assert "Add a model's name after “openai/”." in screen.press("save").form.errors["incumbent"]
    typed = {"provider": "openai", "api_key": KEY}
    offered = pages.post(f"{ADDRESS}models/", typed).json()
    assert {"openai/old", "openai/new"} <= set(offered["models"]) and not hosted.listings
    model_server.models = Script(status=401, error=f"Incorrect API key provided: {KEY}")
    refused = pages.post(f"{ADDRESS}models/", typed)
    assert "Incorrect API key" in refused.json()["note"] and KEY not in refused.text
    assert "Give the address" in pages.post(f"{ADDRESS}models/", typed | {"provider": "acme"}).text
    assert not any(stored()) and not traces(KEY)


def test_only_the_plan_that_was_shown_is_started(ready):
    ready.chosen["preset"] = "audit"
    assert "plan for your latest choices" in ready.press().text and not Evaluation.objects.exists()
    ready.press()
    assert not Evaluation.objects.get().frozen_policy.stop_early


def test_a_workloads_own_rules_and_judge_hold_unless_they_are_changed(arena, pages):
    workload = arena.workload(repeats=2, cost_route=True)
    Workload.objects.update(judge=arena.arm("judge"))
    assert arena.arm("judge").name in pages.get(f"{ADDRESS}?workload={workload.pk}").text
    screen = Screen(pages).choose(workload=workload.pk, challengers=[arena.arm("new").name])
    screen.choose(cost_route="False", judge="").press()
    started = Evaluation.objects.get()
    assert (started.policy["repeats"], started.policy["cost_route"]) == (2, False)
    assert not started.judge and Workload.objects.get().policy["cost_route"]


def test_the_address_brings_the_choices_back_but_never_acts(ready, pages):
    query = ready.press("start", **{"key-openai": f"{KEY} two words"}).form.as_query()
    assert "Thornbury" not in query
    again = pages.get(f"{ADDRESS}?{query}&go=start-anyway+{ready.context['seen']}&prepare=")
    assert again.context["plan"] == ready.choose().context["plan"] and not any(stored())


def test_what_was_left_out_is_said_and_a_category_is_suggested(screen):
    rows = "".join(f"Question {n},{'refund' if n % 2 else 'order'}\n" for n in range(9))
    screen.drop(f"prompt,task\n{rows},order\n", draw=5)
    assert "5 prompts drawn at random from 9 different ones in 10 rows" in screen.text
    assert "Left out 1 row" in screen.text and "task looks like a category" in screen.text
    assert "looks like a category" not in screen.choose(category_column="task").text


def test_an_unclear_file_asks_for_its_column_by_the_label(screen):
    screen.drop("asked,told\nHi,Hello\n")
    assert "name it as “Prompt column”" in screen.text and "The file has: asked" in screen.text
    assert "1 prompt from 1 row" in screen.choose(prompt_column="asked").text


def test_planning_stores_no_text_and_reads_the_file_once(screen, monkeypatch):
    written, columns = [], set_services._columns
    monkeypatch.setattr(set_services, "_columns", lambda i: written.append(i) or columns(i))
    screen.drop(privacy="scrub", **MODELS)
    monkeypatch.delattr(starting, "survey_start")
    with CaptureQueriesContext(connection) as queries:
        assert screen.choose(repeats=2).context["plan"].prompts == 12
    assert written and not re.search("Quillon|kind", str(written)) and len(queries) < 130


def test_an_abandoned_file_is_destroyed_and_another_admin_cannot_use_it(ready, pages_as):
    ready.drop()
    assert Upload.objects.count() == len(vaults()) == 1
    assert "Drop it again" in Screen(pages_as(make.user("admin"))).choose(**ready.chosen).text
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        lifecycle.end_abandoned()
    assert "Drop it again" in ready.press().text and not vaults() and not any(stored())


def test_a_long_file_is_read_by_a_worker_first(screen, monkeypatch):
    monkeypatch.setattr(starting, "AT_ONCE_ROWS", 4)
    assert "from the first 5 rows" in screen.drop(privacy="keep", **MODELS).text
    assert "not ready yet" in screen.press().text and not any(stored())
    screen._send(prepare="")._send(prepare="")
    settle()
    assert "12 prompts from 12 rows" in screen.choose().text
    assert screen.press().response.status_code == 302 and stored() == [1, 2, 1, 1, 1]


def test_a_build_that_fails_or_is_stopped_keeps_the_file(screen):
    screen.drop(privacy="scrub", **MODELS)._send(prepare="")
    lifecycle.fail(ReplaySet.objects.get().pk, "The disk is full.")
    assert "The last try failed: The disk is full." in screen.choose().text
    assert screen._send(prepare="").context["progress"] and ReplaySet.objects.count() == 1
    assert "Scrub the prompts" in screen._send(discard="").text
    assert not any(stored()) and len(vaults()) == 1


def test_it_needs_its_csrf_token(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert client.post(ADDRESS, {"file": SimpleUploadedFile("p.csv", b"")}).status_code == 403


COUNT_CLICKS = "addEventListener('pointerdown', () => sessionStorage.clicks = +(sessionStorage.clicks ?? 0) + 1, true)"  # noqa: E501


def choose_file(page, tmp_path, privacy, content=FILE):
    page.add_init_script(COUNT_CLICKS)
    page.goto("/")
    (path := tmp_path / "tickets.csv").write_text(content)
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Drop a file of prompts, or").click()
    chooser.value.set_files(path)
    page.get_by_text(privacy).click()


def fill_in(page, *args):
    """From the home page to the plan, with two providers. Enter leads from field to field."""
    choose_file(page, *args)
    typed = {"Today's model": "openai/old", "Challenger 1": "anthropic/new"}
    for label, text in (typed | {"OpenAI API key": KEY, "Anthropic API key": "other"}).items():
        expect(page.get_by_label(label)).to_be_focused(timeout=30_000)
        page.keyboard.type(f"{text}\n")
    expect(page.locator("#plan")).to_contain_text("Human votes", timeout=30_000)


def vote(page):
    """The clicks up to and with the first vote."""
    page.wait_for_url(re.compile(r"/evaluations/\d+/"), timeout=30_000)
    settle()
    page.get_by_role("link", name="Review pairs").first.click(timeout=15_000)
    with page.expect_response(re.compile("/vote/")):
        page.get_by_role("button", name="Left is better").click()
    assert Vote.objects.count() == 1
    return int(page.evaluate("sessionStorage.clicks"))


@pytest.mark.slow
def test_from_an_empty_installation_to_the_first_vote(open_page, tmp_path, model_server, hosted):
    page = open_page(make.user("admin"))
    fill_in(page, tmp_path, "Keep it as it is")
    assert_accessible(page)
    assert not any(stored()) and KEY not in page.content() + page.url
    page.get_by_role("button", name="Start the evaluation").click()
    assert vote(page) == 5
    assert {each.headers["authorization"] for each in model_server.requests} == {f"Bearer {KEY}"}
    assert {each.headers["x-api-key"] for each in hosted.requests} == {"other"}


def paste(page, label, text):
    """Into the box that has the cursor."""
    expect(page.get_by_label(label)).to_be_focused(timeout=30_000)
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+V")


@pytest.mark.slow
@pytest.mark.parametrize(("privacy", "clicks"), [("Keep it as it is", 7), ("Scrub it", 8)])
def test_by_mouse_with_two_providers_and_a_judge(open_page, tmp_path, privacy, clicks):
    page = open_page(make.user("admin"), permissions=["clipboard-read", "clipboard-write"])
    choose_file(page, tmp_path, privacy)
    expect(page.get_by_label("Today's model")).to_be_focused()
    page.keyboard.type("openai/old")
    page.get_by_label("Challenger 1").click()
    page.keyboard.type("anthropic/new")
    expect(page.get_by_label("Anthropic API key")).to_be_visible(timeout=30_000)
    page.get_by_label("OpenAI API key").click()
    paste(page, "OpenAI API key", KEY)
    paste(page, "Anthropic API key", "other")
    expect(page.locator("#id_judge")).to_be_focused(timeout=30_000)
    page.keyboard.type("openai/old")
    expect(page.locator("#plan")).to_contain_text("The judge costs", timeout=30_000)
    if privacy == "Scrub it":
        page.get_by_role("button", name="Scrub the prompts").click()
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        settle(timeout=300)
        expect(page.get_by_role("region", name="Sample")).to_be_visible(timeout=30_000)
    expect(page.locator("body.planning")).to_have_count(0, timeout=30_000)
    start = page.get_by_role("button", name=re.compile("Start the evaluation|is clean: start"))
    start.click(timeout=30_000)
    assert vote(page) == clicks


@pytest.mark.slow
def test_a_key_can_come_first_and_then_the_pickers_offer_its_models(open_page):
    page = open_page(make.user("admin"), permissions=["clipboard-read", "clipboard-write"])
    page.goto(ADDRESS)
    page.get_by_label("Today's model").click()
    page.keyboard.type("openai/\n")
    paste(page, "OpenAI API key", KEY)
    expect(page.locator("#models [value='openai/new']")).to_have_count(1, timeout=30_000)
    expect(page.locator("#contestants")).to_contain_text("The boxes above now offer its")
    expect(page.get_by_label("Today's model")).to_be_focused()
    assert not any(stored())


@pytest.mark.slow
def test_scrubbing_takes_one_click_more(open_page, tmp_path, model_server):
    page = open_page(make.user("admin"))
    fill_in(page, tmp_path, "Scrub it", f"{FILE}Write to lee@mailhost.test now,kind 0\n")
    page.get_by_role("button", name="Scrub the prompts").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    settle(timeout=300)
    expect(page.get_by_role("region", name="Sample")).to_contain_text("Write to", timeout=30_000)
    assert_accessible(page)
    page.get_by_role("button", name="The sample is clean: start").click()
    assert vote(page) == 6
    assert ReplaySet.objects.get().sample_read_by and not vaults() and not traces("lee@mailhost")
    assert not any("lee@mailhost" in each.prompt for each in model_server.requests)


@pytest.mark.slow
def test_an_error_or_a_reload_loses_nothing(open_page, tmp_path, model_server):
    page = open_page(make.user("admin"), strict=False)
    fill_in(page, tmp_path, "Keep it as it is")
    page.get_by_text("Name and guidelines").click()
    start = page.get_by_role("button", name="Start the evaluation")
    terms = start.get_attribute("value")
    page.get_by_label("What makes an answer better").fill("Be brief.")
    expect(start).not_to_have_attribute("value", terms, timeout=30_000)
    model_server.models = Script(status=401, error="Incorrect API key")
    start.click()
    expect(page.get_by_label("OpenAI API key")).to_be_focused(timeout=30_000)
    expect(page.locator("#contestants")).to_contain_text("Incorrect API key")
    page.context.set_offline(True)
    start.click()
    expect(page.locator("#trouble")).to_contain_text("can't be reached")
    page.context.set_offline(False)
    expect(page.get_by_label("OpenAI API key")).to_have_value(KEY)
    page.reload()
    expect(page.locator("#plan")).to_contain_text("Human votes")
    expect(page.get_by_label("Keep it as it is")).to_be_checked()
    expect(page.get_by_label("What makes an answer better")).to_have_value("Be brief.")
    assert not any(stored())
