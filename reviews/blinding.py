"""A pair's answers as reviewers and the judge get them: with nothing that names a model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, Q

from reviews.models import Answer, Pair, Prompt, Run
from reviews.rendering import answer_text, transcript
from reviews.reviewing.masking import Term, mask, terms_for
from reviews.reviewing.models import MaskedTerm

Row = Mapping[str, Any]


def _names(path: str) -> dict[str, Any]:
    """Columns for `_terms`, from the path to a row that has an arm and a model version."""
    return {
        "arm_name": F(f"{path}arm__name"),
        "provider_name": F(f"{path}arm__provider__name"),
        "model": F(f"{path}arm__model"),
        "version": F(f"{path}model_version"),
        "added": ArraySubquery(MaskedTerm.objects.order_by("pk").values("text")),
    }


ANSWERS = Answer.objects.values(
    "pk", text=F("call__text"), tool_calls=F("call__tool_calls"), **_names("call__")
)


@dataclass(frozen=True)
class Blinded:
    texts: tuple[str, ...]
    masked: bool


def blind(pair: Pair) -> tuple[str, str]:
    """The challenger's text and the incumbent's."""
    return blind_all([pair])[pair.pk]


def blind_all(pairs: Iterable[Pair]) -> dict[int, tuple[str, str]]:
    """The same for many pairs, by id, in two queries."""
    pairs = list(pairs)
    prompts = Prompt.objects.in_bulk({pair.prompt_id for pair in pairs})
    answers = load_answers({pk for p in pairs for pk in (p.challenger_id, p.incumbent_id)})
    texts = {}
    for pair in pairs:
        both = [answers[pair.challenger_id], answers[pair.incumbent_id]]
        challenger, incumbent = blind_answers(prompts[pair.prompt_id], both).texts
        texts[pair.pk] = challenger, incumbent
    return texts


def load_answers(ids: Iterable[int]) -> dict[int, Row]:
    """What `blind_answers` needs of each answer, by id."""
    return {row["pk"]: row for row in ANSWERS.filter(pk__in=ids)}


def blind_answers(prompt: Prompt, answers: list[Row]) -> Blinded:
    """Mask the names of all the answers' arms in each, so that a mask points to neither."""
    terms, asked = _terms(answers), transcript(prompt)
    written = tuple(answer_text(row["text"], row["tool_calls"]) for row in answers)
    texts = tuple(mask(text, terms, asked) for text in written)
    return Blinded(texts, masked=texts != written)


def terms_of_evaluations(ids: Iterable[int]) -> list[Term]:
    """For what admins wrote, such as a workload's name, which may mention an arm."""
    runs = Run.objects.filter(Q(contests__evaluation__in=ids) | Q(defences__in=ids))
    return _terms(list(runs.values(**_names(""))))


def _terms(rows: list[Row]) -> list[Term]:
    def column(*fields: str) -> tuple[str, ...]:
        return tuple(sorted({row[field] for row in rows for field in fields}))

    added = tuple(rows[0]["added"]) if rows else ()
    return terms_for(column("arm_name", "provider_name"), column("model", "version"), added)
