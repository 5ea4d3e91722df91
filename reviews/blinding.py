"""A pair's answers as reviewers and the judge get them: with nothing that names a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from common.prepared_sql import fetch
from replay_sets.models import Prompt
from reviews.masking import Term, mask_answer, terms_for
from reviews.models import Pair
from reviews.rendering import answer_text, transcript

Row = Any

# What `_terms` reads, of a `source` that has an arm and a model version.
NAMES = """
arm.name AS arm_name, arm.model, source.model_version,
(SELECT name FROM models_registry_provider WHERE id = arm.provider_id) AS provider_name,
ARRAY(SELECT text FROM reviews_maskedterm ORDER BY id) AS added
"""
ANSWERS = f"""
SELECT source.id, source.text, source.tool_calls::json, {NAMES}
FROM reviews_answer source
JOIN reviews_run run ON run.id = source.run_id
JOIN models_registry_arm arm ON arm.id = run.arm_id
WHERE source.id = ANY (%(ids)s::bigint[])
"""
RUNS = f"""
SELECT {NAMES} FROM reviews_run source JOIN models_registry_arm arm ON arm.id = source.arm_id
WHERE source.id IN (
    SELECT run_id FROM reviews_contest WHERE evaluation_id = ANY (%(ids)s)
    UNION ALL SELECT incumbent_run_id FROM reviews_evaluation WHERE id = ANY (%(ids)s)
)
"""


@dataclass(frozen=True)
class Blinded:
    texts: tuple[str, ...]
    masked: bool


def blind_all(pairs: Iterable[Pair]) -> dict[int, tuple[str, str]]:
    """The challenger's text and the incumbent's, by the pair's id."""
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
    return {row.id: row for row in fetch(ANSWERS, ids=list(ids))}


def blind_answers(prompt: Prompt, answers: list[Row]) -> Blinded:
    """Mask the names of all the answers' arms in each, so that a mask points to neither."""
    terms, asked = _terms(answers), transcript(prompt)
    written = tuple(answer_text(row.text, row.tool_calls) for row in answers)
    texts = tuple(mask_answer(text, terms, asked) for text in written)
    return Blinded(texts, masked=texts != written)


def terms_of_evaluations(ids: Iterable[int]) -> list[Term]:
    """For what admins wrote, such as a workload's name, which may mention an arm."""
    return _terms(fetch(RUNS, ids=list(ids)))


def _terms(rows: list[Row]) -> list[Term]:
    def column(*fields: str) -> tuple[str, ...]:
        return tuple(sorted({getattr(row, field) for row in rows for field in fields}))

    added = tuple(rows[0].added) if rows else ()
    return terms_for(column("arm_name", "provider_name"), column("model", "model_version"), added)
