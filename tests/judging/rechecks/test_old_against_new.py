"""Did it get worse?"""

import pytest

from judging.models import Notice, Verdict
from judging.verdicts.refresh import current_verdicts
from models_registry.models import Arm
from replay_sets.purging import purge
from reviews.models import Answer
from tests.support import make
from tests.support.contests import number
from tests.support.provider import Script
from tests.support.worker import settle


def ask(api, arm):
    started = api.post(f"/api/v1/arms/{arm.pk}/did-it-get-worse/")
    assert started.status_code == 201, started.json()
    settle()
    return started.json()["verdicts"][0]


def change_to(arena, quality, **script):
    arena.override(old=lambda r: Script(f"A {quality} reply, indeed, to {r.prompt}", **script))


@pytest.mark.parametrize(
    ("quality", "preferred", "version", "answer", "label"),
    [("worse", "plain", None, "Yes.", "worse"), ("finer", "finer", "old-2", "No", "no worse")],
)
def test_the_headline_answers_it(
    arena, api, pages, recheck, quality, preferred, version, answer, label
):
    earlier, old = arena.start(), arena.arm("old")
    assert api.post(f"/api/v1/arms/{old.pk}/did-it-get-worse/").status_code == 409
    change_to(arena, quality, model_version=version)
    assert recheck(old) == "changed"
    assert "Did it get worse?" in pages.get(earlier.verdicts.get().get_absolute_url()).text
    assert "Compare old and new" in pages.get(f"/arms/{old.pk}/rechecks/").text
    assert Arm.objects.count() == 2

    arena.server.requests.clear()
    pk = ask(api, old)
    assert ask(api, old) == pk
    assert len(arena.server.requests) == arena.calls("old") == 30
    shown = api.post("/api/v1/reviews/next/").json()
    assert {shown["left"].split()[1], shown["right"].split()[1]} == {"plain", quality}
    choice = "left" if preferred in shown["left"] else "right"
    api.post(f"/api/v1/reviews/{shown['lease']}/vote/", {"choice": choice})
    arena.vote(preferred)
    verdict = current_verdicts(pk=pk).get()
    assert verdict.headline.startswith(f"Did it get worse? {answer}")
    told = api.get(f"/api/v1/verdicts/{pk}/").json()
    assert (told["decision_label"], told["can_promote"]) == (label, False)
    assert Notice.objects.get(kind="did_it_get_worse").text == verdict.headline
    assert api.post(f"/api/v1/verdicts/{pk}/promote/").status_code == 409
    for path in ("", "memo/", "pairs/", "findings/", "latency/"):
        assert pages.get(f"/verdicts/{pk}/{path}").status_code == 200
    for page in (verdict.evaluation, earlier.workload):
        assert pages.get(page.get_absolute_url()).status_code == 200
    assert f"Did it get worse? {answer}" in pages.get(f"/arms/{old.pk}/rechecks/").text


def test_it_takes_only_prompts_with_an_old_answer_and_the_copies_go_nowhere_else(
    arena, api, recheck
):
    earlier, old = arena.start(prompts=120, sample=20), arena.arm("old")
    answered = set(earlier.incumbent_run.answers.values_list("prompt", flat=True))
    assert len(answered) < 120
    workload = earlier.workload
    workload.replay_set = make.replay_set(["Another"])
    workload.save()
    change_to(arena, "worse")
    recheck(old)
    verdict = Verdict.objects.get(pk=ask(api, old))
    assert set(verdict.evaluation.order.prompts) == answered

    copies = verdict.incumbent
    assert copies not in Arm.objects.listed()
    body = {"workload": workload.pk, "challengers": [copies.pk]}
    assert "holds old answers" in api.post("/api/v1/evaluations/", body, format="json").text
    gone = copies.runs.get().answers.select_related("prompt").first()
    purge(earlier.replay_set, gone.prompt.key, arena.admin)
    assert not Answer.objects.filter(text=gone.text).exists()
    assert api.delete(f"/api/v1/workloads/{workload.pk}/").status_code == 204
    assert api.delete(f"/api/v1/replay-sets/{earlier.replay_set_id}/").status_code == 204
    assert not Answer.objects.exists()


def test_answers_that_are_now_cut_short_are_not_called_no_worse(arena, api, recheck):
    arena.start(prompts=45)
    arena.override(
        old=lambda r: Script(
            f"A finer reply, indeed, to {r.prompt}",
            finish_reason="length" if number(r.prompt) % 3 == 1 else None,
        )
    )
    assert "changed" in [recheck(arena.arm("old")) for _ in range(3)]
    pk = ask(api, arena.arm("old"))
    arena.vote("finer")
    verdict = current_verdicts(pk=pk).get()
    assert verdict.headline.startswith("Did it get worse? Perhaps. In 15 of 45 pairs")
    assert verdict.label == "unclear"


def test_answers_from_after_an_unseen_change_are_not_taken_for_old(arena, api, recheck):
    first, old = arena.won(prompts=120, sample=20), arena.arm("old")
    change_to(arena, "worse")
    arena.start("other", workload=first.evaluation.workload)
    assert old.runs.get().answers.filter(text__contains="worse").exists()
    assert "changed" in [recheck(old) for _ in range(3)]
    copies = Answer.objects.filter(run__arm=Verdict.objects.get(pk=ask(api, old)).incumbent)
    assert {text.split()[1] for text in copies.values_list("text", flat=True)} == {"plain"}
