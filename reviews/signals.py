"""How this app tells the ones above it. News is sent inside the writing transaction."""

from django.dispatch import Signal

# contest_id: a pair got its first vote, or was marked as skipped. revised: it had that mark
score_changed = Signal()
evidence_withdrawn = Signal()  # contest_ids: counted votes or skips have changed; recompute
votes_ran_out = Signal()  # evaluation_id: this vote is the last that its cap allows
pairs_ready = Signal()  # evaluation: reviewers had nothing to do in it, and now they have

# A question, which the receiver answers with its return value. evaluation: for the run of each
# challenger that is eliminated, why it is, as a clause such as "it did not win".
eliminations_wanted = Signal()
