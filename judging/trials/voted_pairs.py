"""The pairs that a trial is scored on, and those that a suggestion may learn from.

A third of all subjects, picked by a hash of their text, is for learning. Once a workload has a
suggestion, none of its trials is scored on that third. So no instructions are scored on what they
were written from, however they were edited, copied or built upon.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import MD5, Cast, Coalesce, Concat, Lower

from judging.models import Judgment
from models_registry.models import Job
from replay_sets import copies
from replay_sets.models import Prompt
from reviews.models import Pair, Workload, withheld_prompts

LATEST_VOTES = 10_000
PROMPTS_TO_FIND_STOCK = 500
STOCK_SHARE = 0.1

IN_OPEN_CONTEST = (
    Q(contest__reviewing=True)
    | Q(contest__verdict__preference="open", contest__verdict__decision="pending")
) & ~Q(contest__evaluation__job__status=Job.Status.CANCELLED)
FIRST_USER_TURN = Func(
    "messages",
    template="""jsonb_path_query_first(%(expressions)s, '$[*] ? (@.role == "user")')::text""",
    output_field=TextField(),
)
WHOLE = MD5(Concat(Cast("messages", TextField()), Cast("metadata", TextField())))
OPENING = Coalesce(MD5(Lower(FIRST_USER_TURN)), WHOLE, output_field=TextField())


class VotedPair(NamedTuple):
    pk: int
    challenger: int
    incumbent: int
    prompt: int


class Parts(NamedTuple):
    """Each has the latest first."""

    to_score: list[VotedPair]
    to_learn: list[VotedPair]


def parts_of(workload: Workload, *, suggests: bool) -> Parts:
    voted = _voted(workload)
    rows = voted.order_by("-pk").values_list(*VotedPair._fields)[:LATEST_VOTES]
    # Every start of a contest has a pair of its own for the same two answers and the same vote.
    once = {(row[1], row[2]): VotedPair(*row) for row in reversed(list(rows))}
    pairs = sorted(once.values(), reverse=True)
    suggestions = workload.judge_trials.exclude(prompts_seen=None)
    if not (suggests or suggestions.exists()):
        return Parts(pairs, [])
    seen = _in_every_version(suggestions.values("prompts_seen"))
    subject = subjects({pair.prompt for pair in pairs} | seen)
    taught = {subject[prompt] for prompt in seen}
    # Instructions that have seen a contest's votes should not come to judge the rest of it.
    still_open = set(voted.filter(IN_OPEN_CONTEST).values_list("challenger", "incumbent"))
    parts = Parts([], [])
    for pair in pairs:
        if int(subject[pair.prompt], 16) % 3 and subject[pair.prompt] not in taught:
            parts.to_score.append(pair)
        elif (pair.challenger, pair.incumbent) not in still_open:
            parts.to_learn.append(pair)
    return parts


def subjects(prompt_ids: Collection[int]) -> dict[int, str]:
    """A digest that a prompt shares with its copies in any set, and with its conversation.

    It is of the first user turn, unless that is a stock request such as "Summarise this record".
    """
    columns = ("replay_set", "conversation_id", OPENING, WHOLE)
    rows = Prompt.objects.filter(pk__in=prompt_ids).values_list("pk", *columns)
    sets = {row[1] for row in rows}
    calls = Prompt.objects.filter(
        replay_set__in=sets, conversation_id__in={row[2] for row in rows} - {0}
    )
    firsts = calls.order_by(*columns[:2], "pk").distinct(*columns[:2]).values_list(*columns)
    of_conversation = {row[:2]: row[2:] for row in firsts}
    stock = {replay_set: _stock_openings(replay_set) for replay_set in sets}
    found = {}
    for pk, replay_set, conversation, *own in rows:
        opening, whole = of_conversation.get((replay_set, conversation), own)
        found[pk] = whole if opening in stock[replay_set] else opening
    return found


def _stock_openings(replay_set_id: int) -> set[str]:
    prompts = Prompt.objects.filter(replay_set=replay_set_id).order_by("pk")
    rows = prompts.values_list("pk", "conversation_id", OPENING)[:PROMPTS_TO_FIND_STOCK]
    counts = Counter({conversation or -pk: opening for pk, conversation, opening in rows}.values())
    most = max(copies.FEW, STOCK_SHARE * counts.total())
    return {opening for opening, count in counts.items() if count > most}


def _in_every_version(prompt_ids: QuerySet) -> set[int]:
    """These prompts, and the same in their sets' other versions, where they may be edited."""
    prompts = Prompt.objects.annotate(origin=Coalesce(F("replay_set__origin"), F("replay_set")))
    named = set(prompts.filter(pk__in=prompt_ids).values_list("origin", "key"))
    alike = prompts.filter(key__in={key for _, key in named}).values_list("pk", "origin", "key")
    return {pk for pk, origin, key in alike if (origin, key) in named}


def _voted(workload: Workload) -> QuerySet[Pair]:
    """Without those that an evaluation's judge is about to score, which would be paid for twice."""
    on_its_way = Judgment.objects.filter(
        pair=OuterRef("pk"), call__outcome="", call__job__status=Job.Status.RUNNING
    )
    return Pair.objects.filter(
        ~Exists(on_its_way),
        contest__evaluation__workload=workload,
        state=Pair.State.TO_COMPARE,
        human_score__isnull=False,
        prompt__purged=False,
    ).exclude(prompt__in=withheld_prompts())
