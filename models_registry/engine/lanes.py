"""Learning from a job's calls to one arm, its *lane*, whether the arm is working.

A lane starts by sending one call at a time (`trials.py`), and goes back to that after a row of
failures. If those trial calls fail too, the arm is down: the trouble is the provider's or the
account's, and nothing counts against the model. The lane waits, and in the end pauses its job.

It waits 15 minutes, or 40 seconds if the arm has never answered. Latency samples, and a judge that
works beside people, are given up after 40 seconds instead, and the job goes on.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.forms import model_to_dict

from common.phrases import counted_as
from models_registry import jobs
from models_registry.engine import doubts, throttle
from models_registry.engine.streams import FinishedAttempt, LeasedCall
from models_registry.models import Lane, Throttle
from models_registry.wire.types import Fault, Outcome, Reply

FAILURES_TO_SLOW_DOWN = 8  # in a row
REFUSALS_TO_PAUSE = 8  # trial calls in a row, so that a few bad prompts can't pause a job
DENIALS_TO_PAUSE = 2
# How long an arm may give no answer at all.
LONG_WAIT = timedelta(minutes=15)
SHORT_WAIT = timedelta(seconds=40)  # if it never has answered, or the job can do without it
IDLE = timedelta(minutes=5)  # failures with so long a break in sending are of different outages
# Between trial calls, a lane waits for a fifth of the outage so far, within these seconds.
SHORTEST_GAP, LONGEST_GAP = 0.25, 30
SHORTEST_GAP_WITH_SIDE_EFFECTS = 1

# For SQL in which the lane is `l`.
OPEN_CALLS = """
SELECT FROM models_registry_call WHERE job_id = l.job_id AND arm_id = l.arm_id AND outcome = ''
"""
HAS_DOUBTS = f"EXISTS ({OPEN_CALLS} AND doubted_at IS NOT NULL)"
OF_JOBS = (
    f"SELECT *, {HAS_DOUBTS} AS has_doubts FROM models_registry_lane l WHERE job_id = ANY (%s)"
)


def group(finished: Iterable[FinishedAttempt]) -> dict[Lane, list[FinishedAttempt]]:
    by_lane = defaultdict(list)
    for call, reply in finished:
        by_lane[call.job_id, call.arm_id].append((call, reply))
    of_jobs = Lane.objects.raw(OF_JOBS, [[job for job, _ in by_lane]])
    found = {(lane.job_id, lane.arm_id): lane for lane in of_jobs}
    for job, arm in by_lane.keys() - found.keys():  # queued before there were lanes
        found[job, arm], _ = Lane.objects.get_or_create(job_id=job, arm_id=arm)
    return {found[key]: attempts for key, attempts in by_lane.items()}


def was_down_for(lane: Lane, call: LeasedCall) -> bool:
    """Whether the call was sent during trouble that has been dealt with since."""
    return lane.trouble_ended_at is not None and call.sent_at < lane.trouble_ended_at


def note_answers(lane: Lane, finished: list[FinishedAttempt]) -> datetime | None:
    """End the outage, if these replies show that it is over.

    Returns when the latest answered call was sent: the earlier failures that are still in doubt
    are the arm's own.
    """
    sent_at = max((call.sent_at for call, r in finished if doubts.is_answer(r)), default=None)
    if sent_at and lane.is_down and sent_at >= lane.next_trial_at:
        doubts.forgive_outage(lane.open_calls(), sent_at)
        _record_outage(lane, sent_at)
        _reopen(lane)
        lane.trouble_ended_at = sent_at
        lane.save()
    return sent_at


def _record_outage(lane: Lane, ended_at: datetime) -> None:
    """Refusals of an arm's very first calls are more likely about the prompts, or its setup."""
    if lane.is_down and lane.failing_since and (lane.has_answered or not lane.refused_trials):
        lane.outages += 1
        lane.outage_time += min(ended_at, lane.last_failed_at + IDLE) - lane.failing_since
        lane.outage_error = lane.last_error


def learn(lane: Lane, finished: list[FinishedAttempt], now: datetime) -> Reply | None:
    """Update the lane from attempts that are stored. Returns the failure that it ends on."""
    before, failure = model_to_dict(lane), None
    for call, reply in finished:
        is_check = call.purpose == jobs.HEALTH_CHECK
        if reply.fault is Fault.BUDGET_TOO_HIGH and not (is_check and call.attempts):
            _note_lowered_budget(lane, reply)
        elif doubts.is_answer(reply):
            lane.has_answered = True
            if not lane.is_down:  # else it was sent before the outage, and says nothing of now
                _reopen(lane)
                failure = None
        elif reply.fault is not Fault.STALLED and not was_down_for(lane, call):
            _note_failure(lane, call, reply, now)
            failure = failure if failure and failure.fault is Fault.NEEDS_ADMIN else reply
    if model_to_dict(lane) != before:
        lane.save()
    return failure


