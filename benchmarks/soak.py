"""Many evaluations at once on a long history, with random admins and hanging neighbours.

    .venv/bin/python -m benchmarks.soak [--seconds 120] [--evaluations 30] [--history 4000]

Simulated reviewers come and go. In each round, four simulated admins act on one workload at the
same moment. A scorer and a webhook never answer, and a download drips. `Soak.faults` lists what
fails the trial, and tests/test_soak.py plants each of those faults.
"""

import argparse
import json
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from random import Random

import httpx

from benchmarks import provider
from benchmarks.neighbours import beside_neighbours
from config.launcher import local
from tests.support import remote
from tests.support.installation import Installation, database
from tests.support.invariants import broken_invariants
from tests.support.random_team import RandomTeam

PROMPTS, REVIEWERS, VERDICTS_OF_ONE_INCUMBENT = 30, 6, 330
LIKED = "other"  # a word of the challengers' answers
CHECK_EVERY = 10  # seconds
LONGEST_CALMING = 120  # seconds

ADD_REVIEWERS = f"""
from accounts.services import issue_token
for number in range({REVIEWERS}):
    user = User.objects.create(username=f"simulated-{{number}}", role="reviewer")
    print(issue_token(user, "soak"))
"""
# Calls go when their evaluation is deleted, so the trial keeps its own list of those sent.
KEEP_LEASED_CALLS = """
CREATE TABLE soak_leased (call bigint PRIMARY KEY, model text);
CREATE FUNCTION soak_note_lease() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO soak_leased SELECT NEW.id, model FROM models_registry_arm WHERE id = NEW.arm_id
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER soak_note_lease AFTER UPDATE OF driver_id ON models_registry_call FOR EACH ROW
WHEN (NEW.driver_id IS NOT NULL) EXECUTE FUNCTION soak_note_lease();
"""
ANSWERS_BY_PROMPT = """
SELECT model, prompt_id, count(*) FROM reviews_answer
JOIN reviews_run run ON run.id = run_id JOIN models_registry_arm arm ON arm.id = arm_id
GROUP BY model, prompt_id
"""
UNDER_WAY = """
SELECT evaluation.id FROM reviews_evaluation evaluation
JOIN models_registry_job job ON job.id = job_id WHERE status = 'running'
"""
WORK_LEFT = """
SELECT FROM judging_refreshrequest
UNION SELECT FROM models_registry_reminder WHERE due_at < now()
UNION SELECT FROM judging_delivery JOIN judging_webhook hook ON hook.id = webhook_id
    WHERE name = 'healthy' AND status <> 'delivered'
UNION SELECT FROM models_registry_call JOIN models_registry_job job ON job.id = job_id
    WHERE outcome = '' AND (driver_id IS NOT NULL OR status = 'running')
"""
PROGRESS = """
SELECT evaluation.id, status, answers_done, answers_total, decision, scored_until, paired_until,
    (SELECT count(*) FROM models_registry_call WHERE job_id = job.id)
FROM judging_verdict verdict JOIN reviews_contest contest ON contest.id = contest_id
JOIN reviews_evaluation evaluation ON evaluation.id = verdict.evaluation_id
JOIN models_registry_job job ON job.id = job_id
"""
REMIND_ALL = """
INSERT INTO models_registry_reminder (job_id, due_at)
SELECT id, now() FROM models_registry_job WHERE status = 'running' RETURNING id
"""


