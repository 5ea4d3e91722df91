"""Declaring contests, and playing them on an installation."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from subprocess import TimeoutExpired

import httpx

from benchmarks.decisions.team import Team, Wrong
from tests.support.installation import Installation


@dataclass(frozen=True)
class Contest:
    """A function that plays it. Its docstring is the planted truth."""

    steps: Callable[[Team], None]
    is_quick: bool = False
    """Whether the tests play it too."""

    @property
    def name(self) -> str:
        return self.steps.__name__

    @property
    def truth(self) -> str:
        return " ".join(str(self.steps.__doc__).split())


contest, quick_contest = Contest, partial(Contest, is_quick=True)


@dataclass(frozen=True)
class Result:
    contest: Contest
    outcome: str
    fault: str
    """Empty where Unseat was right."""
    votes: int
    calls: int
    seconds: float


def play_all(
    installation: Installation, contests: Iterable[Contest], at_once: int
) -> Iterator[Result]:
    installation.client().close()  # makes the admin, before the threads would each try to
    with ThreadPoolExecutor(at_once) as pool:
        yield from pool.map(partial(_play, installation), contests)


def _play(installation: Installation, contest: Contest) -> Result:
    started, fault = time.monotonic(), ""
    with Team(installation) as team:
        try:
            contest.steps(team)
        except (Wrong, TimeoutExpired) as error:
            fault = str(error)
        except httpx.HTTPStatusError as error:
            refusal = error.response
            fault = f"{refusal.url.path} answered {refusal.status_code}: {refusal.text[:300]}"
        finally:
            if team.evaluation and team.status != "finished":
                team.post(f"evaluations/{team.evaluation}/cancel/")
    seconds = time.monotonic() - started
    return Result(contest, team.outcome, fault, len(team.votes), team.models.calls.total(), seconds)
