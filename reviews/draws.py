"""Finding the answers that belong to some positions of an evaluation's order."""

from collections.abc import Sequence

from django.db.models import BooleanField, F, Q
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce
from django.db.models.lookups import In

from reviews.models import Evaluation
from reviews.models.order import Span

MOST_DRAWS = 2**24  # of one prompt, so that a prompt and its draw make one number


def prompts_at(evaluation: Evaluation, spans: Sequence[Span]) -> RawSQL:
    """The ids of the prompts at these positions, as a subquery."""
    return _select("prompt", evaluation, spans)


def drawn_at(evaluation: Evaluation, spans: Sequence[Span]) -> Q:
    """A filter for the answers to the draws at these positions, with every repeat."""
    repeats = evaluation.frozen_policy.repeats
    draws = _select(f"prompt * {MOST_DRAWS} + repeat / {repeats}", evaluation, spans)
    is_drawn = In(F("prompt") * MOST_DRAWS + F("repeat") / repeats, draws)
    # As a plain IN, PostgreSQL might make it a join, and loop over both sides.
    hashed = Coalesce(is_drawn, False, output_field=BooleanField())
    return Q(hashed, prompt__in=prompts_at(evaluation, spans))


def _select(column: str, evaluation: Evaluation, spans: Sequence[Span]) -> RawSQL:
    sql = (
        f"SELECT {column} FROM reviews_order, unnest(prompts[%s:%s], repeats[%s:%s])"
        " AS draw (prompt, repeat) WHERE evaluation_id = %s"
    )
    values = [v for start, end in spans for v in (start + 1, end, start + 1, end, evaluation.pk)]
    return RawSQL(" UNION ALL ".join([sql] * len(spans)), values)
