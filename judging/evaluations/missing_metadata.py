"""Placeholders of an endpoint's template that no prompt fills, so that every call sends null."""

from collections.abc import Iterator
from difflib import get_close_matches

from django.core.exceptions import ValidationError

from models_registry.models import Arm
from models_registry.wire.application.inputs import metadata_used_by
from replay_sets.metadata import letters_of
from replay_sets.models import ReplaySet
from replay_sets.services import metadata_names

ALIKE = 0.85


def refuse_misspelt(arms: list[Arm], replay_set: ReplaySet) -> None:
    for arm, name, meant in _missing(arms, replay_set):
        if meant:
            raise ValidationError(
                f"The request template of {arm} uses `{name}`, which no prompt has in its"
                f" metadata. Did you mean `{meant}`?"
            )


def notes(arms: list[Arm], replay_set: ReplaySet) -> Iterator[str]:
    """One that is like no other name may be optional, and meant for other sets."""
    for arm, name, _ in _missing(arms, replay_set):
        yield f"No prompt has `{name}` in its metadata, so {arm} gets nothing for it in any call."


def _missing(arms: list[Arm], replay_set: ReplaySet) -> Iterator[tuple[Arm, str, str]]:
    """Each with the set's name that is most like it, if any is."""
    used = {arm: metadata_used_by(arm.provider.request_template) for arm in arms}
    known = metadata_names(replay_set) if any(used.values()) else []
    for arm, names in used.items():
        unused = {letters_of(name): name for name in known if name not in names}
        for name in sorted(names.difference(known)):
            alike = get_close_matches(letters_of(name), unused, 1, ALIKE)
            yield arm, name, unused[alike[0]] if alike else ""
