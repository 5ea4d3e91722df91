"""Answers from a team's own pipeline, as an arm that is never called."""
