from tests.support.sampled import contest


def test_equal_arms_share_a_rank_and_pass_no_checks_where_there_are_none(db, pages, model_server):
    evaluation = contest(model_server, 2)
    table = pages.get(f"/evaluations/{evaluation.pk}/arms/").text

    assert table.count(">tied<") == 1
    assert "Passed checks" not in table
