"""Checks on answers, and the rules that decide whether an answer is accepted.

The names here need no database.
"""

from reviews.checks.kinds import Output, failed_checks, parse_checks
from reviews.checks.kinds.imports import from_ifeval, from_promptfoo

__all__ = ["Output", "failed_checks", "from_ifeval", "from_promptfoo", "parse_checks"]
