"""Holding what Unseat says against the planted truth, and against the contest's own count."""

import re
from collections import Counter
from collections.abc import Collection
from subprocess import CompletedProcess
from typing import Any

from benchmarks.decisions.team import Team, require

RESULTS = {"wins": 1, "ties": 0, "losses": -1}


def expect(
    team: Team,
    decision: str,
    *,
    vetoes: Collection[str] = (),
    says: Collection[str] = (),
    never: Collection[str] = (),
    challenger: str = "Nova",
) -> dict[str, Any]:
    """Exactly the gates in `vetoes` must fail. `says` and `never` are patterns in the summary."""
    verdict = team.verdict(challenger)
    team.outcome, summary = verdict["decision"], verdict["summary"]
    require(team.outcome == decision, f"The decision should be {decision}: {summary}")
    failed = {gate["name"] for gate in verdict["gates"] if gate["status"] == "fail"}
    require(failed == set(vetoes), f"The vetoes are {sorted(failed)}, not {vetoes}: {summary}")
    opening = {"promote": [f"^Promote {challenger}\\."], "keep": ["^Keep Base\\."]}
    says = [*says, *([] if verdict["promoted"] else opening.get(decision, []))]
    expect_words(summary, says, never)
    _compare_figures(team, verdict)
    team.api.get(f"verdicts/{verdict['id']}/report/").raise_for_status()
    return verdict


def expect_exit(
    team: Team,
    done: CompletedProcess[str],
    *codes: int,
    says: Collection[str] = (),
    never: Collection[str] = (),
) -> None:
    team.outcome, printed = f"exit {done.returncode}", done.stdout.replace(team.suffix, "")
    require(done.returncode in codes, f"The exit code is not in {codes}: {printed or done.stderr}")
    expect_words(printed, says, never)


def expect_words(text: str, says: Collection[str] = (), never: Collection[str] = ()) -> None:
    for pattern in says:
        require(re.search(pattern, text), f"It should say “{pattern}”: {text}")
    for pattern in [*never, r"\b(None|nan|inf)\b"]:
        require(not re.search(pattern, text), f"It should not say “{pattern}”: {text}")


def expect_no_pair_twice(team: Team) -> None:
    pairs = [vote.answers for vote in team.votes if vote.challenger]
    require(len(set(pairs)) == len(pairs), f"{len(pairs)} votes went on {len(set(pairs))} pairs.")


def own_count(team: Team, challenger: str = "Nova") -> Counter[int]:
    """The results of the first vote on each pair: no second review, and no attention check."""
    latest_first = [vote for vote in reversed(team.votes) if vote.challenger == challenger]
    if not team.get(f"evaluations/{team.evaluation}/")["policy"]["overlap_share"]:
        return Counter(vote.result for vote in latest_first)  # two pairs may have the same texts
    return Counter({vote.answers: vote.result for vote in latest_first}.values())


def _compare_figures(team: Team, verdict: dict[str, Any]) -> None:
    shown = team.get(f"verdicts/{verdict['id']}/breakdown/")
    figures = {name: shown[name] for name in [*RESULTS, "unanswered", "uncounted"]}
    pairs, rate = sum(shown[name] for name in RESULTS), verdict["win_rate"]
    require(rate["lower"] <= rate["estimate"] <= rate["upper"], f"{rate} is out of its bounds.")
    evaluation = team.get(f"evaluations/{verdict['evaluation']}/")
    if pairs and not evaluation["judge"]:  # a judge's scores move the win rate
        mean = (shown["wins"] + shown["ties"] / 2) / pairs
        require(abs(mean - rate["estimate"]) < 1e-3, f"{rate} does not agree with {figures}.")
    if verdict["decided_by"] == "judge":
        require(not team.votes and not verdict["human_votes"], "People were asked to vote.")
        return
    own = own_count(team, verdict["challenger_name"])
    cast = f"Reviewers cast { ({name: own[result] for name, result in RESULTS.items()}) }"
    require(verdict["human_votes"] == own.total(), f"{cast}, not {verdict['human_votes']} votes.")
    accounted_for = pairs - shown["unanswered"] + shown["uncounted"] == own.total()
    invented = sum(max(shown[name] - own[result], 0) for name, result in RESULTS.items())
    require(accounted_for and invented <= shown["unanswered"], f"{cast}, but it shows {figures}.")
