from django.urls import path
from rest_framework.routers import SimpleRouter

from judging.workloads import pages as views
from judging.workloads.api import Workloads

pages = [
    path("workloads/", views.workloads, name="workloads"),
    path("workloads/new/", views.edit, name="workload_new"),
    path("workloads/<int:pk>/", views.workload, name="workload"),
    path("workloads/<int:pk>/edit/", views.edit, name="workload_edit"),
    path("workloads/<int:pk>/rollback/", views.rollback, name="workload_rollback"),
]

router = SimpleRouter(use_regex_path=False)
router.register("workloads", Workloads)
api = router.urls
