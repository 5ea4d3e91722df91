"""The grid of pairs on one contest of 40,000, with real prompts and answers.

    .venv/bin/python -m benchmarks.grid ARENA_HARD_FOLDER [--pairs 40000] [--keep FOLDER]

Arena-Hard's 500 prompts and two models' answers are repeated, and written straight into the
database with simulated votes, notes and reasons. Requests go through Django without a web server.
The processor time is that of this process and of its PostgreSQL process together.
"""

import argparse
import atexit
import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

import psutil

from benchmarks.findings.data import answers, rows
from config.launcher import local

TIMES = 7
QUERIES = [
    "",
    "?after=30000",
    "?sort=worst",
    "?result=loss&sort=longer&category=c3",
    "?slice=slice-1&disagreement=judge",
    "?disagreement=reviewers",
    "?disagreement=orders",
    "?tag=wrong",
    "?search=ticket31337",
    "?search=nowhere0",
    "?search=python",
    "?search=the&sort=disputed",
    "?search=the+and+function&result=win&after=20000",
    '?search="machine learning"',
    '?search="of the"',
    '?search="the of"',
    "20000/?diff=1&search=python",
]


def fill(folder: Path, count: int) -> None:
    from django.db import connection

    from common.bulk import insert_rows
    from common.deleting import delete_with_dependants
    from judging.evaluations.proposal import Proposal
    from judging.evaluations.services import start
    from judging.findings.figures import SliceFigures
    from judging.models import Judgment, RefreshRequest
    from judging.stats.paired import proportion
    from models_registry.models import Call
    from reviews.models import Answer, Pair, Vote
    from tests.support import make

    real, chance, numbers = rows(folder / "v0.1/question.jsonl"), Random(0), range(count)
    asked = [real[n % len(real)] for n in numbers]
    prompts = [
        {"text": f"{asked[n]['prompt']} ticket{n}", "category": f"c{n % 8}"} for n in numbers
    ]
    workload, judge = make.workload(prompts=prompts, repeats=1), make.arm("judge")
    evaluation = start(Proposal(workload, [make.arm("new")], judge), make.user("admin"))
    verdict = evaluation.verdicts.get()
    delete_with_dependants(Call.objects.all())
    prompt_ids = list(workload.replay_set.prompts.order_by("pk").values_list("pk", flat=True))
    columns = {"position": numbers, "block": numbers, "prompt_id": prompt_ids}
    for side, model, run in [
        ("challenger", "gpt-4-0613", verdict.contest.run),
        ("incumbent", "gpt-4-0314", evaluation.incumbent_run),
    ]:
        said = answers(folder, model)
        texts = [said[each["uid"]] for each in asked]
        given = {"prompt_id": prompt_ids, "text": texts}
        columns[f"{side}_id"] = insert_rows(Answer, given, run=run, repeat=0, outcome="ok")
        columns[f"{side}_length"] = list(map(len, texts))
    votes = columns["human_score"] = [chance.choice([0.0, 1.0]) for _ in numbers]
    winners = [(chance.choice("AB"), chance.choice("AB")) for _ in numbers]
    columns["judge_score"] = [((one == "A") + (other == "B")) / 2 for one, other in winners]
    shared = {"state": "compared", "for_human_review": True, "judged": True}
    pairs = insert_rows(Pair, columns, contest=verdict.contest, **shared)

    def words(length: int) -> str:
        return " ".join(chance.choice(texts).split()[5 : 5 + length])

    for order in (0, 1):
        picks = [each[order] for each in winners]
        replies = [json.dumps({"reason": words(35), "winner": winner}) for winner in picks]
        calls = insert_rows(
            Call, {"text": replies}, arm=judge, provider=judge.provider, outcome="ok"
        )
        given = {"pair_id": pairs, "call_id": calls, "winner": picks}
        insert_rows(
            Judgment, given, evaluation=evaluation, state="read", challenger_first=not order
        )
    for kind, step in (("first", 1), ("second", 10)):
        scores = votes if kind == "first" else [chance.choice([0.0, 1.0]) for _ in pairs[::step]]
        notes = [words(12) if chance.random() < 0.1 else "" for _ in scores]
        given = {"pair_id": pairs[::step], "score": scores, "note": notes}
        insert_rows(Vote, given, reviewer=make.user(simulated=True), kind=kind, choice="left")
    Vote.objects.exclude(note="").update(tags=["wrong"])
    rate = proportion(1, 2)
    figures = SliceFigures(
        rests_on="people", pairs=2, win_rate=rate, elsewhere=rate, by_people=rate, by_judge=rate,
        clearly_worse=False, clearly_better=False,
    )  # fmt: skip
    verdict.slices.create(source="shape", prompts=prompt_ids[::3], figures=figures.model_dump())
    evaluation.verdicts.update(scored_until=count, last_position=count - 1)
    RefreshRequest.objects.all().delete()
    connection.cursor().execute("VACUUM ANALYZE")


def index(contest_id: int) -> None:
    from judging.reports.grid.word_index import index_batch

    start = 0
    while (start := index_batch(contest_id, start)) is not None:
        pass


def measure() -> None:
    from django.db import connection
    from django.test import Client

    from accounts.models import User
    from judging.models import PairWords, Verdict

    verdict, browser = Verdict.objects.get(), Client(headers={"Host": "localhost"})
    browser.force_login(User.objects.get(role="admin"))
    postgres = psutil.Process(connection.connection.info.backend_pid)

    def timed(work) -> tuple[float, float]:
        def now() -> tuple[float, float]:
            return time.perf_counter(), time.process_time() + sum(postgres.cpu_times()[:2])

        before = now()
        work()
        return tuple(1000 * (end - start) for start, end in zip(before, now(), strict=True))

    def show(path: str, times: int = TIMES) -> None:
        def get() -> None:
            assert browser.get(path).status_code == 200, path

        wall, processor = map(
            statistics.median, zip(*(timed(get) for _ in range(times)), strict=True)
        )
        print(f"{processor:6.0f} ms of processor, {wall:6.0f} ms in all  {path}", flush=True)

    page = f"/verdicts/{verdict.pk}/pairs/"
    if not PairWords.objects.exists():
        print("Before the index is built:")
        for query in ("?search=python", "?search=nowhere0"):
            show(page + query, times=1)
        _, spent = timed(lambda: index(verdict.contest_id))
        print(f"Building it takes {spent / 1000:.0f} s of processor time.")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE judging_pairwords")
        cursor.execute("SELECT pg_total_relation_size('judging_pairwords')")
        print(f"The index takes {cursor.fetchone()[0] / 1e6:.0f} MB. Medians of {TIMES}:")
    for query in QUERIES:
        show(page + query, times=1 if "the of" in query else TIMES)
    for query in ("", "?search=python&sort=worst"):
        show(f"/api/v1{page}{query}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=40_000)
    parser.add_argument("--keep", type=Path, help="A folder to keep the data in, or to reuse.")
    options = parser.parse_args()
    scratch = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, scratch)  # after the servers in it have stopped, also at exit
    os.environ["UNSEAT_DATA_DIR"] = str(options.keep or scratch)
    local.setup_django()
    from reviews.models import Pair

    if not Pair.objects.exists():
        fill(options.folder, options.pairs)
    measure()


if __name__ == "__main__":
    main()
