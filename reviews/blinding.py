"""A pair as reviewers and the judge get it: with nothing that names a model."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from common.prepared_sql import fetch
from replay_sets.models import Prompt
from reviews.facts import Facts, Workings, facts_of, workings_of
from reviews.masking import Term, mask_answer, mask_labels, mask_note, terms_for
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
SELECT source.id, source.text, source.tool_calls::json, source.sources::json, source.steps::json,
(SELECT base_url FROM models_registry_provider WHERE id = arm.provider_id) AS address,
{NAMES}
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
    """`texts` and `workings` have an entry for each answer, in the order given."""

    texts: tuple[str, ...]
    workings: tuple[Workings, ...]
    facts: Facts
    masked: bool
    """Whether a name was taken out of an answer or its workings."""


def blind_all(
    pairs: Iterable[Pair], shown_metadata: Mapping[int, Collection[str]]
) -> dict[int, Blinded]:
    """Each pair with the challenger first. Both this and `shown_metadata` are by the pair's id."""
    pairs = list(pairs)
    prompts = Prompt.objects.in_bulk({pair.prompt_id for pair in pairs})
    answers = load_answers({pk for p in pairs for pk in (p.challenger_id, p.incumbent_id)})
    blinded = {}
    for pair in pairs:
        both = [answers[pair.challenger_id], answers[pair.incumbent_id]]
        shown = shown_metadata.get(pair.pk, ())
        blinded[pair.pk] = blind_answers(prompts[pair.prompt_id], both, shown)
    return blinded


def load_answers(ids: Iterable[int]) -> dict[int, Row]:
    """What `blind_answers` needs of each answer, by id."""
    return {row.id: row for row in fetch(ANSWERS, ids=list(ids))}


def blind_answers(
    prompt: Prompt, answers: list[Row], shown_metadata: Collection[str] = ()
) -> Blinded:
    """Mask the names of all the answers' arms in each, so that a mask points to neither."""
    terms, asked = _terms(answers), transcript(prompt)
    written = tuple(answer_text(row.text, row.tool_calls) for row in answers)
    texts = tuple(mask_answer(text, terms, asked) for text in written)
    labels = {label for row in answers for label in (row.arm_name, row.model, row.model_version)}
    labels |= _telling_parts([row.address for row in answers])
    given = tuple(workings_of(answers))
    workings = tuple(_masked_workings(each, terms, labels, asked) for each in given)
    facts = _masked_facts(facts_of(prompt, shown_metadata), terms, asked)
    return Blinded(texts, workings, facts, masked=(texts, workings) != (written, given))


def _telling_parts(addresses: list[str]) -> set[str]:
    """Those that only some have, as `rag_v2` of `rag_v2.py:answer`, or `v2` of `…/v2/ask`."""
    parts = [set(re.split(r"(?:\.py)?[/:?&=]", address)) for address in addresses]
    return set.union(*parts) - set.intersection(*parts)


def _masked_facts(facts: Facts, terms: list[Term], asked: str) -> Facts:
    """A reference may be a model's logged answer, and a column may say which model wrote it."""
    metadata = {
        mask_note(name, terms, asked): mask_note(value, terms, asked)
        for name, value in facts.metadata.items()
    }
    return Facts(facts.reference and mask_answer(facts.reference, terms, asked), metadata)


def _masked_workings(given: Workings, terms: list[Term], labels: set[str], asked: str) -> Workings:
    def quoted(text: str) -> str:
        """A source's text keeps the models that it is about, so that answers can be checked."""
        return mask_labels(mask_answer(text, terms, asked), labels, asked)

    def recorded(text: str) -> str:
        """Where an application tells what it did, any model is likely one that it runs on."""
        return mask_note(quoted(text), terms, asked)

    return Workings(
        [
            {"title": recorded(each["title"]), "text": quoted(each["text"])}
            for each in given.sources
        ],
        [{part: recorded(text) for part, text in step.items()} for step in given.steps],
    )


def terms_of_evaluations(ids: Iterable[int]) -> list[Term]:
    """For what admins wrote, such as a workload's name, which may mention an arm."""
    return _terms(fetch(RUNS, ids=list(ids)))


def _terms(rows: list[Row]) -> list[Term]:
    def column(*fields: str) -> tuple[str, ...]:
        return tuple(sorted({getattr(row, field) for row in rows for field in fields}))

    added = tuple(rows[0].added) if rows else ()
    return terms_for(column("arm_name", "provider_name"), column("model", "model_version"), added)
