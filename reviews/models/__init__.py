"""The core tables. Importing this also registers those of the feature packages."""

# isort: off
from reviews.models.answers import Answer, Run
from reviews.models.evaluations import Contest, Evaluation, Pair, Workload
from reviews.models.order import Order
from reviews.models.replay_sets import Prompt, ReplaySet
import reviews.replay_sets.models
import reviews.reviewing.models
import reviews.quality.models
import reviews.checks.models  # noqa: F401

__all__ = [
    "Answer",
    "Contest",
    "Evaluation",
    "Order",
    "Pair",
    "Prompt",
    "ReplaySet",
    "Run",
    "Workload",
]
