"""The core tables. Importing this also registers those of the feature packages."""

# isort: off
from judging.models.verdicts import DefaultChange, NewScore, Notice, Verdict
import judging.judge.models
import judging.probes.models
import judging.latency.models
import judging.webhooks.models
import judging.hub.models  # noqa: F401

__all__ = ["DefaultChange", "NewScore", "Notice", "Verdict"]
