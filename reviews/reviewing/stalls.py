"""When to stop waiting for a reviewer.

Only the unbroken start of the order counts, so every vote behind an unvoted pair may be wasted.
"""

from datetime import datetime, timedelta

from common.prepared_sql import fetch

# A reviewer is overtaken once others have cast this many votes: for each active reviewer, and
# at the least. More would waste votes behind absent reviewers, and fewer would double slow ones'.
VOTES_EACH, FEWEST_VOTES = 2, 10
ACTIVE_WITHIN = timedelta(minutes=5)
# How long someone with nothing else to do waits for a pair that another reviewer holds.
IDLE_WAIT = timedelta(minutes=1)

# For `contest`: whoever last moved before this time has been overtaken. Null if nobody has.
OVERTAKEN_BEFORE = f"""
SELECT expires_at FROM reviews_assignment
WHERE contest_id = contest.id AND expires_at <= %(now)s AND state = 'voted' AND kind = 'first'
ORDER BY expires_at DESC LIMIT 1 OFFSET (
    SELECT greatest({FEWEST_VOTES}, {VOTES_EACH} * count(DISTINCT reviewer_id)) - 1 FROM (
        SELECT reviewer_id FROM reviews_assignment WHERE contest_id = contest.id
        AND expires_at > %(now)s - interval '{ACTIVE_WITHIN}' ORDER BY expires_at DESC LIMIT 100
    ) latest
)
"""
ACTIVE_REVIEWERS = f"""
WITH active (since) AS MATERIALIZED (
    SELECT greatest(({OVERTAKEN_BEFORE}), %(now)s - interval '{ACTIVE_WITHIN}')
    FROM reviews_contest contest WHERE id = %(contest)s
)
SELECT DISTINCT reviewer_id FROM reviews_assignment
WHERE contest_id = ANY (ARRAY(
    SELECT sibling.id FROM reviews_contest contest
    JOIN reviews_contest sibling USING (evaluation_id) WHERE contest.id = %(contest)s
)) AND expires_at >= (SELECT since FROM active)
AND (state IN ('voted', 'skipped')
    OR state = 'held' AND expires_at > %(now)s AND started_at >= (SELECT since FROM active))
AND reviewer_id NOT IN (SELECT reviewer_id FROM reviews_exclusion)
"""


def active_reviewers(contest_id: int, now: datetime) -> set[int]:
    """Who has lately voted, skipped or opened a pair of the evaluation, and is not overtaken."""
    return {row.reviewer_id for row in fetch(ACTIVE_REVIEWERS, contest=contest_id, now=now)}
