"""Ranking the models in a file of votes. It needs no server."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unseat.cli import options
from unseat.errors import BadInput
from unseat.terminal import printable, say

if TYPE_CHECKING:
    from judging.stats.strengths import Ranking
    from judging.vote_imports import Votes

FEW_PROMPTS = 10


@click.command()
@click.argument("file", type=Path)
@options.as_json
def analyze(file: Path, as_json: bool) -> None:
    """Rank the models in a file of votes by Bradley–Terry strength.

    FILE is an evaluation's votes export, or votes with model_a, model_b and winner, or left, right
    and winner.
    """
    from judging.stats.strengths import rank
    from judging.vote_imports import read_votes
    from replay_sets.reading.errors import Unreadable

    try:
        votes = read_votes(file)
        prompts = votes.prompts if votes.named_prompts else None
        ranking = rank(votes.left, votes.right, votes.scores, prompts)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror or error}.") from None
    except (Unreadable, ArithmeticError) as error:
        raise BadInput(f"{file}: {error}") from None
    notes = _notes(votes, ranking)
    if as_json:
        report = {
            "votes": len(votes.scores),
            "prompts": votes.named_prompts or None,
            "groups": ranking.groups,
            "notes": notes,
            "arms": [asdict(arm) for arm in ranking.arms],
        }
        click.echo(json.dumps(report, allow_nan=False))
    else:
        _print_table(votes, ranking)
    for note in notes:
        say(f"Note: {note}")


def _notes(votes: "Votes", ranking: "Ranking[str]") -> list[str]:
    notes = []
    if ranking.groups > 1:
        notes.append(
            f"The models are not connected: they form {ranking.groups} groups that never met."
            " Strengths compare only within a group."
        )
    if ranking.swept:
        notes.append(
            "Some models won or lost every vote against the rest. One tie was added for each"
            " model to keep the strengths finite."
        )
    if 0 < votes.named_prompts < FEW_PROMPTS:
        notes.append("So few prompts say little about others, so the intervals are rough.")
    if votes.against_itself:
        notes.append(f"Votes of a model against itself were left out: {votes.against_itself:,}.")
    if votes.uncounted:
        notes.append(
            "Second reviews, attention checks and withdrawn or excluded votes were left out:"
            f" {votes.uncounted:,}."
        )
    if votes.simulated:
        notes.append(f"Simulated votes among these: {votes.simulated:,}.")
    return notes


def _print_table(votes: "Votes", ranking: "Ranking[str]") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    figures = ("Strength", "95% interval", "Win rate", "Votes")
    console = Console(markup=False, emoji=False, highlight=False)
    for group in range(1, ranking.groups + 1):
        table = Table(
            Column("#", justify="right"),
            Column("Model", overflow="fold"),
            *(Column(name, justify="right", no_wrap=True) for name in figures),
            title=f"Group {group}" if ranking.groups > 1 else None,
            title_justify="left",
            box=None,
        )
        for place, arm in enumerate((a for a in ranking.arms if a.group == group), start=1):
            table.add_row(
                str(place),
                printable(arm.name),
                f"{arm.strength:+z.2f}",
                f"{arm.lower:+z.2f} to {arm.upper:+z.2f}",
                f"{arm.win_rate:.1%}",
                f"{arm.votes:,}",
            )
        console.print(table, end="")
        console.print()
    prompts = f" Prompts: {votes.named_prompts:,}." if votes.named_prompts else ""
    console.print(f"Votes: {len(votes.scores):,}.{prompts} A lead of 0.20 is a 55% win rate.")
