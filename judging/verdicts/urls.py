from django.urls import path
from rest_framework.routers import SimpleRouter

from judging.verdicts import pages as views
from judging.verdicts.api import Verdicts

pages = [
    path("verdicts/", views.verdicts, name="verdicts"),
    path("verdicts/<int:pk>/", views.verdict, name="verdict"),
    path("verdicts/<int:pk>/promote/", views.promote, name="verdict_promote"),
    path("verdicts/<int:pk>/rerun/", views.rerun, name="verdict_rerun"),
    path("verdicts/<int:pk>/waive/<slug:gate>/", views.waive, name="verdict_waive"),
]

router = SimpleRouter(use_regex_path=False)
router.register("verdicts", Verdicts)
api = router.urls
