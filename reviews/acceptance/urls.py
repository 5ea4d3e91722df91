from django.urls import URLPattern, URLResolver, path

from reviews.acceptance.comparison import api as comparison_api
from reviews.acceptance.comparison import pages as comparison
from reviews.acceptance.editing import api as editing_api
from reviews.acceptance.editing import pages as editing

pages: list[URLPattern | URLResolver] = [
    path("workloads/<int:pk>/acceptance/", editing.edit, name="workload_acceptance"),
    path("workloads/<int:pk>/acceptance/try/", editing.trial, name="workload_acceptance_trial"),
    path(
        "workloads/<int:pk>/acceptance/try/start/",
        editing.start_trial,
        name="workload_acceptance_trial_start",
    ),
    path(
        "workloads/<int:pk>/acceptance/try/result/",
        editing.trial_result,
        name="workload_acceptance_trial_result",
    ),
    path("evaluations/<int:pk>/arms/", comparison.arms, name="evaluation_arms"),
    path("evaluations/<int:pk>/arms/prompts/", comparison.by_prompt, name="evaluation_prompts"),
    path(
        "evaluations/<int:pk>/arms/prompts/<int:prompt_id>/",
        comparison.one_prompt,
        name="evaluation_prompt",
    ),
    path("evaluations/<int:pk>/score-again/", comparison.score_again, name="score_again"),
    path(
        "evaluations/<int:pk>/missing-scores/", comparison.get_missing_scores, name="missing_scores"
    ),
]

api: list[URLPattern | URLResolver] = [
    path("workloads/<int:pk>/acceptance/", editing_api.AcceptanceView.as_view()),
    path("workloads/<int:pk>/acceptance/trial/", editing_api.TrialView.as_view()),
    path("workloads/<int:pk>/acceptance/trial/plan/", editing_api.TrialPlanView.as_view()),
    path("evaluations/<int:pk>/arms/", comparison_api.TableView.as_view()),
    path("evaluations/<int:pk>/arms/prompts/", comparison_api.PromptsView.as_view()),
    path("evaluations/<int:pk>/score-again/", comparison_api.ScoreAgainView.as_view()),
    path("evaluations/<int:pk>/missing-scores/", comparison_api.MissingScoresView.as_view()),
]
