"""A build while a worker runs it: its vault's sections, its progress and its model calls."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from django.db import transaction
from django.utils import timezone

from models_registry import jobs
from models_registry.models import Arm, Call
from replay_sets import copies
from replay_sets.batching import MOST_ITEMS, in_batches
from replay_sets.building import lifecycle, time_slices
from replay_sets.building.options import Options
from replay_sets.items import Item
from replay_sets.models import Build
from replay_sets.scrubbing.process import ScrubberProcess
from replay_sets.vault import Vault

Question = dict[str, Any]
ReplyHandler = Callable[
    [Question, str | None], Question | None
]  # the reply is None where a call failed

PURPOSE = "replay_set"
BATCH_CHARACTERS = 200_000

# The sections of a build's vault, by their stored names. A prompt has one number in all of them.
DRAWN = "drawn"  # as the file has it
SCRUBBED = "scrubbed"  # a `Scrubbed`
LABELLED = "labelled"  # the classifier's category, or None where it gave none
CHOSEN = "chosen"  # in the sample; with the classifier's category, if there is one
# The classifier labels a pool of rows in random order, in which a common prompt recurs. Under each
# prompt's number: the earlier prompts that recur between it and the next new one.
DRAWN_AGAIN = "drawn again"
COUNTS = "counts"  # how often a prompt chosen from that pool came, if more than once
REWRITTEN = "rewritten"  # the new prompt, or why there is none
SENT_TO_SECOND_PASS = "second pass"
SENT_TO_CLASSIFIER = "pooled"
SENT_TO_REWRITER = "sent"
DRAFTS = "drafts"  # finished, and waiting for an admin
MARKS = "marks"  # beside the drafts: each one's stand-ins, and the words that scrubbing doubted
PURGES = "purges"  # of other sets' prompts, made while this set was being built
OPEN_QUESTIONS = "asked"  # by call id: the request, and what it is about


class RunningBuild:
    def __init__(self, build: Build) -> None:
        self.build, self.vault = build, Vault(build.vault)
        self.options = options = Options(**self.vault.one("options"))
        self.scrubber = ScrubberProcess(options.scrub_settings(self.vault.one("options", 1)))
        self.time_slice = time_slices.TimeSlice(build)

    @contextmanager
    def locked_step(self) -> Iterator[None]:
        """A transaction that a cancellation waits for, and that shows the build is moving."""
        with transaction.atomic():
            self.build = lifecycle.lock_build(self.build.replay_set_id)
            self.build.interruptions = 0
            self.build.expires_at = timezone.now() + lifecycle.IDLE_BUILD_LIFETIME
            yield
            if self.build.pk:
                self.build.save()

    def show_progress(self, done: int, total: int) -> None:
        Build.objects.filter(pk=self.build.pk).update(done=done, total=total)

    def move_to(self, stage: str) -> None:
        self.build.stage, self.build.done, self.build.total = stage, 0, 0

    def items(self, section: str, numbers: Iterable[int]) -> Iterator[tuple[int, Item]]:
        return ((number, Item(**record)) for number, record in self.vault.get(section, numbers))

    def scrub(self, numbers: list[int]) -> Iterator[int]:
        """Scrub those not yet scrubbed, saying after each batch how many are left."""
        missing = sorted(set(numbers) - set(self.vault.numbers(SCRUBBED)))
        left = len(missing)
        for batch in record_batches(self.items(DRAWN, missing)):
            scrubbed = self.scrubber.scrub(list(batch.values()))
            with self.locked_step():
                self.vault.put(SCRUBBED, dict(zip(batch, scrubbed, strict=True)))
            left -= len(batch)
            yield left
            if left:
                self.time_slice.end_if_others_wait()

    def vouched_for(self, numbers: list[int]) -> Iterator[dict[int, dict[str, Any]]]:
        """In batches, the scrubbed form of those of these prompts that may be passed on."""
        purged = self.purged_copies()
        scrubbed = self.vault.get(SCRUBBED, (each for each in numbers if each not in purged))
        return record_batches(
            (number, Item(**each["item"])) for number, each in scrubbed if not each.get("left_out")
        )

    def purged_copies(self) -> set[int]:
        """The prompts that, as drawn or as scrubbed, are copies of one that has been purged."""
        purged = set()
        for _, purge in self.vault.get(PURGES, self.vault.numbers(PURGES)):
            prompts = ((n, item.messages, item.metadata) for n, item in self._in_each_form())
            found = copies.among(purge["forms"], prompts)
            if (widely := purge["other_system_prompts"]) is None:
                widely = len(found.under_other_system_prompts) <= copies.FEW
            purged |= found.chosen(widely)
        return purged

    def _in_each_form(self) -> Iterator[tuple[int, Item]]:
        for number, record in self.vault.get(DRAWN, self.vault.numbers(DRAWN)):
            yield number, Item(**record)
        for number, record in self.vault.get(SCRUBBED, self.vault.numbers(SCRUBBED)):
            yield number, Item(**record["item"])

    def ask(self, arm_id: int | None, questions: list[Question]) -> None:
        """Each has a `request` and its prompt's `number`, and comes back with the reply."""
        if questions:
            arm = Arm.objects.get(pk=arm_id or 0)
            calls = jobs.enqueue(self.build.job, arm, PURPOSE, [0] * len(questions))
            self.vault.put(OPEN_QUESTIONS, dict(zip(calls, questions, strict=True)))

    def handle_replies(self, arm_id: int | None, take: ReplyHandler) -> None:
        """Hand each finished call to `take`, ask what that returns, and delete the call.

        A question goes to `arm_id` unless it names an `arm` of its own.
        """
        finished = Call.objects.filter(job=self.build.job).exclude(outcome="").order_by("pk")
        while calls := list(finished.values_list("pk", "outcome", "text")[:MOST_ITEMS]):
            replies = {pk: text if outcome == "ok" else None for pk, outcome, text in calls}
            with self.locked_step():
                further = [
                    take(asked, replies[pk])
                    for pk, asked in self.vault.get(OPEN_QUESTIONS, replies)
                ]
                Call.objects.filter(pk__in=replies).delete()
                self.vault.remove(OPEN_QUESTIONS, replies)
                for arm, questions in groupby(
                    filter(None, further), lambda q: q.get("arm", arm_id)
                ):
                    self.ask(arm, list(questions))

    def has_open_calls(self) -> bool:
        return Call.objects.filter(job=self.build.job).exists()


def note_purge(build: Build, forms: list[copies.Form], other_system_prompts: bool | None) -> None:
    """Have a locked build leave out a purged prompt's copies, which it may not have read yet."""
    vault = Vault(build.vault)
    purge = {"forms": forms, "other_system_prompts": other_system_prompts}
    vault.put(PURGES, {len(vault.numbers(PURGES)): purge})


def record_batches(items: Iterable[tuple[int, Item]]) -> Iterator[dict[int, dict[str, Any]]]:
    """Records by number, in batches of bounded size."""
    for batch in in_batches(items, lambda numbered: numbered[1].size, BATCH_CHARACTERS):
        yield {number: item.record() for number, item in batch}
