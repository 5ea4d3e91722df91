"""Two passes over a file: one counts and indexes its prompts, and one fetches those wanted.

So the memory that a log takes grows with its rows, and not with their text.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import IO, Any

from models_registry.wire.text import storable
from reviews.replay_sets import limits
from reviews.replay_sets.items import Item
from reviews.replay_sets.reading.errors import LeftOut, Unreadable
from reviews.replay_sets.reading.files import Source
from reviews.replay_sets.reading.shapes import Layout, Shapes
from reviews.replay_sets.reading.tables import SURE_HEADERS
from reviews.replay_sets.reading.values import column_name

DUPLICATE = "it repeats an earlier prompt, and was merged with it"
EXAMPLES = 5
PLACES = 3


@dataclass
class Survey:
    """What a file holds. Rows are numbered from zero, as they are read."""

    format: str = ""
    shape: str = ""
    columns: list[str] = field(default_factory=list)
    rows: int = 0
    complete: bool = False
    characters: int = 0  # of the distinct prompts
    characters_read: int = 0
    content: blake2b = field(default_factory=blake2b)  # of the distinct prompts, however saved
    by_category: dict[str, array] = field(default_factory=lambda: defaultdict(lambda: array("l")))
    left_out: Counter[str] = field(default_factory=Counter)
    places: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: Counter[str] = field(default_factory=Counter)
    examples: list[Item] = field(default_factory=list)

    @property
    def distinct(self) -> int:
        return sum(map(len, self.by_category.values()))

    def report(self) -> dict[str, Any]:
        """What may be stored of it: counts, and none of the file's text."""
        return {
            "format": self.format,
            "shape": self.shape,
            "rows": self.rows,
            "distinct": self.distinct,
            "left_out": [
                {"reason": reason, "count": count, "first": self.places[reason]}
                for reason, count in self.left_out.most_common()
            ],
            "notes": [{"note": note, "count": count} for note, count in self.notes.most_common()],
        }


class PromptFile:
    def __init__(self, file: IO[bytes], suffix: str, layout: Layout, *, images: bool) -> None:
        self.file, self.suffix, self.layout, self.images = file, suffix, layout, images
        self.survey = Survey()

    def read(self, go_on: Callable[[Survey], bool] = lambda _: True) -> Survey:
        """Survey the file, for as long as `go_on` says. It is asked after each row."""
        survey = self.survey = Survey()
        source, shapes = self._source(), Shapes(self.layout)
        survey.notes = shapes.notes
        seen: set[bytes] = set()
        for place, record in source:
            if not survey.rows and isinstance(record, dict):
                survey.format, survey.columns = source.format, list(map(storable, record))
            try:
                self._count(shapes.item(record), seen)
            except LeftOut as reason:
                survey.left_out[str(reason)] += 1
                if len(places := survey.places[str(reason)]) < PLACES:
                    places.append(place)
            except Unreadable as error:
                raise error.at(place) from None
            survey.rows += 1
            if not go_on(survey):
                break
        else:
            survey.complete = True
            _check_whole(survey, shapes)
        survey.shape = " and ".join(shape for shape, _ in shapes.seen.most_common())
        return survey

    def items(
        self, rows: Collection[int], tick: Callable[[], object] = lambda: None
    ) -> Iterator[tuple[int, Item]]:
        """These rows' prompts, in the file's order. `tick` is called now and then."""
        shapes, wanted, last = Shapes(self.layout), set(rows), max(rows, default=-1)
        for row, (_, record) in zip(range(last + 1), self._source(), strict=False):
            if row % 100 == 0:
                tick()
            if row in wanted:
                yield row, shapes.item(record)

    def _source(self) -> Source:
        named = {column_name(self.layout.prompt_column)} - {""}
        return Source(self.file, self.suffix, SURE_HEADERS | named)

    def _count(self, item: Item, seen: set[bytes]) -> None:
        survey = self.survey
        if not self.images and item.has_images:
            raise LeftOut("it holds an image, which can't be scrubbed")
        survey.characters_read += (size := item.size)
        if (fingerprint := item.fingerprint()) in seen:
            raise LeftOut(DUPLICATE)
        seen.add(fingerprint)
        survey.content.update(fingerprint)
        survey.by_category[item.category].append(survey.rows)
        survey.characters += size
        if len(survey.by_category) > limits.CATEGORIES:
            raise Unreadable(
                f"there are more than {limits.CATEGORIES:,} categories. Choose another column."
            )
        if len(survey.examples) < EXAMPLES:
            survey.examples.append(item)


def _check_whole(survey: Survey, shapes: Shapes) -> None:
    if not survey.rows:
        raise Unreadable(
            "The file holds no prompts. The plainest form is a CSV file with a `prompt` header"
            " and a prompt on each line below it."
        )
    if shapes.unmet and (survey.distinct or shapes.layout.prompt_column in shapes.unmet):
        raise Unreadable(f"No row has a column `{min(shapes.unmet)}`.")
    if not survey.distinct:
        reason = survey.left_out.most_common(1)[0][0]
        raise Unreadable(f"No row makes a prompt. {survey.places[reason][0]}: {reason}.")
