"""How the two arms' answers differ in ways that need no model, and which the scores follow."""

import re
from functools import partial
from typing import Any, Literal

import numpy as np
from django.db.models import Exists, OuterRef

from judging.findings.figures import SIDES, Difference
from judging.findings.scores import Evidence
from judging.findings.texts import two_ends
from judging.models import Findings, Verdict
from judging.stats import traits
from judging.stats.length import PADDING_CHARACTERS
from judging.stats.numbers import Floats, Interval
from reviews.acceptance.refusals import is_refusal
from reviews.models import Grade, Pair

MOST_PAIRS = 5_000  # the first in the order, which is random, and any later one with a vote
MOST_CHARACTERS = 20_000
CODE = re.compile(r"^[ \t]*+```.*?(?:^[ \t]*+```|\Z)", re.MULTILINE | re.DOTALL)
LIST_ITEM = re.compile(r"^[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]++\S", re.MULTILINE)
HEADING = re.compile(r"^(?:#{1,6} \S|\*\*[^*\n]{1,80}\*\*:?[ \t]*$)", re.MULTILINE)
HEDGES = (  # English only
    "perhaps", "maybe", "possibly", "probably", "it depends", "i think", "i believe", "not sure",
    "not certain", "it seems", "might be", "may not be", "may vary", "as an ai", "keep in mind",
    "please note", "important to note", "worth noting",
)  # fmt: skip
NAMES = ("Length", "Lists", "Headings", "Code blocks", "Hedging", "Refusals", "Failed checks")


def measure(text: str) -> list[int]:
    """Its length, then 1 or 0 for each of the other `NAMES` but the last."""
    read = two_ends(text, MOST_CHARACTERS)
    prose, blocks = CODE.subn("", read)
    lowered = prose.lower()
    return [
        len(text),
        len(LIST_ITEM.findall(prose)) >= 2,
        bool(HEADING.search(prose)),
        blocks > 0,
        any(hedge in lowered for hedge in HEDGES),
        is_refusal(text),
    ]


def differences(verdict: Verdict, evidence: Evidence, findings: Findings) -> list[Difference]:
    voted = evidence.scores.get("people", {})
    compared = (pair for pair in evidence.pairs if pair.state == Pair.State.TO_COMPARE)
    pairs = [pair for place, pair in enumerate(compared) if place < MOST_PAIRS or pair.pk in voted]
    if not pairs:
        return []
    ids = [pair.pk for pair in pairs]
    measures = np.dstack([_measures(findings, ids), _failed_checks(verdict, ids)]).astype(float)
    sides = measures[:, 0] - measures[:, 1]
    relative = sides[:, 0] / (measures[:, :, 0].sum(axis=1) + 2 * PADDING_CHARACTERS)
    sides[:, 0] = np.sign(sides[:, 0]) * (np.abs(relative) > 0.05)  # longer by about a tenth
    prompts = np.array([pair.prompt for pair in pairs])

    def pull(column: int, given: dict[int, float]) -> Interval | None:
        scored = np.array([pk in given for pk in ids])
        scores = np.array([given[pk] for pk in ids if pk in given])
        length = relative[scored] * bool(column)
        mean = partial(_means, prompts[scored])
        return traits.pull(mean(scores), mean(sides[scored, column]), mean(length), len(NAMES))

    found = []
    for column, name in enumerate(NAMES):
        if measures[:, :, column].any():
            by_people, by_judge = (
                pull(column, voted),
                pull(column, evidence.scores.get("judge", {})),
            )
            challenger, incumbent = measures[:, :, column].mean(axis=0)
            leaning = traits.leaning(_means(prompts, sides[:, column]), len(NAMES))
            found.append(
                Difference(
                    name=name,
                    challenger=challenger,
                    incumbent=incumbent,
                    more_in=SIDES.get(leaning),
                    by_people=by_people,
                    by_judge=by_judge,
                    people_follow=_direction(by_people),
                    judge_follows=_direction(by_judge),
                )
            )
    return found


def _means(prompts: np.ndarray, values: Floats) -> Floats:
    place = np.unique(prompts, return_inverse=True)[1]
    return np.bincount(place, values) / np.bincount(place)


def _direction(pull: Interval | None) -> Literal["for", "against"] | None:
    if pull is None or pull.lower <= 0 <= pull.upper:
        return None
    return "for" if pull.estimate > 0 else "against"


def _measures(findings: Findings, ids: list[int]) -> np.ndarray:
    """By pair, side and measure. Each answer is read once."""
    stored = findings.arrays()
    known: dict[int, Any] = (
        dict(zip(stored["ids"], stored["measures"], strict=True)) if stored else {}
    )
    if new := [pk for pk in ids if pk not in known]:
        rows = Pair.objects.filter(pk__in=new).values_list(
            "pk", "challenger__text", "incumbent__text"
        )
        known |= {pk: [measure(ours), measure(theirs)] for pk, ours, theirs in rows.iterator(100)}
        findings.store({"ids": np.array([*known]), "measures": np.array([*known.values()], "i4")})
    return np.array([known[pk] for pk in ids])


def _failed_checks(verdict: Verdict, ids: list[int]) -> np.ndarray:
    faulty = Grade.objects.filter(rules=verdict.evaluation.frozen_rules.rules_id).exclude(faults="")
    sides = (Exists(faulty.filter(answer=OuterRef(side))) for side in SIDES.values())
    failed = {pk: both for pk, *both in Pair.objects.filter(pk__in=ids).values_list("pk", *sides)}
    return np.array([failed[pk] for pk in ids])
