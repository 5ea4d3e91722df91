from tests.support.provider import Script


def test_a_score_made_of_unreadable_replies_is_flagged(hub):
    run = hub.run(hub.load(), hub.arm(lambda request: "Who knows?"))

    assert run["score"] == 0
    assert [note["flag"] for note in run["notes"]] == ["mostly unreadable"]


def test_a_refused_key_points_to_where_it_is_corrected(hub, pages):
    run = hub.run(hub.load(), hub.arm(lambda request: Script(status=401)))

    assert "Correct the key" in pages.get(f"/benchmarks/runs/{run['id']}/").text
