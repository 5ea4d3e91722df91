import json
import re

import pytest
from django.apps import apps

from judging.evaluations.deleting import delete_workload
from judging.judge.prompting import INSTRUCTIONS
from judging.judge.services import edit_briefing, instructions_of
from judging.models import JudgeTrial, Judgment, Notice, TrialJudgment, Verdict
from judging.trials.quotations import without_quotations
from judging.trials.voted_pairs import subjects
from models_registry.models import Arm, Job
from models_registry.prices import add_price
from replay_sets.purging import purge, purge_whole
from reviews.models import Contest, Pair, Vote, Workload
from tests.support import make
from tests.support.contests import fair_judge, judge_says, number, status_of
from tests.support.provider import Script
from tests.support.voting import ready_pairs
from tests.support.worker import settle

CURE = "Read both answers to the end."


def hasty_until_cured(request):
    return fair_judge(request) if CURE in request.messages[0]["content"] else judge_says("A")


def writes(text):
    return lambda request: json.dumps({"instructions": text})


def sent_to(arena, model):
    return [request for request in arena.server.requests if request.model == model]


def stored_text():
    return " ".join(str(list(model.objects.values())) for model in apps.get_models())


@pytest.fixture
def voted(arena):
    """A workload with 36 votes, half for each arm, whose judge always picks the first answer."""
    says = [("better", "worse")[n % 2] for n in range(36)]
    evaluation = ready_pairs(
        [f"Question {n} from Ms Zorblatt{'ie'[n % 2]}" for n in range(36)],
        new=[f"A {word} reply" for word in says],
        old="A plain reply",
    )
    Contest.objects.update(reviewing=False)
    Job.objects.update(status="finished")
    for pair in Pair.objects.all():
        score = 1 - pair.position % 2
        Pair.objects.filter(pk=pair.pk).update(human_score=score)
        note = f"The {evaluation.incumbent_run.arm} one rambles."
        Vote.objects.create(
            pair=pair, reviewer=arena.reviewer, choice="left", score=score, note=note
        )
    Workload.objects.update(judge=arena.arm("judge"))
    for model in ("judge", "writer"):
        add_price(arena.arm(model), actor=None, input=1, output=2)
    arena.override(judge=hasty_until_cured, writer=writes(CURE))
    return Workload.objects.get()


@pytest.fixture
def run(api):
    def run(workload, **wanted):
        started = api.post(f"/api/v1/workloads/{workload.pk}/judge-trials/", wanted, format="json")
        assert started.status_code == 201, started.json()
        settle()
        return api.get(f"/api/v1/judge-trials/{started.json()['id']}/").json()

    return run


def test_better_instructions_are_shown_so_paid_for_once_and_adopted(arena, api, voted, run):
    url = f"/api/v1/workloads/{voted.pk}/judge-trials/plan/"
    plan = api.post(url, {"instructions": CURE}).json()
    assert (plan["calls"], plan["reused"], arena.calls("judge")) == (144, 0, 0)
    trial = run(voted, instructions=CURE)
    current, tried = trial["current"], trial["tried"]
    assert (trial["outcome"], trial["compared"], trial["calls"]) == ("better", 36, 144)
    assert trial["spent_usd"] < plan["usd"] < trial["spend_cap_usd"]
    assert (current["agreement"]["estimate"], tried["agreement"]["estimate"]) == (0.5, 1)
    assert current["votes_saved"] == 0 < tried["votes_saved"]
    assert [warning[:24] for warning in current["warnings"]] == [
        "It is biased by position",
        "It is no better than cha",
    ]
    assert not (tried["warnings"] or tried["model_written"])
    assert instructions_of(voted) == INSTRUCTIONS

    stale = run(voted, instructions=f"{CURE}\r\n")
    assert (stale["calls"], stale["difference"]) == (0, trial["difference"])
    adopt = f"/api/v1/judge-trials/{trial['id']}/adopt/"
    assert api.post(adopt).json()["instructions"] == instructions_of(voted) == CURE
    assert api.post(adopt).json()["version"] == 1
    edit_briefing(voted, arena.admin, "Someone else's edit.")
    assert "have changed" in api.post(f"/api/v1/judge-trials/{stale['id']}/adopt/").json()["detail"]


