from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from benchmark_hub.api import library as library_api
from benchmark_hub.api import runs as runs_api
from benchmark_hub.api import scorecards as scorecards_api
from benchmark_hub.pages import deleting, library, runs, scores

pages: list[URLPattern | URLResolver] = [
    path("benchmarks/", scores.leaderboard, name="leaderboard"),
    path("benchmarks/scorecards/<int:arm>/", scores.scorecard, name="scorecard"),
    path("benchmarks/import/", scores.import_score, name="import-score"),
    path("benchmarks/archive/", scores.archive_files, name="benchmark-archive"),
    path("audit-raw/<path:path>", scores.archive_file, name="audit-raw"),
    path("benchmarks/about/", library.benchmarks, name="benchmarks"),
    path("benchmarks/about/<slug:kind>/", library.benchmark, name="benchmark"),
    path("benchmarks/load/<slug:kind>/", library.load, name="load-benchmark"),
    path("benchmarks/downloads/<int:pk>/cancel/", library.cancel_download, name="cancel-download"),
    path("benchmarks/settings/", library.hub_settings, name="benchmark-settings"),
    path("benchmarks/runs/", runs.run_list, name="benchmark-runs"),
    path("benchmarks/runs/new/", runs.new_run, name="new-benchmark-run"),
    path("benchmarks/runs/<int:pk>/", runs.run_detail, name="benchmark-run"),
    path("benchmarks/runs/<int:pk>/steer/", runs.steer, name="steer-benchmark-run"),
    path("benchmarks/items/<int:pk>/", runs.item, name="benchmark-item"),
    path("benchmarks/delete/<slug:kind>/", deleting.benchmark, name="delete-benchmark"),
    path("benchmarks/runs/<int:pk>/delete/", deleting.run, name="delete-benchmark-run"),
    path("benchmarks/imported/<int:pk>/delete/", deleting.score, name="delete-imported-score"),
]

router = SimpleRouter()
router.register("benchmarks", library_api.Benchmarks)
router.register("benchmark-runs", runs_api.BenchmarkRuns)
router.register("imported-scores", scorecards_api.ImportedScores)

api: list[URLPattern | URLResolver] = [
    *router.urls,
    path("benchmark-settings/", library_api.Settings.as_view()),
    path("scorecards/", scorecards_api.Scorecards.as_view()),
    path("scorecards/<int:arm>/", scorecards_api.Scorecard.as_view()),
    path("audit-raw/", scorecards_api.Archive.as_view()),
    path("audit-raw/<path:path>", scorecards_api.ArchiveFile.as_view()),
]
