"""Second reviews, attention checks and guesses, and the report that they feed."""

from itertools import pairwise

import pytest
from django.template.loader import render_to_string

from judging.stats.paired import proportion
from reviews.models import Assignment, Contest, Pair, Vote
from reviews.quality import services
from reviews.quality.records import panel
from reviews.quality.report import review_report
from reviews.reviewing import voting
from reviews.reviewing.queue import next_pair
from tests.support import make
from tests.support.voting import preferring, ready_pairs, vote_all

pytestmark = pytest.mark.django_db


def test_a_lone_reviewer_gets_every_pair_once_and_no_second_review():
    ready_pairs(10, overlap_share=1)
    assert [vote.kind for vote in vote_all(make.user(), preferring("new"))] == ["first"] * 10


def test_second_reviews_alternate_with_first_votes_and_leave_the_score_alone():
    ready_pairs(8, overlap_share=1)
    vote_all(make.user(), preferring("new"), limit=5)
    votes = vote_all(make.user(), preferring("old"))
    assert [vote.kind for vote in votes] == ["second", "first"] * 3 + ["second"] * 2
    assert Pair.objects.filter(human_score=1).count() == 5
    assert len(vote_all(make.user(), preferring("old"))) == 3  # no pair gets a third


def test_second_reviews_and_checks_stop_when_the_contest_closes():
    ready_pairs(8, overlap_share=1, attention_share=0.5)
    vote_all(make.user(), preferring("new"), limit=5)
    Contest.objects.update(reviewing=False)
    assert next_pair(make.user()) is None


def test_a_decoy_belongs_to_another_prompt_and_never_counts():
    ready_pairs(40, attention_share=0.5)
    reviewer, votes = make.user(), []
    while pair := next_pair(reviewer):
        number = pair.prompt.messages[0]["content"].split()[-1]
        fits = [side for side in ("left", "right") if getattr(pair, side).split()[-1] == number]
        votes.append(voting.record_vote(reviewer, pair.lease, fits[0]))
        assert (len(fits) == 1) == (votes[-1].kind == "check")
    checks = [vote for vote in votes if vote.kind == "check"]
    assert checks
    assert all(vote.passed for vote in checks)
    assert not any(a.kind == b.kind == "check" for a, b in pairwise(votes))
    assert Vote.objects.first_votes().count() == 40


def test_a_decoy_is_no_answer_to_another_draw_of_the_same_prompt():
    ready_pairs(40, attention_share=0.5)
    Pair.objects.filter(position__gt=31).exclude(position=35).update(
        prompt=Pair.objects.get(position=39).prompt
    )
    vote_all(make.user(), preferring("new"), limit=30)
    check = Assignment.objects.filter(kind="check").earliest("started_at")
    assert (check.pair.position, check.decoy.text) == (39, "new 35")


def test_a_gold_pair_is_shown_once_to_each_other_reviewer(admin):
    ready_pairs(40, attention_share=0.5)
    Pair.objects.filter(position=0).update(for_human_review=False)
    gold = Pair.objects.get(position=0)
    services.mark_gold(admin, gold, "incumbent")
    vote_all(admin, preferring("new"), limit=10)
    vote_all(make.user(), preferring("new"))
    assert list(gold.votes.values_list("kind", "passed")) == [("check", False)]
    assert Pair.objects.get(pk=gold.pk).human_score is None


def test_the_report_gives_agreement_guesses_masking_skips_flags_and_reasons(admin):
    ready_pairs(6, new=["I'm Claude, and new", *["new"] * 5], overlap_share=1)
    one, two = make.user(), make.user()
    for liked in ["new", "new", "old", "old"]:
        pair = next_pair(one)
        Assignment.objects.filter(pk=pair.lease).update(asks_guess=True)
        side = preferring(liked)(pair.left, pair.right)
        voting.record_vote(one, pair.lease, side, tags=["wrong"] if liked == "old" else [])
        voting.record_guess(one, pair.lease, side)
    for _ in range(2):
        voting.skip(one, lease := next_pair(one).lease)
    voting.flag(one, lease, "broken")
    Pair.objects.filter(skipped=True).update(for_human_review=False)
    for liked in ["new", "new", "old", "new"]:
        vote_all(two, preferring(liked), limit=1)

    report = review_report(Contest.objects.get(), proportion)
    assert (report.reviewed, report.reviewed_twice, report.agreed) == (4, 4, 3)
    assert report.alpha == pytest.approx(8 / 15)
    assert (report.guesses, report.guess_rate) == (4, 0.5)
    assert (report.guess_lower, report.guess_upper) == pytest.approx((0.15, 0.85), abs=0.001)
    assert (report.masked, report.skipped, report.open_flags) == (1, 2, {"Broken": 1})
    assert report.tags_against == {"Wrong": {"challenger": 2, "incumbent": 0}}
    html = render_to_string("quality/report.html", {"review": report, "user": admin})
    assert "15% to 85%, from 4 guesses" in " ".join(html.split())


def test_a_careless_reviewer_stands_out_and_careful_ones_do_not():
    ready_pairs(60)
    careful, careless, timid = [make.user() for _ in range(3)], make.user(), make.user()
    habits = {
        **dict.fromkeys(careful, lambda n: (["left", "right"][n % 2], 1, 30, True)),
        careless: lambda n: ("left", n % 2 * (n < 20), 2, n % 2 == 0),
        timid: lambda n: ("tie", 0.5, 30, True),
    }
    for reviewer, habit in habits.items():
        for number, pair in enumerate(Pair.objects.order_by("position")):
            choice, score, seconds, passed = habit(number)
            kind = "first" if reviewer == careful[0] else "second"
            facts = {"kind": "check", "passed": passed} if number >= 50 else {"kind": kind}
            pair.votes.create(
                reviewer=reviewer, choice=choice, score=score, seconds=seconds, **facts
            )
    records = panel().records
    assert records[careless.pk].outliers == [
        "Favours one side",
        "Much faster than the others",
        "Fails attention checks",
        "Disagrees with the others",
    ]
    assert records[timid.pk].outliers == ["Seldom picks a side", "Disagrees with the others"]
    assert [records[reviewer.pk].outliers for reviewer in careful] == [[], [], []]
    assert (records[careless.pk].agreement, records[careless.pk].checks_passed) == (0.15, 5)
