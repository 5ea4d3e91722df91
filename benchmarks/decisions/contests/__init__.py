"""Every contest, by name. Base answers `FAIR` unless a contest says otherwise."""

from benchmarks.decisions.contests import (
    answers,
    categories,
    ci,
    cost,
    judges,
    preference,
    restarts,
    reviewing,
    speed,
)
from benchmarks.decisions.playing import Contest

CONTESTS = {
    name: each
    for area in (preference, answers, categories, speed, cost, judges, reviewing, restarts, ci)
    for name, each in vars(area).items()
    if isinstance(each, Contest)
}
