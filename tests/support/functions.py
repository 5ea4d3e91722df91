"""A process that serves Python functions, played turn by turn over REST."""

import json
import uuid

from tests.support.worker import settle


def better(call, **fields):
    text = f"A better reply to {call['input']['prompt']}"
    return {"answer": {"text": text, **fields}, "total_ms": 7.5}


class Process:
    def __init__(self, api, code_by_arm, answer=better, evaluation=None):
        self.api, self.answer, self.notes = api, answer, []
        functions = [{"arm": arm, "code": code} for arm, code in code_by_arm.items()]
        self.body = {"process": str(uuid.uuid4()), "functions": functions, "evaluation": evaluation}

    def post(self, **fields):
        return self.api.post("/api/v1/function-calls/", self.body | fields)

    def turn(self, finished=(), running=(), is_last=False):
        """Hand in these calls' results, and return the next calls."""
        results = {call["ticket"]: self.answer(call) for call in finished}
        replies = {t: r if isinstance(r, str) else json.dumps(r) for t, r in results.items()}
        tickets = [call["ticket"] for call in running]
        response = self.post(replies=replies, running=tickets, is_last=is_last)
        assert response.status_code == 200, response.json()
        self.notes = response.json()["notes"]
        return response.json()["calls"]

    def serve(self, calls=()):
        """Until neither it nor the worker has more to do. Returns how many calls it ran."""
        ran = 0
        while True:
            ran += len(calls)
            calls = self.turn(calls)
            settle()
            if not (calls := calls or self.turn()):
                return ran
