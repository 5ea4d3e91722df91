"""Starting a contest again. Only a real change earns a challenger a fresh chance."""

from benchmarks.decisions.expectations import expect, expect_no_pair_twice
from benchmarks.decisions.models import FAIR, GOOD, POOR
from benchmarks.decisions.playing import contest, quick_contest
from benchmarks.decisions.prompts import Row, questions
from benchmarks.decisions.team import Team, require


def turn_down(team: Team) -> None:
    team.set_up(questions(30), nova=FAIR)
    team.start()
    team.wait_for_answers()
    team.review()
    expect(team, "keep")


def expect_no_fresh_chance(team: Team) -> None:
    """Nova is still turned down, on the 180 answers and the votes that there were."""
    require(team.models.calls.total() == 180, "The prompts were answered afresh.")
    expect_no_pair_twice(team)
    expect(team, "keep", says=["goes on from"])


def upload_again(team: Team, prompts: list[Row]) -> None:
    team.replay_set = team.add_set(prompts)
    team.add_workload()


@quick_contest
def started_again_and_again(team: Team) -> None:
    """Nova is level and is turned down. The same contest is started three more times."""
    turn_down(team)
    for _ in range(3):
        team.run()
        expect_no_fresh_chance(team)


@contest
def started_again_with_another_policy(team: Team) -> None:
    """Nova is level and is turned down. It is started again with a smaller sample and alpha."""
    turn_down(team)
    team.run(sample=10, alpha=0.02)
    expect_no_fresh_chance(team)


@contest
def started_again_on_a_copy(team: Team) -> None:
    """Nova is level and is turned down. The same file is uploaded again, for a new workload."""
    turn_down(team)
    upload_again(team, questions(30))
    team.run()
    expect_no_fresh_chance(team)


@contest
def started_again_on_a_sorted_copy(team: Team) -> None:
    """Nova is level and is turned down. The same prompts are uploaded again, in another order."""
    turn_down(team)
    upload_again(team, questions(30)[::-1])
    team.run()
    expect_no_fresh_chance(team)


@contest
def started_again_after_a_cancellation(team: Team) -> None:
    """Nova is worse. The contest is cancelled after two votes, and started again."""
    team.set_up(questions(30), nova=POOR)
    team.start(attention_share=0)
    team.wait_for_answers()
    for _ in range(2):
        team.hand_pair_to(team.reviewer)
        team.reviewer.vote()
    team.post(f"evaluations/{team.evaluation}/cancel/")
    team.run(attention_share=0)
    expect_no_fresh_chance(team)


@contest
def started_again_with_new_guidelines(team: Team) -> None:
    """Nova is turned down. Under new guidelines, reviewers prefer the same answers."""
    team.set_up(questions(30), nova=POOR)
    team.run()
    expect(team, "keep")
    change = {"guidelines": "Prefer the answer that we used to dislike."}
    team.api.patch(f"workloads/{team.workload}/", json=change).raise_for_status()
    team.votes.clear()
    team.start()
    team.review(contrary=True)
    expect(team, "promote", never=["goes on from"])


@contest
def expired_and_run_again(team: Team) -> None:
    """Nova wins on 5 prompts and 20 added ones. The verdict expires, and Nova has got worse."""
    team.set_up(questions(5), nova=GOOD)
    team.run(valid_days=30 / 86_400)
    team.add_prompts(questions(20, start=5))
    team.review()
    expect(team, "promote")
    team.wait_for(lambda: team.verdict()["decision"] == "stale", "the verdict to expire")
    team.models.behaviours["Nova"] = POOR
    team.models.calls_by_prompt.clear()
    team.votes.clear()
    team.evaluation = team.act("rerun")["id"]
    team.wait_for_answers()
    asked = len(team.models.calls_by_prompt)
    require(asked == 2 * 25, f"The two models were asked {asked} prompts afresh, not 50.")
    team.review()
    expect(team, "keep", says=["Nova loses"], never=["goes on from"])
