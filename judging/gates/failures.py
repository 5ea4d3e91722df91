"""Does the challenger fail to answer more often than the incumbent?"""

from django.db.models import Avg, Case, FloatField, When

from judging.gates.gate import Gate, Status, awaiting_sample, sample_answers
from judging.models import Verdict
from judging.stats.paired import excess


def assess(verdict: Verdict) -> Gate:
    if pending := awaiting_sample(verdict):
        return pending
    evaluation = verdict.evaluation
    failed = Avg(Case(When(call__outcome="ok", then=0.0), default=1.0, output_field=FloatField()))
    challenger, incumbent = (
        sample_answers(evaluation, run_id)
        .values("prompt")
        .annotate(share=failed)
        .order_by("prompt")
        .values_list("share", flat=True)
        for run_id in (verdict.contest.run_id, evaluation.incumbent_run_id)
    )
    gap = excess(list(challenger), list(incumbent))
    fails = gap.difference > evaluation.rules.failure_tolerance and gap.lower > 0
    return Gate(
        Status.FAIL if fails else Status.PASS,
        f"{gap.challenger:.1%} of its answers failed, against the incumbent's {gap.incumbent:.1%}.",
    )
