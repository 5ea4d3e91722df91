"""The answers to an evaluation's sample: the prompts on which its gates rest."""

from collections import defaultdict

from django.db.models import Q, QuerySet

from reviews.draws import drawn_at
from reviews.models import AcceptanceRules, Answer, Contest, Evaluation, Grade
from reviews.models.order import stages_by_run


def sample_answers(evaluation: Evaluation, *run_ids: int) -> QuerySet[Answer]:
    """Each run's answers to the sample as far as it is asked, finished or not, in every repeat."""
    stages, runs = stages_by_run(evaluation), defaultdict(list)
    for run_id in run_ids:
        runs[stages[run_id]].append(run_id)
    asked = Q(pk__in=[])
    for stage, alike in runs.items():
        asked |= drawn_at(evaluation, evaluation.order.at_stage(stage).samples) & Q(run__in=alike)
    return Answer.objects.filter(asked)


def contest_answers(evaluation: Evaluation, contest: Contest) -> QuerySet[Answer]:
    """The challenger's, and the incumbent's to the same draws."""
    spans = evaluation.order.at_stage(contest.stage).samples
    runs = [contest.run_id, evaluation.incumbent_run_id]
    return Answer.objects.filter(drawn_at(evaluation, spans), run__in=runs)


def awaiting(evaluation: Evaluation, rules: AcceptanceRules, run_ids: list[int]) -> QuerySet[Grade]:
    """The grades of these runs' sample that have no score yet, and could get one."""
    answers = list(sample_answers(evaluation, *run_ids).values_list("pk", flat=True))  # no join
    return rules.grades.filter(awaiting=True, answer__in=answers)
