from django.db.models import QuerySet

from reviews.checks.models import Grade, Rules
from reviews.models import Evaluation


def awaiting(evaluation: Evaluation, rules: Rules, run_ids: list[int]) -> QuerySet[Grade]:
    """The grades that lack a score and are worth one: these runs' answers to the sample."""
    order = evaluation.order
    return rules.grades.filter(
        awaiting=True,
        answer__run__in=run_ids,
        answer__prompt__in=order.prompts[: order.sample],
        answer__repeat__lt=evaluation.rules.repeats,
    )
