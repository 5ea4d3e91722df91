"""The last step of a build: the finished prompts leave its vault, and the vault goes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from heapq import nlargest
from typing import Any

from django.utils import timezone

from models_registry import spend
from models_registry.models import Arm, Job
from replay_sets.building import lifecycle
from replay_sets.building.running_build import (
    CHOSEN,
    COUNTS,
    DRAFTS,
    DRAWN,
    LABELLED,
    MARKS,
    REWRITTEN,
    SCRUBBED,
    SENT_TO_CLASSIFIER,
    RunningBuild,
    record_batches,
)
from replay_sets.items import Item, last_question
from replay_sets.models import Build, Privacy
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.unread import names_in, naming
from replay_sets.services import key_checksum, with_unique_keys
from replay_sets.traffic import Traffic
from replay_sets.vault import Vault

MERGED = "came out the same as an earlier prompt, and added only to its count"
PURGED = "it is a copy of a prompt that was purged meanwhile"
LEAST_DOUBT = 0.001
MOST_DOUBTFUL = 100  # prompts that the sample starts with


class Tally:
    def __init__(self) -> None:
        self.left_out: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.replaced: Counter[str] = Counter()
        self.doubts: dict[bytes, float] = {}  # by fingerprint
        self.marks: dict[bytes, dict[str, list[str]]] = {}  # by fingerprint


def assemble_set(running: RunningBuild) -> None:
    report = _report(running)
    with running.locked_step():  # so that no purge comes between the search for copies and the end
        running.build.replay_set.report = report
        tally = Tally()
        items = _reported(_merged(running, tally), tally, report)
        if running.options.hold:
            _keep_for_approval(running, items, tally)
        else:
            lifecycle.succeed(running.build, items)


def _reported(items: Iterator[Item], tally: Tally, report: dict[str, Any]) -> Iterator[Item]:
    """The prompts with their keys. After the last one, the tally is written into the report."""
    doubts, item = {}, None
    for item in with_unique_keys(items):
        if doubt := tally.doubts and tally.doubts.get(item.fingerprint()):
            doubts[key_checksum(item.key)] = doubt
        yield item
    if item is None:
        why = "".join(f" For {count:,}, {reason}." for reason, count in tally.left_out.items())
        raise Unreadable(f"No prompt is left.{why or ' None is in a category of the mix.'}")
    if doubts:
        report["most_doubtful"] = nlargest(MOST_DOUBTFUL, doubts, key=doubts.__getitem__)
    report["left_out"] += [{"reason": r, "count": n} for r, n in tally.left_out.items()]
    report["notes"] += [{"note": note, "count": n} for note, n in tally.notes.items()]
    if "replaced" in report:
        report["replaced"] = dict(tally.replaced)


def _keep_for_approval(running: RunningBuild, items: Iterator[Item], tally: Tally) -> None:
    """Keep the prompts encrypted until they are approved: an admin may yet find a customer."""
    build, drafts, keys, traffic = running.build, Vault.create(), [], Traffic()
    for batch in record_batches(enumerate(items)):
        drafts.put(DRAFTS, batch)
        keys += [record["key"] for record in batch.values()]
        marks = {}
        for number, record in batch.items():
            traffic.add(item := Item(**record))
            marks[number] = tally.marks.get(item.fingerprint(), {})
        drafts.put(MARKS, marks)
    drafts.put("keys", {0: keys})
    traffic.write_to(build.replay_set.report)
    lifecycle.stop_and_erase(build, Job.Status.FINISHED)
    running.move_to(Build.Stage.REVIEW)
    build.vault, build.total = drafts.name, len(keys)
    build.expires_at = timezone.now() + lifecycle.UNAPPROVED_LIFETIME
    build.replay_set.save()


def _report(running: RunningBuild) -> dict[str, Any]:
    options, report = running.options, running.vault.one("report")
    if options.scrubs and (wanted := report.get("wanted")) and not options.classifier:
        names = running.scrubber.labels(list(wanted))
        report["wanted"] = dict(zip(names, wanted.values(), strict=True))
    if options.scrubs:
        report["replaced"] = {}
        _scrub_names(running, report["notes"])
    for role, arm_id in options.arms.items():
        report[role] = str(Arm.objects.get(pk=arm_id))
    if options.arms:
        bill = spend.spent(running.build.job)
        report |= {"calls": bill.calls, "usd": None if bill.unpriced else bill.usd}
    return report


def _scrub_names(running: RunningBuild, notes: list[dict[str, Any]]) -> None:
    """Notes name fields of the file, and a column may be called after a person."""
    for note in notes:
        if names := names_in(note["note"]):
            asked = [Item(messages=[{"role": "user", "content": name}]).record() for name in names]
            scrubbed = (
                last_question(each.item["messages"]) for each in running.scrubber.scrub(asked)
            )
            note["note"] = naming(note["note"].partition(" `")[0], scrubbed)


def _finished(running: RunningBuild, tally: Tally, purged: set[int]) -> Iterator[Item]:
    options, vault = running.options, running.vault
    chosen = dict(vault.get(CHOSEN, vault.numbers(CHOSEN)))
    counts = dict(vault.get(COUNTS, vault.numbers(COUNTS)))
    labels = vault.get(LABELLED, vault.numbers(LABELLED))
    tally.left_out.update("the classifier gave it no category" for _, name in labels if not name)
    # The classifier was not shown these, so they have no category and are not among the chosen.
    pooled = set(vault.numbers(SENT_TO_CLASSIFIER)) - set(vault.numbers(LABELLED))
    tally.left_out.update(each["left_out"] or PURGED for _, each in vault.get(SCRUBBED, pooled))
    for number, record in vault.get(SCRUBBED if options.scrubs else DRAWN, chosen):
        doubt = record.get("doubt", 0)
        marks = {name: record.get(name, []) for name in ("stand_ins", "doubted")}
        if options.scrubs:
            if reason := record.get("left_out"):
                tally.left_out[reason] += record["item"]["count"]
                continue
            tally.replaced.update(record["counts"])
            record = record["item"]
        count = counts.get(number, record.get("count", 1))
        if number in purged:
            tally.left_out[PURGED] += count
            continue
        if options.rewriter:
            result = vault.one(REWRITTEN, number)
            if "fault" in result:
                tally.left_out[f"its last rewrite {result['fault']}"] += count
                continue
            _note_rewrite(record, result, tally)
            record = result["item"]
        item = Item(**record | {"count": count})
        if doubt >= LEAST_DOUBT:
            tally.doubts[item.fingerprint()] = doubt
        if options.hold and options.privacy == Privacy.SCRUB:
            tally.marks[item.fingerprint()] = marks
        yield (
            replace(item, category=chosen[number], model_labelled=True) if chosen[number] else item
        )


def _note_rewrite(original: dict[str, Any], result: dict[str, Any], tally: Tally) -> None:
    if not result["checked"]:
        tally.notes["passed the rules for a rewrite, but the second look was unreadable"] += 1
    if original["reference"] or original["checks"] != result["item"]["checks"]:
        tally.notes["had a reference or checks taken off, which fit only the old content"] += 1
    if original.get("metadata", {}) != result["item"].get("metadata", {}):
        tally.notes["had long texts taken off their metadata, which is not rewritten"] += 1


def _merged(running: RunningBuild, tally: Tally) -> Iterator[Item]:
    """Prompts that came out the same become one. A first pass adds up their counts."""
    counts: Counter[bytes] = Counter()
    purged = running.purged_copies()
    for item in _finished(running, Tally(), purged):
        counts[item.fingerprint()] += item.count
    for item in _finished(running, tally, purged):
        if count := counts.pop(item.fingerprint(), 0):
            yield replace(item, count=count)
        else:
            tally.notes[MERGED] += 1
