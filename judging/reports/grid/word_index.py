"""The index of large contests' words, which a worker builds while it has little else to do.

Each key is stored behind its contest's id and its part's initial, so a search reads no other's.
"""

from collections.abc import Collection
from typing import Any

from celery import shared_task
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.dispatch import receiver

from common import locks
from common.locks import Lock
from judging.models import PairWords
from judging.reports.grid.terms import Term, keys_of
from judging.reports.grid.texts import stored_texts
from models_registry.models import Call
from replay_sets.signals import prompt_purged
from reviews.models import Contest, Pair

FEW = 150  # pairs, which a search reads about as quickly as it would look them up
LARGE = 1_000  # pairs; such a contest is indexed before anyone asks
BATCH = 200
MOST_BYTES = 900_000  # PostgreSQL takes a megabyte of keys in one row

JUDGED_SINCE = Q(indexed__judged=~F("judged"))
NOT_INDEXED = Q(indexed__words__isnull=True) | JUDGED_SINCE

STORE = """
INSERT INTO judging_pairwords (pair_id, judged, words)
SELECT pair, judged, array_to_tsvector(string_to_array(keys, ' '))
FROM unnest(%s::bigint[], %s::boolean[], %s::text[]) AS given (pair, judged, keys)
ON CONFLICT (pair_id) DO UPDATE SET judged = excluded.judged, words = excluded.words
"""
LOOK_UP = "SELECT array_agg(pair_id) FROM judging_pairwords WHERE words @@ %s::tsquery"


def pairs_with_keys(contest_id: int, term: Term, parts: Collection[str]) -> set[int]:
    """The indexed pairs that have all of the term's keys in one of these parts."""
    query = " | ".join(
        " & ".join(f"'{contest_id}{part[0]}{key}'{':*' * is_start}" for key, is_start in term.keys)
        for part in parts
    )
    with transaction.atomic(), connection.cursor() as cursor:
        # For a common word, PostgreSQL would rather unpack every row, which is far slower.
        cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(LOOK_UP, [query])
        (found,) = cursor.fetchone()
        cursor.execute("RESET enable_seqscan")
    return set(found or ())


def ask_for(contest_id: int) -> None:
    transaction.on_commit(lambda: index_words.delay(contest_id), robust=True)


@shared_task
def index_words(contest_id: int, start: int = 0) -> None:
    """One batch, after which the tasks that have come meanwhile get their turn."""
    with locks.trying(Lock.INDEXING_WORDS, contest_id) as held:
        if not held or (not start and not _behind(contest_id)[FEW:].exists()):
            return
        going_on = index_batch(contest_id, start)
    if going_on:
        index_words.delay(contest_id, going_on)


@transaction.atomic
def index_batch(contest_id: int, start: int = 0) -> int | None:
    """Returns the position at which to go on, if there may be more."""
    locks.share(Lock.WRITING_EVIDENCE)  # or a purge could pass between reading and storing
    behind = _behind(contest_id).filter(position__gte=start).order_by("position")
    if not (rows := list(behind.values_list("pk", "judged", "position")[:BATCH])):
        return None
    ids, judged, positions = map(list, zip(*rows, strict=True))
    texts = stored_texts(ids)
    with connection.cursor() as cursor:
        cursor.execute(STORE, [ids, judged, [_keys(contest_id, texts.get(pk, {})) for pk in ids]])
    return positions[-1] + 1 if len(rows) == BATCH else None


def _behind(contest_id: int) -> QuerySet[Pair]:
    answered = Pair.objects.filter(contest=contest_id).exclude(state=Pair.State.WAITING)
    return answered.filter(Q(indexed=None) | JUDGED_SINCE)


def _keys(contest_id: int, texts: dict[str, str]) -> str | None:
    keys = " ".join(
        f"{contest_id}{part[0]}{key}"
        for part, text in texts.items()
        for key in keys_of(text.casefold())
    )
    return keys if len(keys.encode()) <= MOST_BYTES else None


@shared_task
def index_large_contests() -> None:
    """Those that have no index yet, once their calls are done."""
    waiting = Contest.objects.filter(
        ~Exists(Call.objects.filter(job=OuterRef("evaluation__job"), outcome="")),
        ~Exists(PairWords.objects.filter(pair__contest=OuterRef("pk"))),
        paired_until__gte=LARGE,
        verdict__stale_reason="",
    )
    for contest_id in waiting.values_list("pk", flat=True):
        ask_for(contest_id)


@receiver(prompt_purged)
def forget_words(prompt_ids: list[int], **_: Any) -> None:
    PairWords.objects.filter(pair__prompt__in=prompt_ids).delete()
