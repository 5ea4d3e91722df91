"""Which pairs await a vote, defined once for the ORM, for prepared SQL and for the index."""

from dataclasses import dataclass

from django.db.models import F, Q
from psycopg.sql import Literal


@dataclass(frozen=True)
class Condition:
    q: Q
    """For a query of pairs."""
    sql: str
    """For a statement that calls its tables `pair` and, where it is needed, `contest`."""

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.q & other.q, f"{self.sql} AND {other.sql}")

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.q | other.q, f"({self.sql} OR {other.sql})")


def _pair_has(column: str, value: str | bool | None) -> Condition:
    """The value is written into the SQL, so that a prepared plan can use a partial index."""
    if value is None:
        return Condition(Q((f"{column}__isnull", True)), f"pair.{column} IS NULL")
    return Condition(Q((column, value)), f"pair.{column} = {Literal(value).as_string()}")


def _contest_is_reviewing(value: bool) -> Condition:
    return Condition(Q(contest__reviewing=value), f"contest.reviewing = {value}")


_WANTED_BY_CATEGORIES_GATE = Condition(
    Q(contest__category_pairs__contains=[F("pk")]), "pair.id = ANY (contest.category_pairs)"
)

# Two different answers, and no vote on them yet.
UNVOTED = _pair_has("human_score", None) & _pair_has("state", "compared")
# And it is the pair of its block that people review. These are in the index `pair_for_review`.
UNVOTED_FOR_REVIEW = _pair_has("for_human_review", True) & UNVOTED
# And someone may yet vote on it. Until then, a verdict counts no vote on a later pair.
HOLDS_UP_COUNT = UNVOTED_FOR_REVIEW & _pair_has("skipped", False)

# What reviewers are asked for: while the preference is open, and after it. Prepared SQL asks for
# the two apart, so that each can use its own index.
FOR_PREFERENCE = _contest_is_reviewing(True) & UNVOTED_FOR_REVIEW
FOR_CATEGORIES = _contest_is_reviewing(False) & _WANTED_BY_CATEGORIES_GATE & UNVOTED
AWAITS_VOTE = FOR_PREFERENCE | FOR_CATEGORIES
