"""Two passes over a file: one counts and indexes its prompts, and one fetches those wanted.

So the memory that a log takes grows with its rows, and not with their text.

Rows with the same request and metadata are one prompt. The first of them gives its id, category,
checks and reference answer. A prompt without an id gets `p1`, `p2` and so on.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import IO, Any

import numpy as np

from replay_sets import limits, traffic
from replay_sets.items import CSV_MARKS, Item, is_exported, last_question, with_metadata
from replay_sets.reading.conversation_ids import ids_in
from replay_sets.reading.conversations import Conversations, Numbers, one_of_each
from replay_sets.reading.errors import NOT_A_CALL, LeftOut, Unreadable
from replay_sets.reading.files import Source
from replay_sets.reading.shapes import Layout, Shapes
from replay_sets.reading.tables import SURE_HEADERS, Expected
from replay_sets.reading.unread import beside_the_rows
from replay_sets.reading.values import column_name, whole_number
from replay_sets.sampling import Counted

OTHER_CALL_DRAWN = (
    "another call of its conversation was drawn. To keep them all, import with `all_turns`"
    " (`--all-turns` in a command)"
)
# What two rows with the same prompt may disagree on.
LABELS = {
    "key": "id",
    "category": "category",
    "checks": "checks",
    "reference": "reference answer",
    "metadata": "request id or time",
}
OTHER_METADATA = (
    "had an earlier prompt's text with other metadata, and so made another prompt. If a column"
    " means nothing to your application, leave it out of `metadata_columns`"
)
TOTAL = re.compile(r"(?i)\W*(?:grand )?(?:totals?|sum)\W*")  # a pivot table's last row
EXAMPLE_PLACES = 3  # the rows that a report names for each note or reason
# Up to this share of an export's prompts may continue another by chance, as after a "Hi".
CHANCE_SHARE = 0.1


@dataclass
class Survey:
    """What a file holds. A prompt is known by the first row that has it, counted from zero."""

    format: str = ""
    shape: str = ""
    columns: list[str] = field(default_factory=list)
    rows: int = 0
    complete: bool = False
    mean_characters: float = 0
    characters_read: int = 0
    content: blake2b = field(default_factory=blake2b)  # of the distinct prompts, however saved
    by_category: dict[str, Counted] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """Of the categories, as `Shapes` keeps them."""
    left_out: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    is_export: bool = True  # until a row shows otherwise
    # By row, its conversation. Only where all of a conversation's calls are kept.
    conversations: Numbers | None = None
    has_ids: bool = False  # of conversations or traces

    @property
    def distinct(self) -> int:
        return sum(len(each.prompts) for each in self.by_category.values())

    def report_on(self, rows: Collection[int]) -> dict[str, Any]:
        """The report for a set of these rows."""
        if self.is_export and not self.has_ids and self.conversations is not None:
            found = len(np.unique(self.conversations[list(rows)]))
            if len(rows) - found > max(1, CHANCE_SHARE * len(rows)):
                return self.report() | {traffic.UNNUMBERED: found}
        return self.report()

    def remark(self, counter: Counter[str], text: str, place: str) -> None:
        counter[text] += 1
        if len(self.places[text]) < EXAMPLE_PLACES:
            self.places[text].append(place)

    def report(self) -> dict[str, Any]:
        """What may be stored of it: counts and the names of fields, but none of their text."""
        counts = Counter(count for each in self.by_category.values() for count in each.counts)
        return {
            "format": self.format,
            "shape": self.shape,
            "rows": self.rows,
            "distinct": self.distinct,
            "left_out": [
                {"reason": reason, "count": count, "first": self.places[reason]}
                for reason, count in self.left_out.most_common()
            ],
            "notes": [
                {"note": note, "count": count, "first": self.places[note]}
                for note, count in self.notes.most_common()
            ],
        } | traffic.describe(counts)


class LoggedCalls:
    """The rows that make a prompt, as a few numbers each. Prompts are numbered as they come."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.conversations = survey, Conversations()
        self.prompts, self.counts = array("q"), array("q")  # by call
        self.rows, self.categories = array("q"), array("q")  # by prompt
        self.labels = {name: array("q") for name in LABELS}  # hashes, by prompt
        self.prompt_numbers: dict[bytes, int] = {}
        self.requests_with_metadata: set[bytes] = set()  # their fingerprints without it
        self.category_numbers: dict[str, int] = {}
        self.traffic = self.characters = 0

    def add(self, item: Item, place: str) -> None:
        self.survey.characters_read += (size := item.size)
        self.traffic += item.count
        if self.traffic > limits.TRAFFIC:
            raise Unreadable(f"the counts add up to over {limits.TRAFFIC:,}. Scale them down.")
        request = item.request_fingerprint()
        is_known = request in self.prompt_numbers or request in self.requests_with_metadata
        fingerprint = with_metadata(request, item.metadata)
        prompt = self.prompt_numbers.setdefault(fingerprint, len(self.rows))
        if prompt == len(self.rows):
            if is_known:
                self.survey.remark(self.survey.notes, OTHER_METADATA, place)
            else:
                self.survey.content.update(request)
            if fingerprint != request:
                self.requests_with_metadata.add(request)
            self.characters += size
            self._add_prompt(item)
        else:
            self._note_differences(item, prompt, place)
        self.prompts.append(prompt)
        self.counts.append(item.count)

    def is_total(self, item: Item) -> bool:
        adds_up = item.count == self.traffic > 1
        return adds_up and bool(TOTAL.fullmatch(last_question(item.messages)))

    def _add_prompt(self, item: Item) -> None:
        categories = self.category_numbers
        self.rows.append(self.survey.rows)
        self.categories.append(categories.setdefault(item.category, len(categories)))
        for name, hashes in self.labels.items():
            hashes.append(hash(str(getattr(item, name))))
        if len(categories) > limits.CATEGORIES:
            raise Unreadable(
                f"there are more than {limits.CATEGORIES:,} categories. Choose another column."
            )

    def _note_differences(self, item: Item, prompt: int, place: str) -> None:
        for name, hashes in self.labels.items():
            if (value := getattr(item, name)) and hash(str(value)) != hashes[prompt]:
                note = f"repeated a prompt, but not its {LABELS[name]}: the first row's is used"
                self.survey.remark(self.survey.notes, note, place)

    def choose_calls(self, seed: int, *, all_turns: bool) -> None:
        """Choose the calls to keep, and tell the survey how often each prompt is among them."""
        survey, prompts, rows = self.survey, np.asarray(self.prompts), np.asarray(self.rows)
        del self.prompt_numbers, self.requests_with_metadata, self.labels  # to free their memory
        survey.mean_characters = self.characters / len(rows)
        survey.has_ids = bool(self.conversations.ids)
        conversations = self.conversations.of_each_call()
        if all_turns or survey.is_export:
            kept = np.arange(len(prompts))
            survey.conversations = np.zeros(survey.rows, np.int64)
            survey.conversations[rows] = conversations[np.unique(prompts, return_index=True)[1]]
        else:
            kept = one_of_each(conversations, seed)
        if set_aside := len(prompts) - len(kept):
            survey.left_out[OTHER_CALL_DRAWN] = set_aside
        for kind, calls in self.conversations.too_common.items() if not survey.is_export else ():
            note = f"shared a `{kind}` with too many rows to be one conversation, so it was ignored"
            survey.notes[note] = calls
        counts = np.bincount(prompts[kept], np.asarray(self.counts)[kept], len(rows)).astype(int)
        for name, number in self.category_numbers.items():
            if (its := (np.asarray(self.categories) == number) & (counts > 0)).any():
                survey.by_category[name] = Counted(
                    *(array("q", a[its].tobytes()) for a in (rows, counts))
                )


