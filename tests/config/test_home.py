"""What the home page says needs an admin."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmark_hub.models import BenchmarkRun
from judging.evaluations.services import EvaluationControls
from judging.notifications.notices import tell_admins
from judging.verdicts import promotion
from models_registry.models import Lane
from reviews.models import Flag, Pair
from tests.benchmark_hub.support import Hub
from tests.support import make
from tests.support.contests import verdict_of
from tests.support.history import copy_evaluation


def needs(pages):
    return [(need.kind, need.url) for need in pages.get("/").context["needs"]]


def badges(pages):
    return [row.verdict.label for row in pages.get("/").context["rows"]]


def test_an_empty_installation_opens_on_the_start_screen(pages):
    assert pages.get("/").url == "/evaluations/new/"


def test_it_asks_for_votes_then_for_the_decision_then_for_nothing(arena, pages):
    evaluation = arena.start()
    assert needs(pages) == [("review", f"/review/?evaluation={evaluation.pk}")]
    arena.vote()
    verdict = verdict_of(evaluation)
    assert needs(pages) == [("decide", verdict.get_absolute_url())]
    promotion.promote(verdict, arena.admin)
    assert (needs(pages), badges(pages)) == ([], ["promoted"])
    promotion.roll_back(evaluation.workload, arena.admin)
    assert (needs(pages), badges(pages)) == ([], ["promoted, now stale"])


def test_a_paused_evaluation_is_stuck_and_a_cancelled_one_is_not_pending(arena, pages):
    evaluation = arena.start(prompts=3)
    EvaluationControls(evaluation).pause(arena.admin)
    assert needs(pages) == [("stuck", evaluation.get_absolute_url())]
    EvaluationControls(evaluation).cancel(arena.admin)
    assert (needs(pages), badges(pages)) == ([], ["cancelled"])
    assert pages.get("/verdicts/?decision=pending").context["rows"] == []


def test_an_inconclusive_verdict_asks_for_prompts_until_the_workload_moves_on(arena, pages):
    evaluation = arena.start(prompts=3)
    arena.vote()
    assert needs(pages) == [("decide", f"/evaluations/{evaluation.pk}/add-prompts/")]
    later = arena.start("weak", workload=evaluation.workload)
    assert needs(pages) == [("review", f"/review/?evaluation={later.pk}")]


def test_a_verdict_at_its_vote_cap_asks_for_a_higher_one(arena, pages):
    evaluation = arena.start(vote_cap=2)
    arena.vote()
    assert needs(pages) == [("decide", f"/evaluations/{evaluation.pk}/limits/")]


def test_a_paused_benchmark_run_is_stuck(api, model_server, pages):
    hub = Hub(api, model_server)
    run = hub.start(hub.load(), hub.arm())
    hub.post(f"benchmark-runs/{run}/pause")
    assert needs(pages) == [("stuck", BenchmarkRun.objects.get().get_absolute_url())]


def test_one_trouble_is_told_once_for_all_that_it_holds_up(arena, pages):
    first, second = (arena.start(prompts=count, run=False) for count in (2, 3))
    assert needs(pages) == []
    Lane.objects.filter(arm=arena.arm("new")).update(last_error="HTTP 503 <overloaded>")
    assert needs(pages) == [("stuck", second.get_absolute_url())]
    page = pages.get("/").text
    assert f"{second.workload} and {first.workload} is held up" in page
    assert "HTTP 503 &lt;overloaded&gt;" in page


def test_a_notice_leads_to_its_address_until_it_is_dismissed(pages):
    tell_admins("watch_stuck", "A check failed.", "/providers/")
    (need,) = pages.get("/").context["needs"]
    assert (need.title, need.detail) == ("A watch is held up", "A check failed.")
    assert need.url == "/providers/"
    pages.post(f"/notices/{need.notice.pk}/dismiss/")
    assert pages.get("/").status_code == 302


def test_it_tells_of_prompts_flagged_for_private_data(arena, pages):
    arena.start(prompts=1)
    for reason in ("private_data", "private_data", "broken"):
        Flag.objects.create(pair=Pair.objects.get(), reviewer=make.user(), reason=reason)
    assert "flagged 1 prompt for private data" in pages.get("/").text
    Flag.objects.update(resolved=True)
    assert "private data" not in pages.get("/").text


def test_the_lists_take_a_fixed_number_of_queries(arena, pages, django_assert_num_queries):
    evaluation = arena.won().evaluation
    queries = {"/": 17, "/verdicts/": 8, "/workloads/": 3}
    queries[evaluation.workload.get_absolute_url()] = 16
    for copies in (1, 20):
        copy_evaluation(evaluation.pk, copies)
        for url, count in queries.items():
            with django_assert_num_queries(count):
                pages.get(url)


def test_an_evaluation_that_awaits_votes_adds_one_query(arena, pages):
    def queries():
        arena.start(prompts=2)
        with CaptureQueriesContext(connection) as made:
            pages.get("/")
        return len(made)

    assert queries() + 1 == queries()
