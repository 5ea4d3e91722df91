from django.db.models import QuerySet

from reviews.checks.models import Grade, Rules
from reviews.models import Answer, Evaluation
from reviews.pairs import first_prompts


def sample_answers(evaluation: Evaluation, *run_ids: int) -> QuerySet[Answer]:
    """These runs' answers to the sample, finished or not, with every repeat."""
    return Answer.objects.filter(
        run__in=run_ids,
        prompt__in=first_prompts(evaluation, evaluation.order.sample),
        repeat__lt=evaluation.rules.repeats,
    )


def awaiting(evaluation: Evaluation, rules: Rules, run_ids: list[int]) -> QuerySet[Grade]:
    """The grades that lack a score and are worth one."""
    answers = list(sample_answers(evaluation, *run_ids).values_list("pk", flat=True))  # no join
    return rules.grades.filter(awaiting=True, answer__in=answers)