def _reopen(lane: Lane) -> None:
    _forget_failures(lane)
    lane.one_at_a_time = False


def _forget_failures(lane: Lane) -> None:
    lane.failures_in_a_row = lane.failed_trials = lane.refused_trials = 0
    lane.failing_since, lane.last_error = None, ""


def _note_failure(lane: Lane, call: LeasedCall, reply: Reply, now: datetime) -> None:
    if lane.failing_since is None or call.sent_at - lane.last_failed_at > IDLE:
        lane.failing_since = now
    lane.last_failed_at = now
    if reply.fault is Fault.RATE_LIMITED:  # the provider's throttle waits for that
        if not throttle.speaks_for_provider(call):
            lane.last_error = reply.detail
        return
    lane.failures_in_a_row += 1
    unreachable = reply.fault is Fault.UNREACHABLE
    if call.is_trial or unreachable or lane.failures_in_a_row >= FAILURES_TO_SLOW_DOWN:
        lane.one_at_a_time = True
    if call.is_trial:
        refused, may_have_acted = doubts.is_refusal(reply), reply.most_attempts is not None
        # An application that takes calls, but has yet to answer one, is not waited for.
        counts_as_refused = refused or (may_have_acted and not lane.has_answered)
        lane.failed_trials += 1
        lane.refused_trials = lane.refused_trials + 1 if counts_as_refused else 0
        lane.last_error = doubts.words_of(reply)
        shortest = SHORTEST_GAP_WITH_SIDE_EFFECTS if may_have_acted else SHORTEST_GAP
        seconds = min(max((now - lane.failing_since).total_seconds() / 5, shortest), LONGEST_GAP)
        lane.next_trial_at = now + throttle.wait(1, 0 if refused else reply.retry_after or seconds)


def _note_lowered_budget(lane: Lane, reply: Reply) -> None:
    if reply.budget and (lane.lowest_budget is None or reply.budget < lane.lowest_budget):
        lane.lowest_budget, lane.budget_reason = reply.budget, reply.detail


def stop_if_hopeless(lane: Lane, failure: Reply, now: datetime) -> None:
    """After this failure, pause the job or give up its calls, if waiting is of no more use."""
    assert lane.failing_since is not None
    waited, rate_limited = now - lane.failing_since, failure.fault is Fault.RATE_LIMITED
    if failure.fault is Fault.NEEDS_ADMIN:
        _pause(lane, f"refused a call{_naming('to', lane)}. {failure.detail}", now)
    elif lane.refused_trials >= (DENIALS_TO_PAUSE if failure.access_denied else REFUSALS_TO_PAUSE):
        tries = f"{lane.refused_trials} times in a row"
        did = "failed" if lane.arm.capabilities.is_application else f"refused a call to {lane.arm}"
        _pause(lane, f"{did} {tries}. {failure.detail}", now)
    elif waited > (LONG_WAIT if rate_limited else SHORT_WAIT) and (rate_limited or lane.is_down):
        if can_do_without(lane):
            _give_up(lane, failure, now)
        elif rate_limited:
            left = counted_as(lane.open_calls().count(), "call")
            _pause(lane, f"keeps rate limiting {lane.arm}, with {left} left. {failure.detail}", now)
        elif waited > LONG_WAIT or not lane.has_answered:
            _pause(lane, f"gives no answer{_naming('for', lane)}. {doubts.words_of(failure)}", now)


def _naming(preposition: str, lane: Lane) -> str:
    """The arm, unless it has its provider's name, as most applications do."""
    return "" if lane.arm.name == lane.arm.provider.name else f" {preposition} {lane.arm}"


def can_do_without(lane: Lane) -> bool:
    """Whether the job can reach its end with none of the lane's open calls."""
    purposes = lane.open_calls().values_list("purpose", flat=True).distinct()
    return all(jobs.PURPOSES[purpose].is_dispensable(lane.job) for purpose in purposes)


def _pause(lane: Lane, trouble: str, now: datetime) -> None:
    """Every lane starts afresh on resuming, since other arms may share the cause."""
    jobs.pause(lane.job, f"{lane.arm.provider} {trouble}")
    jobs.forgive(jobs.open_calls(lane.job))
    jobs.open_calls(lane.job).filter(rate_limits__gt=0).update(rate_limits=0, not_before=None)
    for each in lane.job.lanes.all():
        _record_outage(each, now)
        _forget_failures(each)
        each.one_at_a_time, each.next_trial_at, each.trouble_ended_at = True, now, now
        each.save()
    Throttle.objects.filter(provider=lane.arm.provider_id).delete()


def _give_up(lane: Lane, failure: Reply, now: datetime) -> None:
    """The calls end as errors that were never the model's: their first attempts stay unknown."""
    queued = lane.open_calls().filter(driver=None)
    queued.filter(purpose=jobs.HEALTH_CHECK).delete()
    jobs.forgive(queued)
    queued.update(outcome=Outcome.ERROR, detail=doubts.words_of(failure), finished_at=now)
