"""From a contestant, as someone names it, to an arm. `compare` and every command come here."""

import os

from unseat.client import Client
from unseat.records import Arm
from unseat.shared.presets import from_environment


def arm_for(client: Client, contestant: str, system_prompt: str | None = None) -> Arm:
    """The arm for a name or for PROVIDER/MODEL, with the key that this process holds for it."""
    keys = from_environment(contestant, os.environ)
    return client.post("arms/resolve/", spec=contestant, system_prompt=system_prompt, **keys)
