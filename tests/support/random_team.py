"""Simulated admins and reviewers who act at random, over REST, and note every answer's status."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

# How often each action is chosen. What destroys is rarer, so that the others have something left.
ACTIONS = {
    "promote": 10, "price": 10, "resume": 10, "pause": 5, "waive": 8, "rerun": 8, "read": 8,
    "rollback": 5, "cancel": 3, "exclude": 1, "reinstate": 3, "withdraw": 2, "delete": 3,
    "purge": 2, "purge_set": 0.2, "delete_workload": 0.2,
}  # fmt: skip
AT_ONCE = 4
WAIVER = {"gate": "latency", "reason": "Soak"}


class RandomTeam:
    """`api` is an admin's httpx client, and `reviewer_ids` are those whom admins may exclude."""

    def __init__(self, api, reviewer_ids):
        self.api, self.reviewer_ids = api, reviewer_ids
        self.statuses = Counter()  # by action and status
        self.seconds = {}  # by action, for each request
        self._counting = threading.Lock()

    @property
    def server_errors(self):
        return {key: count for key, count in self.statuses.items() if key[1] >= 500}

    def send(self, action, client, method, path, **options):
        response = client.request(method, path, **options)
        with self._counting:
            self.statuses[action, response.status_code] += 1
            self.seconds.setdefault(action, []).append(response.elapsed.total_seconds())
        return response

    def play_round(self, workload, chance, actions=None):
        """Several admins act on one workload at the same moment. Returns whether they could."""
        listed = self.send(
            "list", self.api, "GET", "verdicts/", params={"workload": workload["id"]}
        )
        if not (latest := listed.json()["results"][:4]):
            return False
        actions = actions or chance.choices(list(ACTIONS), list(ACTIONS.values()), k=AT_ONCE)
        requests = [self._request(action, workload, latest, chance) for action in actions]
        together = threading.Barrier(len(requests))

        def act(action, request):
            method, path, body, headers = request
            together.wait()
            self.send(action, self.api, method, path, json=body, headers=headers)

        with ThreadPoolExecutor(len(requests)) as pool:
            list(pool.map(act, actions, requests))
        return True

    def _request(self, action, workload, verdicts, chance):
        ripe = [verdict for verdict in verdicts if verdict["decision"] == "promote"]
        verdict = chance.choice(ripe if ripe and action == "promote" else verdicts)
        evaluation, usd = f"evaluations/{verdict['evaluation']}/", chance.choice([0.5, 1, 1, 1, 2])
        arm = verdict[chance.choice(["challenger", "incumbent"])]
        reviewer = f"reviewers/{chance.choice(self.reviewer_ids)}/"
        purge = f"replay-sets/{workload['replay_set']}/purge/"
        votes = [{"id": 0}]
        if action == "withdraw":
            only = {"evaluation": verdict["evaluation"]}
            votes = self.api.get("votes/", params=only).json()["results"] or votes
        method, path, body = {
            "promote": ("POST", f"verdicts/{verdict['id']}/promote/", None),
            "price": ("POST", f"arms/{arm}/prices/", {"input": usd, "output": usd}),
            "resume": ("POST", f"{evaluation}resume/", {"cost_route": chance.random() < 0.5}),
            "pause": ("POST", f"{evaluation}pause/", None),
            "cancel": ("POST", f"{evaluation}cancel/", None),
            "waive": ("POST", f"verdicts/{verdict['id']}/waive/", WAIVER),
            "rerun": ("POST", f"verdicts/{verdict['id']}/rerun/", None),
            "read": ("GET", f"verdicts/{verdict['id']}/report/", None),
            "rollback": ("POST", f"workloads/{workload['id']}/rollback/", {}),
            "exclude": ("POST", f"{reviewer}exclude/", {"reason": "Soak"}),
            "reinstate": ("POST", f"{reviewer}reinstate/", None),
            "withdraw": ("POST", f"votes/{chance.choice(votes)['id']}/withdraw/", None),
            "delete": ("DELETE", evaluation, None),
            "purge": ("POST", purge, {"id": str(chance.randrange(30))}),
            "purge_set": ("POST", purge, {"all": True}),
            "delete_workload": ("DELETE", f"workloads/{workload['id']}/", None),
        }[action]  # fmt: skip
        # With a key, the whole request is one transaction, and keeps its locks for longer.
        headers = {"Idempotency-Key": str(uuid4())} if chance.random() < 0.5 else {}
        return method, path, body, headers

    def review_one(self, client, chance, liked):
        """Mostly vote for the answer that holds `liked`. Returns whether there was a pair."""
        response = self.send("next pair", client, "POST", "reviews/next/")
        if response.status_code != 200:
            return False
        pair, luck = response.json(), chance.random()
        lease = f"reviews/{pair['lease']}/"
        if luck < 0.03:
            self.send("skip", client, "POST", f"{lease}skip/")
        else:
            choice = "left" if (liked in pair["left"]) == (luck > 0.08) else "right"
            self.send("vote", client, "POST", f"{lease}vote/", json={"choice": choice})
        if chance.random() < 0.05:
            self.send("undo", client, "POST", f"{lease}undo/")
        return True
