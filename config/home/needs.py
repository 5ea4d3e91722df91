"""What waits for an admin: things that are stuck, decisions, pairs to review and notices."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.urls import reverse

from benchmark_hub.models import BenchmarkRun
from common.phrases import counted_as, listed
from judging.models import Notice, Verdict
from judging.reports.rows import foremost
from judging.verdicts import wording
from judging.verdicts.refresh import brought_up_to_date, verdicts
from models_registry import jobs, waiting
from models_registry.models import Job
from reviews.models import Evaluation, Pair, withheld_prompts
from reviews.models.awaiting_vote import AWAITS_VOTE

MOST = 12  # of each kind, newest first
NOTICE_TITLES = {
    "cost_route": "A challenger has become cheaper",
    "default_in_doubt": "A default is in doubt",
    "did_it_get_worse": "A changed model has met its old answers",
    "model_changed": "A model has changed",
    "promising_model": "A new model looks promising",
    "qualifies": "A challenger now qualifies",
    "recheck_failed": "A recheck failed",
    "suggestion_purged": "A judge's instructions may draw on a purged prompt",
    "traffic_shifted": "Your traffic has changed",
    "unpriced_models": "New models have no price",
    "version": "A model's version could not be checked",
    "watch_budget": "A watch has used its budget",
    "watch_stuck": "A watch is held up",
    "webhook_gone": "A webhook was switched off",
}


@dataclass(frozen=True)
class Need:
    kind: str
    title: str
    detail: str
    button: str
    url: str
    notice: Notice | None = None

    @property
    def tone(self) -> str:
        return {"stuck": "warning", "decide": "good", "review": "info"}.get(self.kind, "")


def needs() -> list[Need]:
    return [*_paused(), *_in_trouble(), *_withheld(), *_decisions(), *_reviews(), *_notices()]


def foremost_verdicts(evaluations: QuerySet[Evaluation]) -> list[Verdict]:
    """One for each evaluation, newest first."""
    found = verdicts().filter(evaluation__in=evaluations).order_by("-evaluation", "pk")
    fields = groupby(brought_up_to_date(found), lambda verdict: verdict.evaluation_id)
    return [foremost(list(field)) for _, field in fields]


def _evaluations(status: str) -> QuerySet[Evaluation]:
    found = Evaluation.objects.filter(job__status=status, is_check=False)
    return found.select_related("job", "workload", "frozen_rules__rules").order_by("-pk")[:MOST]


def _paused() -> Iterator[Need]:
    for evaluation in _evaluations(Job.Status.PAUSED):
        title = f"The evaluation of {evaluation.workload} is paused"
        yield Need("stuck", title, evaluation.job.reason, "Open", evaluation.get_absolute_url())
    runs = BenchmarkRun.objects.filter(job__status=Job.Status.PAUSED).order_by("-pk")
    for run in runs.select_related("job", "arm", "sample__benchmark")[:MOST]:
        title = f"The run of {run} is paused"
        yield Need("stuck", title, run.job.reason, "Open", run.get_absolute_url())


def _in_trouble() -> Iterator[Need]:
    """One trouble, such as a provider that is down, is told once however many it holds up."""
    held_up = defaultdict(list)
    for evaluation in _evaluations(Job.Status.RUNNING):
        if wait := waiting.first_trouble(evaluation.job):
            held_up[wait.what].append(evaluation)
    for trouble, evaluations in held_up.items():
        names = listed(list(dict.fromkeys(str(each.workload) for each in evaluations)))
        url = evaluations[0].get_absolute_url()
        yield Need("stuck", f"Work on {names} is held up", f"Waiting for {trouble}", "Open", url)


def _withheld() -> Iterator[Need]:
    if count := withheld_prompts().distinct().count():
        title = f"Reviewers have flagged {counted_as(count, 'prompt')} for private data"
        detail = "Nobody else is shown a flagged prompt until you resolve its flag."
        yield Need("stuck", title, detail, "Read the flags", reverse("flags"))


def _decisions() -> Iterator[Need]:
    asked = set()
    for verdict in foremost_verdicts(_evaluations_to_decide()):
        workload, new = verdict.evaluation.workload, verdict.challenger
        is_open = verdict.decision == Verdict.Decision.PROMOTE and not verdict.promoted
        if is_open and (workload, new) not in asked:
            asked.add((workload, new))
            title = f"Make {new} the default for {workload}?"
            reason = " ".join([wording.parts(verdict)[1], *verdict.notes])
            yield Need("decide", title, reason, "Decide", verdict.get_absolute_url())
        elif verdict.label == "inconclusive":
            yield _inconclusive(verdict)


def _evaluations_to_decide() -> QuerySet[Evaluation]:
    """An inconclusive one asks only until its workload has moved on to another evaluation."""
    full = Evaluation.objects.filter(is_check=False, is_run_off=False).order_by("-pk")
    its = Verdict.objects.filter(evaluation=OuterRef("pk"))
    promotable = full.filter(Exists(its.filter(decision=Verdict.Decision.PROMOTE, promoted=False)))
    inconclusive = full.filter(
        Exists(its.filter(decision=Verdict.Decision.INCONCLUSIVE)),
        ~Exists(full.filter(workload=OuterRef("workload"), pk__gt=OuterRef("pk"))),
        job__status__in=[Job.Status.RUNNING, Job.Status.FINISHED],
    )
    return full.filter(Q(pk__in=promotable[:MOST]) | Q(pk__in=inconclusive[:MOST]))


def _inconclusive(verdict: Verdict) -> Need:
    evaluation, sides = verdict.evaluation, (verdict.challenger, verdict.incumbent)
    title = f"The verdict on {verdict.challenger} for {evaluation.workload} is inconclusive"
    if verdict.stopped_at_vote_cap:
        button, url = "Raise the vote cap", reverse("evaluation_limits", args=[evaluation.pk])
    elif all(side.capabilities.can_be_called for side in sides):
        button, url = "Add prompts", reverse("evaluation_add_prompts", args=[evaluation.pk])
    else:
        button, url = "Open", verdict.get_absolute_url()
    return Need("decide", title, wording.parts(verdict)[1], button, url)


def _reviews() -> Iterator[Need]:
    pairs = Pair.objects.filter(
        AWAITS_VOTE.q, skipped=False, contest__evaluation__job__status__in=jobs.SENDING
    )
    counts = pairs.values_list("contest__evaluation", "contest__evaluation__workload__name")
    for pk, name, count in counts.annotate(Count("pk")).order_by("-contest__evaluation")[:MOST]:
        detail = f"{counted_as(count, 'pair')} ready. It stops asking as soon as it can decide."
        url = f"{reverse('review')}?evaluation={pk}"
        yield Need("review", f"{name} needs votes", detail, "Review pairs", url)


def _notices() -> Iterator[Need]:
    for notice in Notice.objects.filter(dismissed=False).order_by("-pk")[:MOST]:
        title = NOTICE_TITLES.get(notice.kind, "")
        yield Need("notice", title, notice.text, "Open", notice.url, notice)
