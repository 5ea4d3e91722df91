"""`unseat serve`."""

import signal
import time
from pathlib import Path

import click

from unseat.cli import workload_files
from unseat.client import Client
from unseat.contestants import AnyContestant
from unseat.errors import BadInput
from unseat.functions.names import InFile
from unseat.serving import Serving
from unseat.terminal import say
from unseat.workload_file import USUAL_NAME


@click.command()
@click.argument("functions", nargs=-1, metavar="[FILE.py:FUNCTION]...")
def serve(functions: tuple[str, ...]) -> None:
    """Answer the calls to these functions, or to those of unseat.yaml, until it is stopped."""
    contestants = [each for given in functions or [USUAL_NAME] for each in _named_by(given)]
    serving, client = Serving(contestants), Client()
    for contestant in contestants:
        serving.arm_for(client, contestant)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving.running(client):
        names = dict.fromkeys(function.name for function in serving.by_arm.values())
        say(f"Serving {', '.join(names)} for {client.url}. Stop it with Ctrl-C.")
        while True:
            time.sleep(0.2)
            serving.raise_if_failed()


def _named_by(given: str) -> list[AnyContestant]:
    if function := InFile.parse(given):
        return [function]
    file = workload_files.described_by(Path(given)) if Path(given).is_file() else None
    if file is None:
        raise BadInput(f"“{given}” is neither FILE.py:FUNCTION nor a workload's file here.")
    if not (found := file.functions()):
        raise BadInput(f"{given} names no function.")
    return list(found)
