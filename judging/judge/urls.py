from django.urls import path

from judging.judge import views

pages = [
    path("judges/", views.judges, name="judges"),
    path("judges/<int:pk>/", views.judge, name="judge"),
    path("workloads/<int:pk>/judge/", views.briefing, name="workload_briefing"),
]
api = [
    path("judges/<int:pk>/", views.report, name="judge-report"),
    path("workloads/<int:pk>/briefings/", views.Briefings.as_view(), name="workload-briefings"),
]