class PromptFile:
    def __init__(
        self,
        file: IO[bytes],
        suffix: str,
        layout: Layout,
        *,
        images: bool,
        all_turns: bool = False,
        seed: int = 0,
    ) -> None:
        self.file, self.suffix, self.layout, self.images = file, suffix, layout, images
        self.all_turns, self.seed = all_turns, seed
        self.survey = Survey()

    def read(self, go_on: Callable[[Survey], bool] = lambda _: True) -> Survey:
        """Survey the file, for as long as `go_on` says. It is asked after each row."""
        survey = self.survey = Survey()
        source, calls = self._source(), LoggedCalls(survey)
        shapes = Shapes(self.layout, survey.spellings)
        survey.notes = shapes.notes
        for place, record in self._records(source, shapes):
            if not survey.rows and isinstance(record, dict):
                survey.format, survey.columns = source.format, source.columns(record)
            try:
                item, answer = shapes.item_and_answer(record)
                if not self.images and item.has_images:
                    raise LeftOut("it holds an image, which can't be scrubbed")
                if calls.is_total(item) and not is_exported(record):
                    raise LeftOut("it is the total of the counts above it")
                calls.add(item, place)
                calls.conversations.add(item.messages + answer, item.count, ids_in(record))
                survey.is_export = survey.is_export and is_exported(record)
            except LeftOut as reason:
                survey.remark(survey.left_out, str(reason), place)
            except Unreadable as error:
                raise error.at(place) from None
            survey.rows += 1
            if not go_on(survey):
                break
        else:
            survey.complete = True
        survey.notes.update(shapes.kept.notes())
        survey.notes.update(shapes.unread.notes() | beside_the_rows(source.unread, survey.rows))
        if calls.rows:
            calls.choose_calls(self.seed, all_turns=self.all_turns)
        if survey.complete:
            _check_whole(survey, shapes)
        survey.shape = " and ".join(shape for shape, _ in shapes.seen.most_common())
        return survey

    def items(
        self, counts: Mapping[int, int], tick: Callable[[], object] = lambda: None
    ) -> Iterator[tuple[int, Item]]:
        """These rows' prompts with these counts, in the file's order. Calls `tick` now and then."""
        shapes, last = Shapes(self.layout, self.survey.spellings), max(counts, default=-1)
        shared = self._shared_conversations(counts)
        records = self._records(self._source(), shapes)
        for row, (_, record) in zip(range(last + 1), records, strict=False):
            if row % 100 == 0:
                tick()
            if row in counts:
                item = shapes.item(record)
                item.count = counts[row]
                number = record.get("conversation_id") if self.survey.is_export else shared.get(row)
                item.conversation_id = whole_number(number, limits.ROWS) or 0
                yield row, item

    def _shared_conversations(self, rows: Collection[int]) -> dict[int, int]:
        """For those of the rows that share a conversation, its number, from 1."""
        if (conversations := self.survey.conversations) is None:
            return {}
        sizes, numbers = np.bincount(conversations[list(rows)]), dict[int, int]()
        return {
            row: numbers.setdefault(conversations[row], len(numbers) + 1)
            for row in sorted(rows)
            if sizes[conversations[row]] > 1
        }

    def _source(self) -> Source:
        return prompt_records(self.file, self.suffix, self.layout)

    def _records(self, source: Source, shapes: Shapes) -> Iterable[tuple[str, Any]]:
        return shapes.test_cases.expanded(source) if self.layout.template else source


def prompt_records(file: IO[bytes], suffix: str, layout: Layout) -> Source:
    named = {column_name(layout.prompt_column)} - {""}
    numbers = frozenset({"count", "conversation_id"})
    return Source(file, suffix, Expected(SURE_HEADERS | named, numbers, CSV_MARKS, named))


def _check_whole(survey: Survey, shapes: Shapes) -> None:
    if not survey.rows:
        raise Unreadable(
            "The file holds no prompts. The plainest form is a CSV file with a `prompt` header"
            " and a prompt on each line below it."
        )
    if shapes.unmet and (survey.distinct or shapes.layout.prompt_column in shapes.unmet):
        raise Unreadable(f"No row has a column `{min(shapes.unmet)}`.")
    if not survey.distinct:
        # Most of a trace's spans are no call. What is wrong with the others is worth more.
        reason = max(survey.left_out, key=lambda each: (each != NOT_A_CALL, survey.left_out[each]))
        raise Unreadable(f"No row makes a prompt. {survey.places[reason][0]}: {reason}.")
