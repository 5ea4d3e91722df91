"""What a reader must know besides the headline. A note that is true of every verdict is none."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Count

from common.phrases import counted_as, listed
from judging.gates.provider_words import outages
from judging.judge.families import same_family_warning
from judging.judge.health import count_replies
from judging.judge.record import picks_and_agreements
from judging.models import Judgment, Status, Verdict
from judging.stats.paired import proportion
from judging.verdicts import dropped_judge
from judging.verdicts.outlook import prompts_to_settle, votes_to_settle
from judging.verdicts.scores import mean_lengths
from judging.verdicts.tally import Tally
from reviews.models import Pair, Vote
from reviews.purging import purged_count

Decision, Preference = Verdict.Decision, Verdict.Preference

USUAL_REPEATS = 3
WORDY = 1.75  # a ratio of lengths that rounds to twice
NOTABLE_SHARE = 0.05  # of the pairs
MOST_VOTES = 0.6  # one reviewer's share
POSITION_BIAS = 0.65  # the share of a judge's picks that go to one position
CHECKED_ON = 20  # pairs in which both the judge and people picked a side
POOR_AGREEMENT = 0.7
UNMEASURED = {"latency": "Speed", "cost": "Cost"}  # gates that a reader takes for granted


def notes(verdict: Verdict, counted: Tally) -> list[str]:
    found = [
        *on_gates(verdict),
        *outages(verdict),
        *_pairs(verdict, counted),
        *_judges_context(verdict),
        *dropped_judge.note(verdict),
    ]
    if verdict.evaluation.frozen_policy.decided_by == "judge":
        found += _judge(verdict, counted)
    elif verdict.preference != Preference.OPEN:
        found += _reviewers(verdict, counted)
    return [*found, *_material(verdict, counted)]


def on_gates(verdict: Verdict) -> Iterator[str]:
    vetoes = [gate.veto for gate in verdict.gates_that(Status.FAIL)]
    yield from (f"Also, {veto}." for veto in vetoes[1:])
    if verdict.eliminated and not verdict.promoted:
        return  # no other doubt about the challenger matters any more
    if verdict.evaluation.is_run_off:
        return
    waiting = verdict.preferred and verdict.decision == Decision.PENDING
    gates_by_detail = defaultdict(list)
    for gate in verdict.gates:
        if gate.warning:
            yield gate.warning
        elif gate.waived or (waiting and gate.status == Status.PENDING):
            gates_by_detail[gate.detail].append(gate.name)
        elif verdict.preferred and gate.status == Status.SKIPPED and gate.name in UNMEASURED:
            yield f"{UNMEASURED[gate.name]} was not compared. {gate.detail}"
    for detail, names in gates_by_detail.items():
        yield f"{listed(names).capitalize()} {'gates' if names[1:] else 'gate'}: {detail}"


def _what_would_settle_it(verdict: Verdict, counted: Tally) -> Iterator[str]:
    if verdict.stopped_at_vote_cap:
        yield "An admin can raise the vote cap and go on. The votes so far still count."
        if verdict.observations and not verdict.preferred:
            yield f"About {votes_to_settle(verdict):,} more votes might settle it."
    elif more := prompts_to_settle(verdict):
        yield f"About {more:,} more prompts would probably settle it."
    elif counted.pairs:
        yield "The judge may only like longer answers. It takes people's votes to tell."


def _pairs(verdict: Verdict, counted: Tally) -> Iterator[str]:
    is_left_open = verdict.decision == Decision.INCONCLUSIVE and not verdict.is_set_aside
    if is_left_open and not (verdict.evaluation.is_check or verdict.asks_if_worse):
        yield from _what_would_settle_it(verdict, counted)
    for arm, missing in [
        (verdict.incumbent, counted.won_unanswered),
        (verdict.challenger, counted.lost_unanswered),
    ]:
        if verdict.preference != Preference.OPEN and missing > NOTABLE_SHARE * counted.pairs:
            yield f"{arm} gave no answer, and so lost, in {missing:,} of {counted.pairs:,} pairs."
    if counted.all_skipped:
        yield f"Reviewers skipped {counted_as(counted.all_skipped, 'pair')}."
    draws = counted.pairs // verdict.evaluation.frozen_policy.votes_each
    if verdict.preference != Preference.OPEN and 2 * counted.prompts <= draws > 0:
        yield (
            f"The {counted.pairs:,} pairs are about only {counted_as(counted.prompts, 'prompt')},"
            " because a prompt counts as often as it came in the traffic."
        )
    total = counted.left_out + counted.identical + counted.differing
    if counted.left_out > NOTABLE_SHARE * total:
        yield (
            f"{counted.left_out:,} of {total:,} pairs are left out: a call failed or ran out of"
            " budget, or neither model could take the prompt."
        )
    if (lengths := mean_lengths(verdict)) and (ratio := lengths[0] / lengths[1]) >= WORDY:
        yield f"Its answers are {ratio:.1f} times as long as those of {verdict.incumbent}."


def _reviewers(verdict: Verdict, counted: Tally) -> Iterator[str]:
    if 2 * counted.ties > counted.pairs:
        yield f"Most pairs were ties: {counted.ties:,} of the {counted.pairs:,} counted."
    votes = Vote.objects.first_votes().filter(pair__contest=verdict.contest_id)
    each = list(votes.values("reviewer").annotate(n=Count("pk")).values_list("n", flat=True))
    if len(each) == 1 and each[0] > 1:
        yield f"One person cast all {each[0]:,} votes."
    elif len(each) > 1 and max(each) > MOST_VOTES * sum(each):
        yield f"One person cast most of the votes: {max(each):,} of {sum(each):,}."


def _judges_context(verdict: Verdict) -> Iterator[str]:
    unusable = verdict.evaluation.judgments.filter(state__in=["failed", "unreadable"])
    if verdict.evaluation.judge_id is None or not unusable.exists():  # quicker than counting
        return
    replies = count_replies(Judgment.objects.filter(pair__contest=verdict.contest_id))
    if replies.context_fault:
        yield f"The judge, {verdict.evaluation.judge}, {replies.context_fault}."


def _judge(verdict: Verdict, counted: Tally) -> Iterator[str]:
    evaluation = verdict.evaluation
    assert evaluation.judge is not None
    yield f"The judge, {evaluation.judge}, decides alone, with no human vote. {_checked(verdict)}"
    if verdict.is_lowered_for_length:
        yield (
            f"The judge itself gave it {counted.mean:.0%}. The win rate is what remains with the"
            " answers' length held equal."
        )
    replies = count_replies(Judgment.objects.filter(pair__contest=verdict.contest_id))
    side, picks = max(("first", replies.first), ("second", replies.second), key=lambda s: s[1])
    share = proportion(picks, replies.first + replies.second)
    if share.estimate >= POSITION_BIAS and share.lower > 0.5:
        yield (
            f"The judge is biased: it picks the answer shown {side} {share.estimate:.0%} of the"
            " time, where 50% is fair."
        )
    if related := same_family_warning(evaluation.judge, [verdict.challenger, verdict.incumbent]):
        yield related


def _checked(verdict: Verdict) -> str:
    """How the judge has done against people's votes on this workload."""
    earlier = Pair.objects.filter(
        contest__evaluation__workload=verdict.evaluation.workload_id,
        contest__evaluation__judge=verdict.evaluation.judge_id,
        contest__continues=None,
    )
    pairs, agreed = picks_and_agreements(earlier)
    if pairs < CHECKED_ON:
        return "It is unchecked: people have voted on too few of the pairs that it judged here."
    only = "only " if agreed < POOR_AGREEMENT * pairs else ""
    return f"Earlier, it picked the same side as people in {only}{agreed:,} of {pairs:,} pairs."


