"""The tables of evaluations, answers, pairs and votes."""

from reviews.models.acceptance import AcceptanceRules, FrozenRules, Grade, save_scores
from reviews.models.answers import Answer, Run
from reviews.models.evaluations import Contest, Evaluation, Pair, Workload, lock_pairs
from reviews.models.order import Order
from reviews.models.oversight import WINNERS, Exclusion, Flag, GoldPair, withheld_prompts
from reviews.models.rules_trials import RulesTrial, TriedAnswer
from reviews.models.votes import Assignment, Choice, Kind, MaskedTerm, Tag, Vote, VoteQuerySet

__all__ = [
    "WINNERS",
    "AcceptanceRules",
    "Answer",
    "Assignment",
    "Choice",
    "Contest",
    "Evaluation",
    "Exclusion",
    "Flag",
    "FrozenRules",
    "GoldPair",
    "Grade",
    "Kind",
    "MaskedTerm",
    "Order",
    "Pair",
    "RulesTrial",
    "Run",
    "Tag",
    "TriedAnswer",
    "Vote",
    "VoteQuerySet",
    "Workload",
    "lock_pairs",
    "save_scores",
    "withheld_prompts",
]
