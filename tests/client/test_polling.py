from itertools import accumulate
from types import SimpleNamespace

from unseat import polling


def test_short_work_is_asked_about_often_and_long_work_seldom(monkeypatch):
    pauses = []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(polling, "time", clock)
    waiting = polling.Polling()
    while waiting.waited < 3600:
        waiting.pause()
    asked_at = list(accumulate(pauses))
    assert next(moment for moment in asked_at if moment >= 0.2) < 0.3
    assert len(asked_at) < 1200 and max(pauses) == 5
    waiting.pause(at_most=1)
    assert pauses[-1] == 1
