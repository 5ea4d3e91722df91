"""Every contest, by name. Base answers `FAIR` unless a contest says otherwise."""

from benchmarks.decisions.contests import (
    answers,
    categories,
    ci,
    cost,
    judges,
    preference,
    providers,
    restarts,
    reviewing,
    speed,
)
from benchmarks.decisions.playing import Contest

AREAS = (preference, answers, categories, speed, providers, cost, judges, reviewing, restarts, ci)
CONTESTS = {
    name: each for area in AREAS for name, each in vars(area).items() if isinstance(each, Contest)
}
