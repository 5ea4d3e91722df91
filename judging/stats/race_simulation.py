"""Plays many races at once, on scores that are given. Gates and the cost route are left out."""

from dataclasses import dataclass

import numpy as np

from judging.stats import race
from judging.stats.betting import Observations
from judging.stats.numbers import Floats
from judging.stats.rule import trials_for
from judging.stats.simulation import Whole, first_crossing

VOTES_IN_A_TURN = 5  # that reviewers cast before the server has looked again


@dataclass(frozen=True)
class Races:
    votes: Whole
    """By race and challenger."""
    winner: Whole
    """By race: the challenger's number, or -1 if none won."""


def play_races(
    observations: Observations, judge_means: Floats, *, bar: float, target: float, alpha: float
) -> Races:
    """Arrays are by race and challenger and, in `observations`, by block.

    A challenger's test doesn't depend on when its votes are cast, so each is played out first.
    """
    guesses = race.guesses(judge_means)
    among = 1 / race.alpha_shares(guesses)[..., None]
    (trial,) = trials_for(observations, bar, target, alpha, among)
    passes_at = first_crossing(trial.passing, never=trial.votes + 1)
    ends_at = np.minimum(passes_at, first_crossing(trial.failing, never=trial.votes))
    estimates = np.insert(trial.for_win.estimates(), 0, 0.5, axis=-1)

    races, votes = np.arange(len(guesses)), np.zeros_like(ends_at)
    leading, winner = np.zeros(votes.shape, bool), np.full(races.size, -1)
    while True:
        so_far = np.take_along_axis(estimates, votes[..., None], axis=-1)[..., 0]
        rate, error = race.expected_rate(guesses, votes, so_far)
        live = (votes < ends_at) & race.could_reach(target, guesses, votes, so_far)
        live &= (winner < 0)[:, None]
        if not live.any():
            return Races(votes, winner)
        leader = np.where(live, race.promise(rate, error, leading), -np.inf).argmax(axis=-1)
        leading = live & (np.arange(votes.shape[-1]) == leader[:, None])
        votes = np.minimum(votes + VOTES_IN_A_TURN * leading, ends_at)
        winner = np.where((leading & (votes == passes_at)).any(axis=-1), leader, winner)