def test_a_trial_reuses_an_open_contests_judgments_and_leaves_it_alone(arena, run):
    evaluation = arena.start(prompts=40, sample=2, judge=True, bar=0.9, target=0.95)
    arena.vote(limit=10)

    def state():
        return [list(each.objects.order_by("pk").values()) for each in (Verdict, Pair, Judgment)]

    before, asked = state(), [request.body for request in sent_to(arena, "judge")]
    arena.override(rival=lambda request: judge_says("tie"))
    trial = run(evaluation.workload, judge=arena.arm("rival").pk)
    assert (trial["outcome"], trial["compared"], trial["disagreements"]) == ("worse", 10, [])
    again = [request.body for request in sent_to(arena, "judge")][len(asked) :]
    assert len(again) == 10 and not any(body in asked for body in again)
    assert sum(r.messages in [b["messages"] for b in asked] for r in sent_to(arena, "rival")) == 10
    assert (state(), status_of(evaluation)) == (before, "running")


def test_a_cap_pauses_it_and_what_was_paid_for_outlasts_cancelling(arena, api, voted, run):
    Arm.objects.update(max_tokens=200)
    usage = {"prompt_tokens": 500, "completion_tokens": 200}
    arena.override(judge=lambda request: Script(judge_says("A"), usage=usage))
    trial = run(voted, pairs=10, spend_cap_usd=0.01)
    assert trial["status"] == "paused" and 0 < trial["spent_usd"] <= 0.01
    assert api.post(f"/api/v1/workloads/{voted.pk}/judge-trials/").status_code == 409
    assert api.post(f"/api/v1/judge-trials/{trial['id']}/adopt/").status_code == 409
    assert api.post(f"/api/v1/judge-trials/{trial['id']}/cancel/").json()["status"] == "cancelled"
    assert run(voted, pairs=10)["current"] is None
    assert arena.calls("judge") == 20


def test_no_verdict_is_a_miss_but_a_providers_error_leaves_the_pair_out(arena, voted, run):
    def flaky(request):
        return {35: Script(status=500), 34: "Hmm.", 9999: "ok"}.get(number(request.prompt))

    arena.override(rival=lambda request: flaky(request) or fair_judge(request))
    trial = run(voted, judge=arena.arm("rival").pk, pairs=10)
    assert (trial["compared"], trial["outcome"], trial["tried"]["without_verdict"]) == (
        9,
        "unclear",
        2,
    )
    assert trial["current"]["agreement"]["n"] == 18
    assert trial["notes"][0].startswith("Left out: 1 pair")


def test_suggestions_and_their_edits_are_never_scored_on_what_one_saw(arena, api, voted, run):
    first = run(voted, writer=arena.arm("writer").pk)
    assert (first["outcome"], first["tried"]["instructions"]) == ("better", CURE)
    assert first["tried"]["model_written"] and instructions_of(voted) == INSTRUCTIONS
    asked = sent_to(arena, "writer")[0].prompt
    assert "one rambles" in asked and str(voted.incumbent) not in asked

    arena.override(judge=hasty_until_cured, writer=writes("Be fair."))
    run(voted, writer=arena.arm("writer").pk, instructions="Be quick.", pairs=10)
    run(voted, instructions=f"{CURE} Then decide.")
    shown = " ".join(request.prompt for request in sent_to(arena, "writer"))
    seen = set(map(int, re.findall(r"Question (\d+)", shown)))
    scored = set(JudgeTrial.objects.values_list("pairs__position", flat=True))
    assert seen and len(scored) > 18 and not seen & scored
    assert api.post(f"/api/v1/judge-trials/{first['id']}/adopt/").json()["model_written"]


