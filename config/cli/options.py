"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from replay_sets.import_options import OPTIONS


class Privacy(StrEnum):
    KEEP = "keep"
    SCRUB = "scrub"
    REBUILD = "rebuild"


ARM = "PROVIDER/MODEL"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go on without asking.")]
Timeout = Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="Wait no longer.")]
PromptFile = Annotated[
    Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="A file of prompts.")
]
PrivacyChoice = Annotated[Privacy, typer.Option(help="What happens to private data in the file.")]
AllTurns = Annotated[bool, typer.Option("--all-turns", help=OPTIONS["all_turns"].help)]
Incumbent = Annotated[str, typer.Option(metavar=ARM, help="Today's default, or an arm's name.")]
Policy = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a policy field. Repeatable.")
]
Prices = Annotated[
    list[str] | None,
    typer.Option("--price", metavar="ARM=INPUT,OUTPUT", help="USD per million tokens. Repeatable."),
]
SpendCap = Annotated[
    float | None,
    typer.Option("--spend-cap", "--spend-cap-usd", metavar="USD", help="Pause before passing it."),
]
