"""A pair's answers as reviewers and the judge get them: with nothing that names a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import QuerySet

from reviews.models import Answer, Pair, Prompt
from reviews.rendering import answer_text, transcript
from reviews.reviewing.masking import Term, mask, terms_for
from reviews.reviewing.models import MaskedTerm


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


def load_answers(ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    """What `blind_answers` needs of each answer, by id."""
    return {row["pk"]: row for row in _answer_rows().filter(pk__in=ids)}


def blind_answers(prompt: Prompt, answers: list[dict[str, Any]]) -> Blinded:
    """Mask the names of all the answers' arms in each, so that a mask points to neither."""
    terms, asked = terms_of(answers), transcript(prompt)
    written = tuple(answer_text(row["call__text"], row["call__tool_calls"]) for row in answers)
    texts = tuple(mask(text, terms, asked) for text in written)
    return Blinded(texts, masked=texts != written)


def terms_of(answers: list[dict[str, Any]]) -> list[Term]:
    def column(*fields: str) -> tuple[str, ...]:
        return tuple(sorted({row[field] for row in answers for field in fields}))

    return terms_for(
        column("call__arm__name", "call__provider__name"),
        column("call__arm__model", "call__model_version"),
        tuple(answers[0]["added"]),
    )


def _answer_rows() -> QuerySet[Answer, dict[str, Any]]:
    return Answer.objects.values(
        "pk",
        "call__text",
        "call__tool_calls",
        "call__model_version",
        "call__arm__name",
        "call__arm__model",
        "call__provider__name",
        added=ArraySubquery(MaskedTerm.objects.order_by("pk").values("text")),
    )
