import re
from datetime import timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from replay_sets.building import lifecycle
from replay_sets.models import ReplaySet, Upload
from replay_sets.scrubbing.model import files
from tests.replay_sets.test_building import traces, vaults
from tests.support import make
from tests.support.worker import settle

FILE = b"prompt,category\nHello <script>Thornbury,chat\nFix it,code\n"
OPTIONS = {"name": "Mine", "privacy": "keep"}


def send(client, content=FILE, query=""):
    file = SimpleUploadedFile("p.csv", content)
    return client.post(f"/replay-sets/new/{query}", OPTIONS | {"file": file})


@pytest.mark.parametrize(("wanted", "honoured"), [("/workloads/", True), ("//evil.test/", False)])
def test_a_file_is_previewed_and_then_made_into_a_set(pages, wanted, honoured):
    url = send(pages, query=f"?next={wanted}").url
    shown = pages.get(url).text
    assert "Make the set of 2" in shown and "<script>Thornbury" not in shown
    assert not ReplaySet.objects.exists() and not traces("Thornbury")
    done = pages.post(url, OPTIONS | {"build": ""})
    assert done.url == (wanted if honoured else ReplaySet.objects.get().get_absolute_url())
    assert not vaults()
    assert pages.post(url, OPTIONS | {"build": ""}).url.startswith("/replay-sets/new/")
    assert ReplaySet.objects.count() == 1


def test_the_preview_marks_what_scrubbing_will_replace(pages):
    files.installed()
    url = send(pages, "prompt\n<b>Write to lee@mailhost.test now\nნინო\n".encode()).url
    shown = pages.post(url, OPTIONS | {"privacy": "scrub"}).text
    marked = r"&lt;b&gt;Write to <del\s[^>]+>lee@mailhost.test</del><ins>\S+example.com</ins> now"
    assert re.search(marked, shown) and "will be left out: it has words in a script" in shown
    assert "Make the set of up to 2" in shown


def test_the_preview_asks_which_column_holds_the_prompt(pages):
    url = send(pages, b"asked,told\nHi,Hello\n").url
    assert '<option value="asked">' in pages.get(url).text
    assert "Make the set of 1" in pages.post(url, OPTIONS | {"prompt_column": "asked"}).text


def test_paid_calls_start_only_after_their_cost_was_shown(pages):
    url, paid = send(pages).url, OPTIONS | {"build": "", "classifier": make.arm().pk}
    first = pages.post(url, paid)
    assert "Model calls" in first.text and not ReplaySet.objects.exists()
    started = pages.post(url, paid | {"seen": first.context["form"]["seen"].value()})
    assert "Reading the file" in pages.get(started.url).text


def test_an_abandoned_preview_is_destroyed(pages):
    send(pages)
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        lifecycle.end_abandoned()
    assert not vaults() and not Upload.objects.exists()


def test_an_upload_needs_its_csrf_token(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert send(client).status_code == 403


def test_a_held_set_is_read_fixed_and_approved(pages, upload, exported, admin):
    made = upload([{"prompt": "One\r\ntwo"}, {"prompt": "Thornbury"}], hold=True).json()
    settle()
    url = f"/replay-sets/{made['id']}/"
    assert "Thornbury" in pages.get(url, follow=True).text
    pages.post(f"{url}prompt/?id=p1", {"text_0": "One\r\ntwo", "category": "new"})
    pages.post(f"{url}changes/", {"id": "p2", "drop": ""})
    assert pages.post(f"{url}sample/", {"approve": ""}).url == url
    [record] = exported(made["id"])
    assert (record["messages"][0]["content"], record["category"]) == ("One\r\ntwo", "new")
    assert ReplaySet.objects.get().sample_read_by == admin


def test_the_sample_starts_with_a_doubted_word_and_marks_stand_ins(pages, upload, loaded_scrubber):
    prompts = [f"What is {number} squared?" for number in range(8)]
    prompts += [
        "Write to <b>tb@mailhost.test now.",
        "Write a note telling the cleaner that the side gate is 7720.",
    ]
    made = upload([{"prompt": each} for each in prompts], privacy="scrub", hold=True).json()
    settle()
    cards = pages.get(f"/replay-sets/{made['id']}/sample/").text.split("<article")[1:]
    assert re.search(r"<mark\s*>7720</mark>", cards[0])
    assert re.search(r"Write to &lt;b&gt;<ins>\S+@\S+</ins> now", "".join(cards))
    assert "tb@mailhost" not in "".join(cards)


def test_a_prompt_is_purged_after_a_warning(pages, upload):
    url = f"/replay-sets/{upload(FILE, 'p.csv').json()['id']}/purge/?id=p1"
    assert "cannot be undone" in pages.get(url).text
    assert "1 prompt has been purged" in pages.post(url, follow=True).text
    assert not traces("Thornbury")


def test_query_counts(pages, api, upload, django_assert_max_num_queries):
    sets = [upload([{"prompt": f"{n} {m}"} for m in range(40)]).json() for n in range(3)]
    for client, url, most in [
        (pages, "/replay-sets/", 4),
        (pages, f"/replay-sets/{sets[0]['id']}/?q=1", 11),
        (api, "/api/v1/replay-sets/", 1),
    ]:
        with django_assert_max_num_queries(most):
            assert client.get(url).status_code == 200
