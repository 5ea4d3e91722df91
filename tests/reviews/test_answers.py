"""An answer holds its own outcome and content, whether or not a call fills them in."""

from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from models_registry import jobs
from models_registry.engine import leases
from models_registry.engine.storing import store
from models_registry.models import Call, Lane
from models_registry.wire.types import Fault, Outcome, Reply, Usage
from replay_sets.purging import purge
from reviews import answers
from reviews.models import Answer, Run
from tests.support import make
from tests.support.worker import claim


def in_flight(prompts=1):
    """A driver, and the calls that it has leased for one answer to each prompt."""
    run = answers.current_run(make.arm(), make.replay_set(prompts))
    slots = {(prompt.pk, 0): 0 for prompt in run.replay_set.prompts.order_by("pk")}
    answers.ask(jobs.start("test"), run, slots)
    Lane.objects.update(one_at_a_time=False, has_answered=True)
    driver = leases.acquire("test")
    return driver, claim(driver, timezone.now())


def test_the_first_outcome_goes_to_the_answer_with_the_tokens_of_every_attempt(db):
    driver, [call] = in_flight()
    cut_short = Reply(Outcome.ERROR, fault=Fault.TRANSIENT, usage=Usage(10, output_tokens=2))
    store(driver, [(call, cut_short)], timezone.now())
    assert Answer.objects.get().outcome == ""

    for text in ("first", "late"):
        whole = Reply(Outcome.OK, text, total_ms=7, usage=Usage(10, output_tokens=5))
        store(driver, [(call, whole)], timezone.now())
    answer = Answer.objects.get()
    assert (answer.outcome, answer.text, answer.total_ms) == ("ok", "first", 7)
    assert (answer.input_tokens, answer.output_tokens, answer.first_attempt_failed) == (20, 7, True)
    assert (answer.call.outcome, answer.call.text) == ("ok", "")


def test_a_reply_that_comes_after_a_purge_is_not_stored(db):
    driver, [call] = in_flight()
    prompt = Answer.objects.get().prompt
    purge(prompt.replay_set, prompt.key, make.user())
    store(driver, [(call, Reply(Outcome.OK, "private"))], timezone.now())
    assert list(Answer.objects.values_list("outcome", "text", "call__text")) == [("error", "", "")]


def test_an_upgrade_moves_replies_to_answers_and_drops_the_calls_of_uploads(db):
    driver, [answered, _] = in_flight(2)
    store(driver, [(answered, Reply(Outcome.OK, "called"))], timezone.now())
    arm = make.arm(at=make.provider(kind="uploaded"))
    prompt = Answer.objects.earliest("pk").prompt
    run = Run.objects.create(arm=arm, replay_set=prompt.replay_set, uploaded_repeats=2)
    for repeat in range(3):  # the last is a copy, for a prompt that was drawn again
        run.answers.create(
            prompt=prompt, repeat=repeat, outcome="ok", text=f"uploaded {repeat % 2}"
        )
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    call_command("migrate", "models_registry", "0005", verbosity=0)
    call_command("migrate", "reviews", "0013", verbosity=0)
    old = list(Call.objects.order_by("pk").values_list("text", "purpose"))
    assert (len(old), old[0], old[-1]) == (5, ("called", "answer"), ("uploaded 0", "copy"))
    call_command("migrate", verbosity=0)

    assert list(Answer.objects.order_by("pk").values_list("outcome", "text", "call__text")) == [
        ("ok", "called", ""),
        ("", "", ""),
        ("ok", "uploaded 0", None),
        ("ok", "uploaded 1", None),
        ("ok", "uploaded 0", None),
    ]
    assert Call.objects.count() == 2
    assert list(Run.objects.order_by("pk").values_list("uploaded_repeats", flat=True)) == [0, 2]
