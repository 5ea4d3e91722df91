"""What a worker does to a build. Each stage picks up where a killed worker left off."""

import io
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from models_registry import jobs
from replay_sets import sampling
from replay_sets.building import assembling, classifying, rewriting, second_pass
from replay_sets.building.options import Options
from replay_sets.building.running_build import (
    CHOSEN,
    COUNTS,
    DRAWN,
    DRAWN_AGAIN,
    LABELLED,
    OPEN_QUESTIONS,
    REWRITTEN,
    SCRUBBED,
    SENT_TO_CLASSIFIER,
    SENT_TO_REWRITER,
    SENT_TO_SECOND_PASS,
    Question,
    RunningBuild,
    record_batches,
)
from replay_sets.building.starting import draw_prompts
from replay_sets.items import Item
from replay_sets.models import Build, Privacy
from replay_sets.reading.survey import Survey

Stage = Build.Stage
# Past this many prompts with no usable result, the arm is not up to it: spend no more.
TRIAL_PROMPTS = 50


class ArmUnfit(Exception):
    """The message says what the arm could not do."""


def read(running: RunningBuild) -> None:
    """Survey the file, then take out the drawn prompts, or the classifier's pool."""
    options, file = running.options, running.vault.file()
    size, shown_at = file.seek(0, io.SEEK_END), 0.0

    def show(done: int) -> bool:
        nonlocal shown_at
        if time.monotonic() - shown_at > 0.5:
            shown_at = time.monotonic()
            running.show_progress(done, 2 * size)
        return True

    opened = options.open(file)
    survey = opened.read(lambda seen: seen.rows % 100 > 0 or show(file.tell()))
    drawn, report = _pool(survey, options) if options.classifier else draw_prompts(survey, options)
    in_order = drawn.counts if options.classifier else sorted(drawn.counts)
    numbers = {row: place for place, row in enumerate(in_order)}
    # Counts in the pool depend on how much of it is used, so they are set when that is known.
    counts = dict.fromkeys(numbers, 1) if options.classifier else drawn.counts
    items = opened.items(counts, lambda: show(size + file.tell()))
    for batch in record_batches((numbers[row], item) for row, item in items):
        running.vault.put(DRAWN, batch)
    with running.locked_step():
        running.vault.put("report", {0: report})
        if options.classifier:
            running.vault.put(DRAWN_AGAIN, _drawn_again(numbers[row] for row in drawn.rows))
            running.move_to(Stage.CLASSIFYING)
        else:
            running.vault.put(CHOSEN, dict.fromkeys(range(len(numbers))))
            running.move_to(Stage.SCRUBBING)


def _pool(survey: Survey, options: Options) -> tuple[sampling.Draw, dict[str, object]]:
    """Rows in a random order. The classifier is shown only as many as the mix needs."""
    assert options.size
    most = options.size * (classifying.POOL_FACTOR if options.shares else 1)
    counts = sampling.everything(survey.by_category).counts
    whole = sampling.Counted(list(counts), list(counts.values()))
    drawn = sampling.draw({"": whole}, most, {}, options.seed)
    report = survey.report_on(drawn.counts) | {"sample": options.size, "seed": options.seed}
    if options.shares:
        report["wanted"] = sampling.quotas(options.size, options.shares)
    return drawn, report


def _drawn_again(numbers: Iterable[int]) -> dict[int, list[int]]:
    """The repeats among the pool's rows, each under the newest prompt before it."""
    newest, again = -1, defaultdict(list)
    for number in numbers:
        if number > newest:
            newest = number
        else:
            again[newest].append(number)
    return again


def scrub(running: RunningBuild) -> None:
    chosen = running.vault.numbers(CHOSEN)
    if running.options.scrubs:
        running.show_progress(len(running.vault.numbers(SCRUBBED)), len(chosen))
        for left in running.scrub(chosen):
            running.show_progress(len(chosen) - left, len(chosen))
    if running.options.second_pass and not _has_had_second_pass(running, chosen):
        return
    if running.options.privacy != Privacy.REBUILD:
        assembling.assemble_set(running)
        return
    with running.locked_step():
        running.move_to(Stage.REWRITING)


def _has_had_second_pass(running: RunningBuild, chosen: list[int]) -> bool:
    vault = running.vault
    running.handle_replies(running.options.second_pass, partial(second_pass.take, running))
    sent, waiting = vault.numbers(SENT_TO_SECOND_PASS), len(vault.numbers(OPEN_QUESTIONS))
    running.show_progress(min(len(sent) - waiting, len(chosen)), len(chosen))
    if running.has_open_calls() or second_pass.send(running, chosen[:TRIAL_PROMPTS]):
        return False
    reasons = {each.get("left_out") for _, each in vault.get(SCRUBBED, chosen[:TRIAL_PROMPTS])}
    if second_pass.NO_ANSWER in reasons and all(reasons):
        raise ArmUnfit("The second pass gave no usable answer about any of the first prompts.")
    return not second_pass.send(running, chosen)


