"""What lies behind a win rate: its course, its categories, and the part that length plays."""

from collections import Counter, defaultdict

from pydantic import BaseModel

from judging.charts import Axis, Chart
from judging.explain import outlook
from judging.explain.memo import recalled
from judging.explain.scores import mean_lengths, scored_pairs
from judging.models import Verdict
from judging.stats import rule
from judging.stats.length import at_equal_length
from judging.stats.numbers import Interval
from judging.stats.paired import proportion
from judging.verdicts import evidence
from reviews.models import Pair
from reviews.quality.report import ReviewReport, review_report

MOST_CATEGORIES = 50


class Category(BaseModel):
    """Descriptive only: these intervals don't allow for repeated looks or many categories."""

    name: str
    win_rate: Interval
    clearly_worse: bool


class Verbosity(BaseModel):
    challenger_characters: float
    incumbent_characters: float
    ratio: float
    at_equal_length: Interval | None


class Breakdown(BaseModel):
    wins: int
    ties: int
    losses: int
    left_out: int
    categories: list[Category]
    verbosity: Verbosity | None
    review: ReviewReport
    votes_remaining: int | None
    prompts_to_settle: int | None


def breakdown(verdict: Verdict) -> Breakdown:
    return recalled("breakdown", [verdict], lambda: _breakdown(verdict))


def _breakdown(verdict: Verdict) -> Breakdown:
    rows = list(
        scored_pairs()
        .filter(contest=verdict.contest_id)
        .values_list(
            "score",
            "prompt__category",
            "state",
            "challenger_length",
            "incumbent_length",
        )
    )
    signs = Counter((score > 0.5) - (score < 0.5) for score, *_ in rows)
    compared = [(s, new, old) for s, _, state, new, old in rows if state == Pair.State.COMPARED]
    return Breakdown(
        wins=signs[1],
        ties=signs[0],
        losses=signs[-1],
        left_out=verdict.contest.pairs.filter(state=Pair.State.LEFT_OUT).count(),
        categories=_categories([(name, score) for score, name, *_ in rows]),
        verbosity=_verbosity(verdict, compared),
        review=review_report(verdict.contest, proportion),
        votes_remaining=outlook.votes_remaining(verdict),
        prompts_to_settle=outlook.prompts_to_settle(verdict),
    )


def _categories(rows: list[tuple[str, float]]) -> list[Category]:
    scores = defaultdict(list)
    for name, score in rows:
        scores[name].append(score)
    if not any(scores):
        return []
    largest = sorted(scores, key=lambda name: (-len(scores[name]), name))[:MOST_CATEGORIES]
    rates = {name: proportion(sum(scores[name]), len(scores[name])) for name in largest}
    return [Category(name=n, win_rate=r, clearly_worse=r.upper < 0.5) for n, r in rates.items()]


def _verbosity(verdict: Verdict, compared: list[tuple[float, int, int]]) -> Verbosity | None:
    if (lengths := mean_lengths(verdict)) is None:
        return None
    scores, new, old = zip(*compared, strict=True) if compared else ((), (), ())
    return Verbosity(
        challenger_characters=lengths[0],
        incumbent_characters=lengths[1],
        ratio=lengths[0] / lengths[1],
        at_equal_length=at_equal_length(scores, new, old) if compared else None,
    )


def course(verdict: Verdict) -> Chart | None:
    """The win rate and its bounds against the bar, as the observations came in."""
    if not verdict.observations:
        return None
    traced = recalled(
        "course",
        [verdict],
        lambda: rule.trace(evidence.gather(verdict).observations, **evidence.terms(verdict)),
    )
    steps = [Interval(s.estimate, s.lower, s.upper, s.votes) for s in traced]
    steps = [step for step in steps if 0 < step.n < verdict.observations]
    steps.append(Interval(**verdict.win_rate, n=verdict.observations))
    rules = verdict.evaluation.rules
    chart = Chart(
        f"The win rate after each comparison, ending at {verdict.estimate:.0%}, between"
        f" {verdict.lower:.0%} and {verdict.upper:.0%}",
        Axis.around([max(verdict.observations, 5)], "{:,g}".format, "Comparisons counted"),
        Axis(0, 1, [(share / 4, f"{share / 4:.0%}") for share in range(5)]),
    )
    chart.band([(s.n, s.lower) for s in steps], [(s.n, s.upper) for s in steps], "challenger")
    chart.line([(step.n, step.estimate) for step in steps], "challenger")
    chart.dot((verdict.observations, verdict.estimate), "challenger")
    chart.rule(rules.bar, f"bar {rules.bar:.0%}", above=False)
    chart.rule(rules.target, f"target {rules.target:.0%}")
    return chart
