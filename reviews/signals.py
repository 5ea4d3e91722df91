"""How this app tells the ones above it. Each is sent inside the writing transaction."""

from django.dispatch import Signal

evaluation_started = Signal()  # evaluation
# contest_id: a pair got its first vote, or was marked as skipped. revised: it had that mark
score_changed = Signal()
evidence_withdrawn = Signal()  # contest_ids: counted votes or skips have changed; recompute
pairs_ready = Signal()  # evaluation: reviewers had nothing to do in it, and now they have