def classify(running: RunningBuild) -> None:
    options, vault = running.options, running.vault
    names = classifying.choices(options.shares)

    running.handle_replies(options.classifier, partial(_handle_category, running, names))
    labels = dict(vault.get(LABELLED, vault.numbers(LABELLED)))
    if len(labels) >= TRIAL_PROMPTS and not any(labels.values()):
        raise ArmUnfit(f"The classifier named no category for any of {len(labels)} prompts.")
    pool, pooled = vault.numbers(DRAWN), len(vault.numbers(SENT_TO_CLASSIFIER))
    running.show_progress(len(labels), pooled)
    if running.has_open_calls():
        return
    report, drawn = vault.one("report"), _draw_from_pool(running, labels)
    more = len(pool)
    if len(drawn.counts) == options.size:
        more = 0
    elif options.shares:
        more = classifying.more_to_ask(report["wanted"], Counter(labels.values()), pooled)
    if numbers := pool[pooled : pooled + (more if pooled else min(more, TRIAL_PROMPTS))]:
        for _ in running.scrub(numbers):
            running.show_progress(pooled, pooled + len(numbers))
        if second_pass.send(running, numbers):
            return
        _send(
            running,
            SENT_TO_CLASSIFIER,
            numbers,
            options.classifier,
            partial(classifying.request, names=names),
        )
        return
    with running.locked_step():
        vault.put(CHOSEN, {number: labels[number] for number in drawn.counts})
        vault.put(COUNTS, {number: n for number, n in drawn.counts.items() if n > 1})
        if options.shares:
            vault.put("report", {0: report | {"wanted": drawn.wanted}})
        running.move_to(Stage.SCRUBBING)


def _handle_category(
    running: RunningBuild, names: list[str], asked: Question, reply: str | None
) -> Question | None:
    if second_pass.is_its(asked):  # which comes first, for each round of the pool
        return second_pass.take(running, asked, reply)
    name = classifying.read_choice(reply or "", names)
    if name is None and not asked.get("again"):
        return asked | {"again": True}
    running.vault.put(LABELLED, {asked["number"]: name})
    return None


def _draw_from_pool(running: RunningBuild, labels: dict[int, str | None]) -> sampling.Draw:
    """The pool's rows, as far as its first unlabelled prompt, are a fair sample to draw from."""
    options, counts, members = running.options, Counter(labels.keys()), defaultdict(list)
    for _, again in running.vault.get(DRAWN_AGAIN, labels):
        counts.update(again)
    for number, name in labels.items():
        if name:
            members[name].append(number)
    by_category = {
        name: sampling.Counted(numbers, [counts[number] for number in numbers])
        for name, numbers in members.items()
    }
    if not options.shares:
        return sampling.everything(by_category)
    return sampling.draw(by_category, options.size or 0, options.shares, options.seed)


def rewrite(running: RunningBuild) -> None:
    options, vault = running.options, running.vault
    running.handle_replies(options.rewriter, partial(_handle_rewrite, running))
    chosen, sent = vault.numbers(CHOSEN), len(vault.numbers(SENT_TO_REWRITER))
    done = vault.numbers(REWRITTEN)
    running.show_progress(len(done), len(chosen))
    if running.has_open_calls():
        return
    if sent == TRIAL_PROMPTS < len(chosen):
        results = [result for _, result in vault.get(REWRITTEN, done)]
        if results and not any("item" in result for result in results):
            fault = Counter(result["fault"] for result in results).most_common(1)[0][0]
            raise ArmUnfit(
                f"None of the first {TRIAL_PROMPTS} rewrites would do. Most often, it {fault}."
            )
    if numbers := chosen[sent:] if sent else chosen[:TRIAL_PROMPTS]:
        request = partial(rewriting.request, complaint="", keep_system=options.keep_system)
        _send(running, SENT_TO_REWRITER, numbers, options.rewriter, request)
    else:
        assembling.assemble_set(running)


def _handle_rewrite(running: RunningBuild, asked: Question, reply: str | None) -> Question | None:
    """Judge a rewrite, or the second look at one. Returns what to ask next."""
    number, tries, keep_system = asked["number"], asked.get("tries", 1), running.options.keep_system
    scrubbed = running.vault.one(SCRUBBED, number)
    item = Item(**scrubbed["item"])
    if "made" in asked:
        fault = rewriting.objection(reply or "")
        if not fault:
            running.vault.put(REWRITTEN, {number: {"item": asked["made"], "checked": fault == ""}})
            return None
    elif reply is None:
        fault = "failed at the provider"
    else:
        made = rewriting.rewritten(item, reply, scrubbed["details"], keep_system=keep_system)
        if isinstance(made, Item):
            return asked | {"request": rewriting.second_look(item, made), "made": made.record()}
        fault = made
    if tries < rewriting.TRIES:
        request = rewriting.request(item, fault, keep_system=keep_system)
        return {"number": number, "request": request, "tries": tries + 1}
    running.vault.put(REWRITTEN, {number: {"fault": fault}})
    return None


def _send(
    running: RunningBuild,
    section: str,
    numbers: list[int],
    arm: int | None,
    request: Callable[[Item], object],
) -> None:
    """Ask about the scrubbed form of these prompts, and note in `section` that it was done."""
    with running.locked_step():
        for batch in running.vouched_for(numbers):
            running.ask(
                arm, [{"number": n, "request": request(Item(**r))} for n, r in batch.items()]
            )
        running.vault.put(section, dict.fromkeys(numbers))
    if not running.has_open_calls():  # scrubbing vouched for none of them, so no reply will come
        jobs.nudge(running.build.job_id)


STAGES: dict[str, Callable[[RunningBuild], None]] = {
    Stage.READING: read,
    Stage.SCRUBBING: scrub,
    Stage.CLASSIFYING: classify,
    Stage.REWRITING: rewrite,
}
