"""Canary names, planted wherever an arm is named, and a crawl of all that a reviewer can reach."""

import json
import re
from functools import partial

import pytest
from django.db import connection, transaction
from django.test import Client

from accounts.services import issue_token
from replay_sets.models import Prompt
from replay_sets.purging import purge_whole
from reviews.models import Answer, Assignment, Pair, Run, Workload
from tests.access.test_access import TABLES, methods, rows
from tests.support import make
from tests.support.voting import ready_pairs

FIRST_ID = 7_351_000_000
# Whole words, since a random CSRF token holds any three letters now and then.
CANARIES = re.compile(
    r"zqx(?:lab|model|arm|url|provider|version|call)|7351000|918273|Be a pirate|zqxhidden",
    re.IGNORECASE,
)
NO_LEASE = "00000000-0000-0000-0000-000000000000"


@pytest.fixture
def evaluation(db):
    with connection.cursor() as cursor:
        for table in ["models_registry_arm", "reviews_answer"]:
            cursor.execute(f"ALTER SEQUENCE {table}_id_seq RESTART {FIRST_ID}")
    arms = [
        make.arm(
            f"zqxlab{side}/zqxmodel{side}-7b",
            name=f"zqxarm{side}",
            at=make.provider(f"http://127.0.0.1:9/zqxurl{side}", name=f"zqxprovider{side}"),
            system_prompt="Be a pirate",
        )
        for side in "ab"
    ]
    boast = "{} says ZqxModel# of ZqxLab#, alias zqxarm#, at zqxprovider#, build zqxversion#-2031."
    made = ready_pairs(
        20,
        arms=arms,
        old=boast.replace("#", "a"),
        new="New: " + boast.replace("#", "b"),
        attention_share=0.5,
    )
    for arm, side in zip(arms, "ab", strict=True):
        version = f"zqxversion{side}-2031"
        call = {"id": f"zqxcall{side}", "function": {"name": "look", "arguments": "{}"}}
        Run.objects.filter(arm=arm).update(model_version=version)
        own = boast.replace("#", side).format("Zqxshown")
        logged = {"said": f"\n{own}", "latency_ms": 918273, "requestId": f"zqxcall{side}"}
        Answer.objects.filter(run__arm=arm).update(
            model_version=version,
            tool_calls=[call],
            ttft_ms=918273,
            output_tokens=918273,
            sources=[{"title": own, "text": own}],
            steps=[{"name": f"ask_zqxarm{side}", "input": own, "output": json.dumps(logged)}],
        )
    logged_answer = boast.replace("#", "a").format("Zqxshown")
    Prompt.objects.update(
        reference=logged_answer,
        metadata={"by zqxarma": logged_answer, "zqxhidden": "zqxhidden"},
    )
    Workload.objects.update(
        name="zqxarma against zqxarmb",
        guidelines="Is zqxmodelb better?",
        shown_metadata=["by zqxarma"],
    )
    return made


def clients(user):
    browser = Client()
    browser.force_login(user)
    return browser, Client(headers={"Authorization": f"Bearer {issue_token(user, 'test')}"})


def leaks(response):
    body = response.getvalue().decode(errors="replace")
    return CANARIES.findall(f"{response.headers}{body}")


def test_no_url_gives_a_reviewer_a_canary(evaluation):
    reviewer = make.user()
    browser, script = clients(reviewer)
    lease = script.post("/api/v1/reviews/next/").json()["lease"]
    ids = {evaluation.pk, evaluation.workload_id, Pair.objects.earliest("pk").pk, FIRST_ID}
    reached, showing_facts = set(), []
    for listed in [url for table in TABLES for url, *_ in rows(table) if "sign-out" not in url]:
        urls = {listed.replace(NO_LEASE, lease).replace("/0/", f"/{pk}/") for pk in ids}
        for method in methods(listed):
            for url in sorted(urls):
                client = script if url.startswith("/api/") else browser
                with transaction.atomic():  # or the crawl could revoke its own token
                    response = getattr(client, method)(url)
                    transaction.set_rollback(True)
                echoed = ["7351000"] if str(FIRST_ID) in url else []
                assert set(leaks(response)) <= set(echoed), f"{method} {url}"
                if b"Zqxshown" in response.getvalue():
                    showing_facts.append(partial(getattr(client, method), url))
                if response.status_code < 300:
                    reached.add(listed)
                if response.status_code == 403:
                    break  # for the role, whatever the id
    assert {"/review/pair/", "/review/progress/", "/api/v1/reviews/next/"} <= reached
    purge_whole(evaluation.replay_set, make.user("admin"))  # while the reviewer holds a pair
    assert [b"Zqxshown" in request().getvalue() for request in showing_facts] == [False, False]


def test_the_crawl_would_notice_a_canary(evaluation, pages):
    assert leaks(pages.get("/arms/"))


@pytest.mark.parametrize("role", ["reviewer", "admin"])
def test_every_pair_is_blind_and_alike_whoever_reviews(evaluation, role):
    browser, script = clients(make.user(role))
    shapes, leases = set(), []
    while (sent := script.post("/api/v1/reviews/next/")).status_code == 200:
        leases.append(sent.json()["lease"])
        shown = browser.post("/review/pair/")
        voted, refused = (
            script.post(f"/api/v1/reviews/{leases[-1]}/vote/", {"choice": choice})
            for choice in ("left", "right")
        )
        for response in [sent, shown, voted, refused]:
            assert not leaks(response)
        # The reference, the metadata, and on each side two parts of a source and two of a step.
        assert sent.text.count("Zqxshown") == shown.text.count("Zqxshown") == 10
        markup = re.findall(r"<(?!/?mark)[^>]+>", shown.json()["html"])
        shapes.add((*markup, *sent.json(), *sent.headers, *voted.json(), voted.status_code))
        if len(leases) == 1:
            assert not leaks(browser.get("/review/")) + leaks(browser.get("/review/progress/"))
    # Neither the sides nor an attention check changes anything but the texts.
    assert set(Assignment.objects.values_list("kind", flat=True)) == {"first", "check"}
    assert set(Assignment.objects.values_list("challenger_left", flat=True)) == {True, False}
    assert len(shapes) == 1
    assert leases != sorted(leases)


def test_one_arms_workings_leave_no_trace_where_the_other_has_none(evaluation):
    browser, script = clients(make.user())
    script.post("/api/v1/reviews/next/")

    def shown():
        return script.post("/api/v1/reviews/next/").text, browser.post("/review/pair/").text

    Answer.objects.filter(run=evaluation.incumbent_run).update(sources=[], steps=[])
    with_one_sides = shown()
    Answer.objects.update(sources=[], steps=[])
    assert shown() == with_one_sides
