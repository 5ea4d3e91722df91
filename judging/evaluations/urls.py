from django.urls import path
from rest_framework.routers import SimpleRouter

from judging.evaluations import pages as views
from judging.evaluations.api import Evaluations

pages = [
    path("evaluations/", views.evaluations, name="evaluations"),
    path("evaluations/new/", views.new, name="evaluation_new"),
    path("evaluations/<int:pk>/", views.evaluation, name="evaluation"),
    path("evaluations/<int:pk>/act/", views.act, name="evaluation_act"),
    path("evaluations/<int:pk>/limits/", views.limits, name="evaluation_limits"),
    path("evaluations/<int:pk>/add-prompts/", views.add_prompts, name="evaluation_add_prompts"),
]

router = SimpleRouter(use_regex_path=False)
router.register("evaluations", Evaluations)
api = router.urls