class Soak:
    def __init__(self, installation: Installation, url: str, neighbour: str, seed: int) -> None:
        self.installation, self.url, self.neighbour, self.seed = installation, url, neighbour, seed
        self.api, self.ended, self.serial = installation.client(), threading.Event(), count()
        tokens = installation.manage("shell", "-v0", "-c", ADD_REVIEWERS).stdout.split()
        self.reviewers = [installation.client(token) for token in tokens]
        # Half of them are never excluded, so that verdicts keep coming.
        some = [client.get("me/").json()["id"] for client in self.reviewers[::2]]
        self.team = RandomTeam(self.api, some)
        self.workloads: list[dict] = []
        self.past_workloads: list[dict] = []
        self.prompt_ids: dict[str, int] = {}  # by text, which a purge erases
        self.broken: dict[str, list[int]] = {}
        self.rounds = self.checks = self.unhealthy = 0
        self.query(KEEP_LEASED_CALLS)

    def query(self, sql: str) -> list[tuple]:
        with database(self.installation.folder) as server:
            cursor = server.execute(sql)
            return cursor.fetchall() if cursor.description is not None else []

    def propose(self, models: str, judged: bool = False, **policy: object) -> tuple[dict, dict]:
        """A new workload, and a proposal for it. The `models` are letters; `a` is the incumbent."""
        number = next(self.serial)
        rows = ({"id": n, "prompt": f"Question {n} of set {number}"} for n in range(PROMPTS))
        proposal = remote.propose(
            self.api,
            self.url,
            "\n".join(map(json.dumps, rows)),
            [f"model-{number}-{letter}" for letter in models],
            judge=f"judge-{number}" if judged else None,
            **policy,
        )
        workload = self.api.get(f"workloads/{proposal['workload']}/").json()
        for arm in [workload["incumbent"], *proposal["challengers"]]:
            remote.create(self.api, f"arms/{arm}/prices/", input=1, output=1)
        self.prompt_ids |= self.query(
            "SELECT messages -> 0 ->> 'content', id FROM replay_sets_prompt"
            f" WHERE replay_set_id = {workload['replay_set']:d}"
        )
        return workload, proposal

    def make_history(self, verdicts: int, each: int = VERDICTS_OF_ONE_INCUMBENT) -> None:
        """One real evaluation for every `each` verdicts. The others are its copies."""
        copies = {}
        for first in range(0, verdicts, each):
            workload, proposal = self.propose("ab", repeats=1)
            evaluation = remote.create(self.api, "evaluations/", **proposal)
            copies[evaluation] = min(each, verdicts - first) - 1
            self.past_workloads.append(workload)
            if not first:  # so that an exclusion outdates these verdicts, and not all
                self._vote_to_the_end(self.reviewers)
        self._vote_to_the_end(self.reviewers[1::2])
        self.installation.manage(
            "shell",
            "-c",
            "from tests.support.history import copy_evaluation\n"
            f"for evaluation, copies in {copies}.items(): copy_evaluation(evaluation, copies)",
        )

    def _vote_to_the_end(self, reviewers: list[httpx.Client]) -> None:
        chance, deadline = Random(self.seed), time.monotonic() + 600
        while self.query(UNDER_WAY):
            assert time.monotonic() < deadline, "the history's evaluations did not finish"
            if not sum(self.team.review_one(each, chance, LIKED) for each in reviewers):
                time.sleep(0.5)

    def add_neighbours(self) -> None:
        for name in ("hung", "healthy"):
            remote.create(self.api, "webhooks/", name=name, url=f"{self.neighbour}/{name}")
        remote.create(self.api, "benchmarks/", kind="mmlu-pro")

    def top_up(self, wanted: int, chance: Random) -> None:
        """Start another evaluation, if too few are under way."""
        if len(self.query(UNDER_WAY)) >= wanted:
            self.ended.wait(1)
            return
        workload, proposal = self.propose(
            chance.choice(["ab", "abc"]),
            judged=chance.random() < 0.3,
            repeats=chance.choice([1, 2]),
            sample=10,
            latency_days=chance.choice([0, 0, 7]),
            latency_vetoes=False,
        )
        if chance.random() < 0.15:
            rules = {"endpoint_url": f"{self.neighbour}/hung"}
            self.api.put(f"workloads/{workload['id']}/acceptance/", json=rules).raise_for_status()
        self.team.send("start", self.api, "POST", "evaluations/", json=proposal)
        self.workloads.append(workload)

    def play_round(self, chance: Random) -> None:
        past = self.past_workloads and chance.random() < 0.1
        workload = chance.choice(self.past_workloads if past else self.workloads[-40:])
        self.rounds += self.team.play_round(workload, chance)

    def sit_and_leave(self, reviewer: httpx.Client, chance: Random) -> None:
        """Review a while, and then go away, perhaps with a pair open."""
        for _ in range(chance.randrange(5, 40)):
            if self.ended.wait(0.1) or not self.team.review_one(reviewer, chance, LIKED):
                break
        if chance.random() < 0.3:
            self.team.send("next pair", reviewer, "POST", "reviews/next/")
        self.ended.wait(chance.uniform(0, 5))

    def check(self) -> None:
        with database(self.installation.folder) as server:
            self.broken |= broken_invariants(server.cursor())
        self.unhealthy += not local.healthy(self.installation.url)
        self.checks += 1

    def run(self, seconds: float, evaluations: int, least_rounds: int) -> None:
        chance = Random(self.seed)
        while len(self.workloads) < evaluations:
            self.top_up(sys.maxsize, chance)

        def repeat(number: int, step: Callable[[Random], None]) -> None:
            own_chance = Random(f"{self.seed} {number}")
            try:
                while not self.ended.is_set():
                    step(own_chance)
            finally:
                self.ended.set()

        steps = [partial(self.top_up, evaluations), self.play_round]
        steps += [partial(self.sit_and_leave, reviewer) for reviewer in self.reviewers]
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(len(steps)) as pool:
            results = pool.map(repeat, count(), steps)
            try:
                while (left := deadline - time.monotonic()) > 0:
                    if self.ended.wait(min(CHECK_EVERY, left)) or 0 < least_rounds <= self.rounds:
                        break
                    self.check()
            finally:
                self.ended.set()
            list(results)

    def calm(self, seconds: float) -> bool:
        """Wait until no work is left, and nothing has moved for a few seconds."""

        def is_calm() -> bool:
            before = set(self.query(PROGRESS))
            time.sleep(3)
            return not self.query(WORK_LEFT) and before == set(self.query(PROGRESS))

        return remote.eventually(is_calm, seconds)

    def overslept(self) -> list[int]:
        """The evaluations that rested though they had a step to take, found by waking all."""
        before, reminders = set(self.query(PROGRESS)), [pk for (pk,) in self.query(REMIND_ALL)]
        unseen = f"SELECT FROM models_registry_reminder WHERE id = ANY (ARRAY{reminders}::bigint[])"
        assert remote.eventually(lambda: not self.query(unseen), LONGEST_CALMING, 1)
        return sorted({row[0] for row in set(self.query(PROGRESS)) - before})

    def unexplained(self) -> dict[int, list[str]]:
        """The running evaluations that name no wait, each with its verdicts' summaries."""
        shown = [self.api.get(f"evaluations/{pk}/").json() for (pk,) in self.query(UNDER_WAY)]
        return {
            each["id"]: [
                self.api.get(f"verdicts/{pk}/").json()["summary"] for pk in each["verdicts"]
            ]
            for each in shown
            if each["status"] == "running" and not each["waiting_on"]
        }

    def faults(self, calming_seconds: float = LONGEST_CALMING) -> dict[str, object]:
        """Everything that went wrong, once the work that was under way is done."""
        calmed = self.calm(calming_seconds)
        self.check()
        unexplained, overslept = self.unexplained(), self.overslept()
        calls = provider.read_log(self.url)["calls"]
        leased = Counter(dict(self.query("SELECT model, count(*) FROM soak_leased GROUP BY model")))
        asked = Counter(
            (call["model"], self.prompt_ids[call["prompt"]])
            for call in calls
            if isinstance(call["prompt"], str) and call["prompt"] in self.prompt_ids
        )
        answers = Counter({(model, pk): n for model, pk, n in self.query(ANSWERS_BY_PROMPT)})
        print(f"{len(calls):,} calls reached the provider, of {leased.total():,} that were leased")
        log = self.installation.log.read_text().splitlines()
        found = {
            "server errors": self.team.server_errors,
            "deadlocks": self.query("SELECT sum(deadlocks) FROM pg_stat_database")[0][0],
            "errors in the log": "\n".join(
                [line for line in log if '"level": "error"' in line][:20]
            ),
            "broken invariants": self.broken,
            "calls sent twice": Counter(call["model"] for call in calls) - leased,
            "answers asked for twice": asked - answers,
            "work left undone": not calmed,
            "evaluations that rested with work to do": overslept,
            "evaluations that wait without saying for what": unexplained,
            "failed health checks": self.unhealthy,
        }
        return {name: fault for name, fault in found.items() if fault}

    def report(self) -> None:
        print(f"{self.rounds} rounds of admins' actions; invariants checked {self.checks} times")
        for action, seconds in sorted(self.team.seconds.items()):
            statuses = {
                s: n for (name, s), n in sorted(self.team.statuses.items()) if name == action
            }
            print(
                f"{action:16} median {statistics.median(seconds):5.2f} s,"
                f" slowest {max(seconds):5.2f} s  {statuses}"
            )
        decisions = "SELECT decision, count(*) FROM judging_verdict GROUP BY 1 ORDER BY 1"
        print(f"verdicts: {dict(self.query(decisions))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="How long admins act.")
    parser.add_argument("--rounds", type=int, default=0, help="Stop sooner, after so many rounds.")
    parser.add_argument("--evaluations", type=int, default=30, help="Under way at once.")
    parser.add_argument("--history", type=int, default=4000, help="Finished verdicts.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with beside_neighbours() as parts:
        soak = Soak(*parts, options.seed)
        soak.make_history(options.history)
        soak.add_neighbours()
        print("The history is made.", flush=True)
        soak.run(options.seconds, options.evaluations, options.rounds)
        faults = soak.faults()
        soak.report()
    for name, fault in faults.items():
        print(f"FAILED, {name}: {fault}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