def test_a_suggestion_that_fails_says_why_and_pays_for_no_scoring(arena, api, voted, run):
    arena.override(judge=hasty_until_cured, writer=lambda request: "I would rather not.")
    trial = run(voted, writer=arena.arm("writer").pk)
    assert (trial["status"], trial["tried"], trial["can_adopt"]) == ("finished", None, False)
    assert "no instructions that could be read" in trial["summary"]
    assert set(TrialJudgment.objects.values_list("side__role", flat=True)) == {"draft"}
    Contest.objects.update(reviewing=True)
    refused = api.post(
        f"/api/v1/workloads/{voted.pk}/judge-trials/", {"writer": arena.arm("writer").pk}
    )
    assert "review has ended" in refused.json()["detail"]


@pytest.mark.parametrize("adopted", [False, True])
def test_a_purge_erases_a_suggestion_and_an_adopted_one_has_no_quotation(
    arena, api, voted, run, adopted
):
    arena.override(
        judge=lambda request: judge_says("A", "As Zorblatti asks."),
        writer=writes("Think of the customer. Be kind to Ms Zorblatti or Zorblatte."),
    )
    trial = run(voted, writer=arena.arm("writer").pk, pairs=10)
    assert trial["tried"]["instructions"] == "Think of the customer."
    if adopted:
        api.post(f"/api/v1/judge-trials/{trial['id']}/adopt/")
    purge(voted.replay_set, JudgeTrial.objects.get().prompts_seen.first().key, arena.admin)
    assert ("Think of the customer" in stored_text()) == adopted == Notice.objects.exists()
    purge_whole(voted.replay_set, arena.admin)
    assert "Zorblatt" not in stored_text()
    assert api.get(f"/api/v1/judge-trials/{trial['id']}/").json()["compared"] == 0


def test_deleting_the_workload_ends_its_trial(arena, api, voted):
    api.post(f"/api/v1/workloads/{voted.pk}/judge-trials/")
    delete_workload(voted, arena.admin)
    settle()
    assert not (arena.calls("judge") or Job.objects.filter(status="running").exists())


def test_the_page_starts_nothing_at_a_cost_that_it_has_not_shown(arena, pages, voted):
    url = f"/workloads/{voted.pk}/judge/trials/"
    form = {"judge": voted.judge_id, "instructions": f"<b>{CURE}", "pairs": 10}
    shown = pages.post(url, form | {"start": pages.get(url).context["shown_cost"]})
    assert "The cost has changed" in shown.text and "40 calls" in shown.text
    page = pages.post(url, form | {"start": shown.context["shown_cost"]}).url
    assert "0 of 10 pairs" in pages.get(page).text
    settle()
    assert "Better, beyond chance." in pages.get(page).text and "<b>" not in pages.get(page).text
    assert "Adopted, as version 1" in pages.post(f"{page}act/", {"adopt": ""}, follow=True).text


def test_copies_and_conversations_are_one_subject_but_a_stock_request_is_not(db):
    def turns(system, *users):
        said = [{"role": "user", "content": text} for text in users]
        return {"messages": [{"role": "system", "content": system}, *said]}

    one = make.replay_set(
        [
            turns("Monday", "Where is it?") | {"conversation_id": 1},
            turns("Monday", "And now?") | {"conversation_id": 1},
            *(turns(f"Record {n}", "Summarise it.") for n in range(4)),
        ]
    )
    other = make.replay_set([turns("Tuesday", "where is it?", "Hello?")])
    ids = [prompt.pk for each in (one, other) for prompt in each.prompts.order_by("pk")]
    first, later, *records, copy = map(subjects(ids).get, ids)
    assert first == later == copy and len({first, *records}) == 5


@pytest.mark.parametrize(
    "quoting",
    [
        "Mind order 88213.",
        "Margaret wants it short.",
        "Write to ann@shop.example first.",
        "Say if my dog ate the parcel.",
        "Mind zorblatti.",
        "不要说我的包裹丢了。",
    ],
)
def test_only_the_sentences_that_quote_are_dropped(quoting):
    text = (
        "Hi, I am Margaret (ann@shop.example, zorblatti). Order 88213: my dog ate the parcel."
        " Give JSON or Python, the customer said. 我的包裹丢了"
    )
    general = "1. Prefer valid JSON and Python.\n2. Mark down what does not answer the question."
    remark = "It does not answer the question."
    assert without_quotations(f"{general}\n{quoting}", [text], [remark], "") == (general, 1)
