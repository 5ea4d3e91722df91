"""How this app tells the ones above it. Each is sent inside the writing transaction."""

from django.dispatch import Signal

evaluation_started = Signal()  # evaluation
# contest_id: a pair got its first vote, or was skipped by everyone. revised: it counted as a tie
score_changed = Signal()
evidence_withdrawn = Signal()  # contest_ids: counted votes or pairs are gone; recompute
pairs_ready = Signal()  # evaluation: reviewers had nothing to do in it, and now they have
