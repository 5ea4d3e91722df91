from django.urls import path

from judging.explain import api as endpoints
from judging.explain import pages as views

pages = [
    path("verdicts/<int:pk>/pairs/", views.pairs, name="verdict_pairs"),
    path("verdicts/<int:pk>/pairs/<int:position>/", views.pair, name="verdict_pair"),
    path("reviewers/pairs/<int:pk>/", views.pair_by_id, name="reviewed-pair"),
]
api = [
    path("verdicts/<int:pk>/breakdown/", endpoints.verdict_breakdown, name="verdict-breakdown"),
    path("verdicts/<int:pk>/pairs/", endpoints.Pairs.as_view(), name="verdict-pairs"),
    path("workloads/<int:pk>/standings/", endpoints.workload_standings, name="workload-standings"),
]
