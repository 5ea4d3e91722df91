"""Skipped pairs decide nothing, so a contest with many of them stops and asks for an admin."""

from judging.models import Verdict
from judging.verdicts.tally import Tally, tally
from models_registry import jobs
from models_registry.models import Job

MOST_SHARE = 0.1
FEWEST = 5  # so that one skip among the first few pairs pauses nothing
REASON = "Reviewers have skipped too many pairs"


def pause_or_resume(verdict: Verdict, counted: Tally) -> None:
    job = verdict.evaluation.job
    if _too_many(verdict, counted):
        jobs.pause(
            job,
            f"{REASON}: {counted.skipped:,} of the first {counted.pairs + counted.skipped:,} for"
            f" {verdict.challenger}. A skipped pair decides nothing. Find out why under Reviewers,"
            " or invite someone who can judge them, and resume.",
        )
    elif job.status == Job.Status.PAUSED and job.reason.startswith(REASON):
        rivals = verdict.evaluation.verdicts.exclude(pk=verdict.pk)
        if not any(_too_many(rival, tally(rival)) for rival in rivals):
            jobs.resume(job)


def allow_more(verdict: Verdict) -> None:
    """An admin has seen the skips so far, so only twice as many will pause it again."""
    Verdict.objects.filter(pk=verdict.pk).update(skips_allowed=2 * tally(verdict).skipped)


def _too_many(verdict: Verdict, counted: Tally) -> bool:
    share = MOST_SHARE * (counted.pairs + counted.skipped)
    return verdict.undecided and counted.skipped > max(share, FEWEST - 1, verdict.skips_allowed)
