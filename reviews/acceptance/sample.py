"""The answers to an evaluation's sample: the prompts on which its gates rest."""

from django.db.models import QuerySet

from reviews.draws import drawn_at
from reviews.models import AcceptanceRules, Answer, Evaluation, Grade


def sample_answers(evaluation: Evaluation, *run_ids: int) -> QuerySet[Answer]:
    """These runs' answers to the sample, finished or not, with every repeat."""
    return Answer.objects.filter(drawn_at(evaluation, evaluation.order.samples), run__in=run_ids)


def awaiting(evaluation: Evaluation, rules: AcceptanceRules, run_ids: list[int]) -> QuerySet[Grade]:
    """The grades of these runs' sample that have no score yet, and could get one."""
    answers = list(sample_answers(evaluation, *run_ids).values_list("pk", flat=True))  # no join
    return rules.grades.filter(awaiting=True, answer__in=answers)
