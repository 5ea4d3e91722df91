"""Drawing an evaluation's random order from the traffic, and making it longer."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from functools import lru_cache
from random import Random

import numpy as np
from django.db.models import TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import MD5, Cast, Concat

from judging.stats.rule import cut_blocks
from judging.stats.simulation import Whole
from replay_sets.items import REQUEST_FIELDS, with_metadata
from replay_sets.models import Prompt, ReplaySet
from reviews.draws import prompts_at
from reviews.models import Order

Draw = tuple[int, int]  # a prompt's id, and which of the draw's repeats is compared

# A log can hold a few prompts a million times. No contest needs more draws than these, on top of
# one for each prompt.
MOST_EXTRA_DRAWS = 2_000
MOST_CATEGORIES = 50


def traffic(replay_set: ReplaySet) -> Counter[int]:
    """How often each of the set's prompts came, by its id."""
    usable = replay_set.prompts.filter(purged=False).order_by("pk")
    return Counter(dict(usable.values_list("pk", "count")))


def further_traffic(known: Collection[int], replay_set: ReplaySet) -> Counter[int]:
    """What a set adds to the `known` prompts.

    That is its new prompts, and further draws of known ones that it holds many times, or the
    addition would be all rare prompts. The set may hold the earlier log too, so those draws are
    in proportion to how much of the rest is new.
    """
    texts = (Cast(name, TextField()) for name in REQUEST_FIELDS)
    prompts = Prompt.objects.annotate(request=MD5(Concat(*texts))).order_by("pk")
    rows = prompts.values_list("pk", "request", "metadata", "count")
    by_fingerprint, by_request = {}, {}
    for pk, request, metadata, _ in rows.filter(pk__in=known).iterator():
        by_fingerprint[with_metadata(request.encode(), metadata)] = by_request[request] = pk
    new, again = Counter[int](), Counter[int]()
    for pk, request, metadata, count in rows.filter(replay_set=replay_set, purged=False).iterator():
        # Where either has no metadata, the two may be one row, of which one import kept none.
        but_for_metadata = (
            by_fingerprint.get(request.encode()) if metadata else by_request.get(request)
        )
        if same := by_fingerprint.get(with_metadata(request.encode(), metadata), but_for_metadata):
            again[same] += count
        else:
            new[pk] = count
    frequent = {pk: count for pk, count in again.items() if count > 1}
    share_new = len(new) / max(len(new) + len(again) - len(frequent), 1)
    return new + Counter({pk: round(count * share_new) for pk, count in frequent.items()})


def draw_count(counts: Counter[int]) -> int:
    return min(counts.total(), len(counts) + MOST_EXTRA_DRAWS)


def sample(counts: Counter[int], most: int, chance: Random) -> Counter[int]:
    """Up to so many of the traffic's rows."""
    rows = min(most, counts.total())
    return Counter(chance.sample(list(counts), rows, counts=list(counts.values())) if rows else ())


def shuffle(counts: Counter[int], repeats: int, seed: int | str | None = None) -> list[Draw]:
    """The traffic's rows in a random order."""
    draw = _draw_rows.__wrapped__ if seed is None else _draw_rows
    rows, compared = draw(counts.total(), draw_count(counts), repeats, seed)
    places = np.searchsorted(np.cumsum(list(counts.values())), rows, side="right")
    return list(zip(np.array(list(counts))[places].tolist(), compared.tolist(), strict=True))


@lru_cache(maxsize=4)  # a plan is made again after each change, with one seed
def _draw_rows(rows: int, draws: int, repeats: int, seed: int | str | None) -> tuple[Whole, Whole]:
    chance = Random(seed)
    drawn = np.array(chance.sample(range(rows), draws), np.intp)
    return drawn, np.array([chance.randrange(repeats) for _ in range(draws)])


def add_batch(order: Order, draws: Sequence[Draw], blocks: Sequence[int] = ()) -> None:
    """Put these draws at the end of the order. `blocks` are those of its first new positions.

    Nothing is stored, so that a plan can draw an order too.
    """
    policy, start = order.evaluation.frozen_policy, order.length
    each, repeats = policy.votes_each, policy.repeats
    times_drawn = dict(Counter(order.prompts[::each]))
    for prompt, compared in draws:
        earlier = times_drawn.get(prompt, 0)
        times_drawn[prompt] = earlier + 1
        first = earlier * repeats + (compared if each == 1 else 0)
        order.prompts += [prompt] * each
        order.repeats.extend(range(first, first + each))
    order.length = len(order.prompts)
    order.blocks.extend(blocks)
    order.blocks += [at // policy.votes_each for at in range(len(order.blocks), order.screened)]
    order.blocks += _further_blocks(order)
    # Added prompts get as large a part in the sample as the earlier ones have.
    share = order.sample * policy.votes_each / start if start else 1
    sampled = min(math.ceil(share * len(draws)), len(draws), policy.sample)
    order.samples.append([start, start + sampled * policy.votes_each])
    if order.deadlines or not start:  # a first deadline now would change the bets already made
        order.deadlines.append(order.blocks[-1] + 1)


def store(order: Order) -> None:
    row = copy(order)
    for name in ("prompts", "repeats", "blocks"):  # as lists, each number is converted by itself
        setattr(row, name, RawSQL("%s", ["{" + ",".join(map(str, getattr(order, name))) + "}"]))
    row.save()
    order.categories = _category_shares(order)
    order.save(update_fields=["categories"])


def _further_blocks(order: Order) -> list[int]:
    evaluation = order.evaluation
    policy = evaluation.frozen_policy
    draws = (order.length - len(order.blocks)) // policy.votes_each
    assisted = evaluation.judge_id is not None and policy.judge_can_save_votes
    first = order.blocks[-1] + 1 if order.blocks else 0
    blocks, in_draw = cut_blocks(draws, policy.max_block, assisted), range(policy.votes_each)
    return [first + block for block in blocks for _ in in_draw]


def _category_shares(order: Order) -> dict[str, float]:
    prompts = Prompt.objects.filter(pk__in=prompts_at(order.evaluation, [(0, order.length)]))
    named = dict(prompts.exclude(category="").values_list("pk", "category"))
    sizes = Counter(named.get(prompt, "") for prompt in order.prompts)
    return {name: size / order.length for name, size in sizes.most_common(MOST_CATEGORIES)}
