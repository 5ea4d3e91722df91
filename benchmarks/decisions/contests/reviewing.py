"""Reviewers who skip, undo, walk away or are overruled."""

from random import Random

from benchmarks.decisions.expectations import expect, own_count
from benchmarks.decisions.models import FAIR, GOOD, first
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import questions
from benchmarks.decisions.reviewers import Reviewer
from benchmarks.decisions.team import Team, require
from tests.support.provider import ModelServer, Script


def exclude(team: Team, reviewer: Reviewer) -> None:
    team.post(f"reviewers/{reviewer.id}/exclude/", reason="Not reading the answers.")
    team.votes[:] = [vote for vote in team.votes if vote.reviewer != reviewer.id]


def withdraw_first_vote(team: Team) -> None:
    stored = team.get("votes/", evaluation=team.evaluation)["results"]
    team.post(f"votes/{min(vote['id'] for vote in stored)}/withdraw/")
    del team.votes[0]


@quick_contest
def abandoned_pair(team: Team) -> None:
    """Nova is better. One reviewer opens the first pair and walks away, while another votes on."""
    team.set_up(questions(300), nova=GOOD)
    team.start(sample=30, repeats=1)
    team.wait_for_answers()
    team.hand_pair_to(team.add_reviewer())
    team.review()
    expect(team, "promote")
    require(own_count(team).total() <= 25, "Over 25 votes went on a win that 14 would show.")
    require(team.models.calls["Nova"] <= 110, "It paid for answers far past the count.")


@contest
def eight_unruly_reviewers(team: Team) -> None:
    """Nova wins 30% and ties the rest. Eight reviewers skip, undo and walk away at random."""
    team.set_up(questions(2000), nova=first(600, GOOD, FAIR))
    team.start(sample=50, alpha=0.0001)  # for a long contest
    chance, present = Random(0), [team.add_reviewer() for _ in range(8)]

    def take_turns() -> bool:
        for reviewer in chance.choices(present, k=100):
            if reviewer not in present:
                continue
            roll = chance.random()
            if not reviewer.pair:
                reviewer.take_pair(team.evaluation)
                continue
            if roll < 0.02 and len(present) > 3:
                present.remove(reviewer)
            elif roll < 0.07:
                reviewer.skip()
            elif roll < 0.12:
                reviewer.vote()
                reviewer.undo()
            else:
                reviewer.vote()
            reviewer.pair = {}
        return team.has_ended()

    team.wait_for(take_turns, "the end of the review")
    verdict = expect(team, "promote", never=["One person"])
    cast, counted = own_count(team).total(), verdict["observations"]
    require(cast <= 1.15 * counted, f"{cast} votes were cast, and only {counted} counted.")
    require(team.models.calls["Nova"] <= 3 * 50 + cast + 100, "It paid far past the count.")


@contest
def only_reviewer_skips(team: Team) -> None:
    """Nova is better. The only reviewer skips 42 pairs and is excluded, and another votes."""
    team.set_up(questions(60), nova=GOOD)
    team.start()
    team.wait_for_answers()
    skipper, pauses = team.add_reviewer(), []

    def gets_a_pair() -> bool:
        if team.status == "paused":
            pauses.append(team.post(f"evaluations/{team.evaluation}/resume/"))
        return skipper.take_pair(team.evaluation)

    for _ in range(42):
        team.wait_for(gets_a_pair, "a pair to skip")
        skipper.skip()
    expect(team, "pending", says=["skipped"])
    require(pauses, "The evaluation never paused.")
    require(team.get(f"reviewers/{skipper.id}/").get("skips") == 42, "The skips are not listed.")
    exclude(team, skipper)
    team.review(until=lambda: team.status == "finished")
    expect(team, "promote", never=["skipped"])


@contest
def slips_are_undone(team: Team) -> None:
    """Nova is better. Two reviewers, who see the same pairs, get each wrong at first and undo."""
    team.set_up(questions(40), nova=GOOD)
    team.start(overlap_share=1)
    team.wait_for_answers()
    for reviewer in [team.reviewer, team.add_reviewer()] * 4:
        team.hand_pair_to(reviewer)
        read = reviewer.pair
        for slip in (reviewer.skip, lambda by=reviewer: by.vote(contrary=True)):
            slip()
            reviewer.undo()
            team.hand_pair_to(reviewer)
            same = all(reviewer.pair[side] == read[side] for side in ("left", "right"))
            require(same, "An undo brought back another pair.")
        reviewer.vote()
    team.review()
    expect(team, "promote", says=["100%"], never=["skipped"])


@contest
def contrary_reviewer_is_excluded(team: Team) -> None:
    """Nova is better. One reviewer votes it down and is excluded, and another votes."""
    team.set_up(questions(40), nova=GOOD)
    team.start()
    team.review(contrary=True)
    expect(team, "keep")
    exclude(team, team.reviewer)
    expect(team, "pending")
    team.reviewer = team.add_reviewer()
    team.review()
    expect(team, "promote", says=["100%"])


@contest
def vote_is_withdrawn(team: Team) -> None:
    """Nova is better. Its first vote is withdrawn and cast again, and a webhook follows."""
    receiver = team.enter_context(ModelServer())
    receiver.answer = lambda request: Script(raw=[b"ok"])
    hook = team.create("webhooks/", name="Decisions", url=receiver.url)
    team.callback(team.api.delete, f"webhooks/{hook}/")
    team.set_up(questions(40), nova=GOOD)
    team.start(attention_share=0)
    team.wait_for_answers()
    team.review()
    withdraw_first_vote(team)
    expect(team, "pending", never=["not been compared"])
    team.reviewer = team.add_reviewer()
    team.review()
    expect(team, "promote")

    def changes() -> list[tuple[str, str]]:
        events = sorted((each.body for each in receiver.requests), key=lambda e: e["timestamp"])
        ours = [e["data"] for e in events if e["data"].get("evaluation") == team.evaluation]
        return [(data["verdict"]["decision"], data["cause"]) for data in ours if "cause" in data]

    team.wait_for(lambda: len(changes()) >= 3, "three changes of decision at the webhook")
    told = [("promote", "vote"), ("pending", "withdrawal"), ("promote", "vote")]
    require(changes() == told, f"The webhook was told {changes()}.")
