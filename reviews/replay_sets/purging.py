"""Erasing a prompt that was found to hold private data."""

from reviews.models import Evaluation, Prompt


def purged_count(evaluation: Evaluation) -> int:
    """How many prompts of the evaluation's replay set have been purged."""
    return Prompt.objects.filter(replay_set=evaluation.replay_set_id, purged=True).count()
