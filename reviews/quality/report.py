"""How far a contest's review can be trusted, for its verdict."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from reviews.models import Contest, Flag, Kind, Tag, Vote
from reviews.quality import overlap

# Votes are counted in groups that have the same values in these fields.
ALIKE = (
    "reviewer",
    "reviewer__simulated",
    "kind",
    "choice",
    "score",
    "tags",
    "masked",
    "guessed_right",
)


@dataclass(frozen=True)
class ReviewReport:
    evaluation: int
    reviewers: int
    reviewed: int
    simulated: int
    reviewed_twice: int
    agreed: int
    alpha: float | None
    guesses: int
    guess_rate: float | None
    guess_lower: float | None
    guess_upper: float | None
    masked: int
    skipped: int
    open_flags: dict[str, int]
    tags_against: dict[str, dict[str, int]]


def review_report(contest: Contest, proportion: Callable[[int, int], Any]) -> ReviewReport:
    """`proportion` gives a share its interval; the statistics belong to the app above this one."""
    opinions = Vote.objects.opinions().filter(pair__contest=contest)
    alike = opinions.values(*ALIKE).annotate(votes=Count("*"))
    firsts = [each for each in alike if each["kind"] == Kind.FIRST]
    guesses = _votes(each for each in alike if each["guessed_right"] is not None)
    hits = _votes(each for each in alike if each["guessed_right"])
    twice = overlap.opinions(pair__contest=contest)
    guessed = proportion(hits, guesses) if guesses else None
    flags = Flag.objects.filter(pair__contest=contest, resolved=False)
    tags = {
        tag.label: {
            arm: _votes(
                each
                for each in firsts
                if tag in each["tags"] and (each["score"] == lost or each["choice"] == "both_bad")
            )
            for arm, lost in {"challenger": 0, "incumbent": 1}.items()
        }
        for tag in Tag
    }
    return ReviewReport(
        evaluation=contest.evaluation_id,
        reviewers=len({each["reviewer"] for each in alike}),
        reviewed=_votes(firsts),
        simulated=_votes(each for each in firsts if each["reviewer__simulated"]),
        reviewed_twice=twice.total(),
        agreed=sum(times for each, times in twice.items() if len(set(each.scores)) == 1),
        alpha=overlap.alpha(twice),
        guesses=guesses,
        guess_rate=guessed and guessed.estimate,
        guess_lower=guessed and guessed.lower,
        guess_upper=guessed and guessed.upper,
        masked=_votes(each for each in firsts if each["masked"]),
        skipped=contest.pairs.filter(skipped=True, human_score=None).count(),
        open_flags={
            Flag.Reason(reason).label: pairs
            for reason, pairs in flags.values_list("reason").annotate(Count("pair", distinct=True))
        },
        tags_against={label: arms for label, arms in tags.items() if any(arms.values())},
    )


def _votes(groups: Iterable[Mapping[str, Any]]) -> int:
    return sum(group["votes"] for group in groups)
