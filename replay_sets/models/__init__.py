"""The tables of replay sets."""

from replay_sets.models.builds import Build, Upload
from replay_sets.models.sets import Privacy, Prompt, ReplaySet

__all__ = ["Build", "Privacy", "Prompt", "ReplaySet", "Upload"]
