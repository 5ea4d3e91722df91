"""Prompts and answers, written out as plain text (here) or as safe HTML (`markdown`)."""

from reviews.rendering.conversation import answer_text, transcript

__all__ = ["answer_text", "transcript"]
