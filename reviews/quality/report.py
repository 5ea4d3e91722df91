"""How far a contest's review can be trusted, for its verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q

from reviews.models import Contest
from reviews.quality import overlap
from reviews.quality.agreement import krippendorff_alpha
from reviews.quality.models import Flag
from reviews.reviewing.models import Kind, Tag, Vote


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
    skipped_ties: int
    open_flags: dict[str, int]
    tags_against: dict[str, dict[str, int]]


def review_report(contest: Contest, proportion: Callable[[int, int], Any]) -> ReviewReport:
    """`proportion` gives a share its interval; the statistics belong to the app above this one."""
    first = Q(kind=Kind.FIRST)
    blamed = {
        "challenger": Q(score=0) | Q(choice="both_bad"),
        "incumbent": Q(score=1) | Q(choice="both_bad"),
    }
    counts = (
        Vote.objects.opinions()
        .filter(pair__contest=contest)
        .aggregate(
            reviewers=Count("reviewer", distinct=True),
            reviewed=Count("pk", filter=first),
            simulated=Count("pk", filter=first & Q(reviewer__simulated=True)),
            needed_mask=Count("pk", filter=first & Q(masked=True)),
            guesses=Count("guessed_right"),
            hits=Count("pk", filter=Q(guessed_right=True)),
            **{
                f"{arm}_{tag}": Count("pk", filter=first & worse & Q(tags__contains=[tag]))
                for arm, worse in blamed.items()
                for tag in Tag.values
            },
        )
    )
    twice = overlap.opinions(overlap.second_reviews().filter(pair__contest=contest))
    guessed = proportion(counts["hits"], counts["guesses"]) if counts["guesses"] else None
    flags = Flag.objects.filter(pair__contest=contest, resolved=False)
    tags = {tag.label: {arm: counts[f"{arm}_{tag}"] for arm in blamed} for tag in Tag}
    return ReviewReport(
        evaluation=contest.evaluation_id,
        reviewers=counts["reviewers"],
        reviewed=counts["reviewed"],
        simulated=counts["simulated"],
        reviewed_twice=len(twice),
        agreed=sum(len(set(scores.values())) == 1 for scores in twice),
        alpha=krippendorff_alpha(list(scores.values()) for scores in twice),
        guesses=counts["guesses"],
        guess_rate=guessed and guessed.estimate,
        guess_lower=guessed and guessed.lower,
        guess_upper=guessed and guessed.upper,
        masked=counts["needed_mask"],
        skipped_ties=contest.pairs.filter(skipped=True, human_score=None).count(),
        open_flags={
            Flag.Reason(reason).label: pairs
            for reason, pairs in flags.values_list("reason").annotate(Count("pair", distinct=True))
        },
        tags_against={label: arms for label, arms in tags.items() if any(arms.values())},
    )