def _material(verdict: Verdict, counted: Tally) -> Iterator[str]:
    evaluation, policy = verdict.evaluation, verdict.evaluation.frozen_policy
    if verdict.simulated_votes:
        yield f"{verdict.simulated_votes:,} of its {verdict.human_votes:,} votes are simulated."
    if conversations := evaluation.replay_set.report.get("related_prompts"):
        yield (
            f"Its prompts come from only {conversations:,} conversations, so a wrong decision is"
            f" more likely than the usual {policy.alpha:.0%}."
        )
    if purged := purged_count(evaluation):
        yield f"Prompts since purged for holding private data: {purged:,}."
    for arm, run in [
        (verdict.challenger, verdict.contest.run),
        (verdict.incumbent, evaluation.incumbent_run),
    ]:
        if arm.capabilities.is_application and counted.pairs and not run.model_version:
            yield f"{arm} states no version, so a change to it could go unnoticed."
    if first := verdict.contest.continues:
        had_votes = first.evaluation.frozen_policy.decided_by == "humans"
        kept = "order and votes" if had_votes else "order and answers"
        yield f"It goes on from the {kept} of evaluation {first.evaluation_id}."
    if policy.repeats < USUAL_REPEATS and not (evaluation.is_screening or verdict.asks_if_worse):
        repeats = "1 repeat" if policy.repeats == 1 else f"{policy.repeats} repeats"
        yield f"It rests on {repeats} of each prompt, not the usual {USUAL_REPEATS}."
