"""Why a verdict is recomputed. The cause decides how much is, and webhooks pass it on."""

from django.db import models


class Cause(models.TextChoices):
    STARTED = "started", "The evaluation started."
    MEASUREMENTS = "measurements", "New answers or measurements came in."
    VOTE = "vote", "A vote came in."
    WITHDRAWAL = "withdrawal", "A vote or skip was taken back, or a reviewer's standing changed."
    PRICE = "price", "A price changed."
    RESUMED = "resumed", "An admin resumed the evaluation, or changed its cost route or vote cap."
    WAIVER = "waiver", "An admin waived a gate."
    PROMPTS_ADDED = "prompts_added", "An admin added prompts."
    RECHECK = "recheck", "The gates were checked again before an admin's action."
    NEW_VERSION = "new_version", "A model's version changed."
    EXPIRY = "expiry", "The verdict passed its date."
    NEW_DEFAULT = "new_default", "The workload's default changed."
    OVERRULED = "overruled", "People did not confirm the judge's choice."
    RACE = "race", "The race moved on."
    SET_ASIDE = "set_aside", "An admin set the challenger aside, or brought it back."
    PURGE = "purge", "Its prompt set was purged."


# People changed the evidence or the rules, so even a sealed preference is weighed again.
REOPENING = {Cause.WITHDRAWAL, Cause.RESUMED, Cause.SET_ASIDE}
BY_PEOPLE = REOPENING | {Cause.VOTE, Cause.WAIVER, Cause.PROMPTS_ADDED}
# An admin lets an inconclusive contest gather more evidence.
GOING_ON = {Cause.PROMPTS_ADDED, Cause.RESUMED, Cause.SET_ASIDE}
# These assess every gate afresh.
THOROUGH = {Cause.STARTED, Cause.RESUMED, Cause.WAIVER, Cause.PROMPTS_ADDED, Cause.RECHECK}
# Where one refresh has several causes, the first of these is the one that is acted on and told. So
# a challenger that a price brings back waits for an admin, though a vote came at the same moment.
TOLD_FIRST = [Cause.PRICE, Cause.WITHDRAWAL, Cause.PURGE]
