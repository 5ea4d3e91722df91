from django.urls import URLPattern, URLResolver, path

from judging.probes import api as endpoints
from judging.probes import pages as views

pages: list[URLPattern | URLResolver] = [
    path("arms/<int:pk>/probes/", views.arm_probes, name="arm_probes"),
    path("probe-runs/<int:pk>/resume/", views.resume, name="probe_run_resume"),
    path("probe-runs/<int:pk>/cancel/", views.cancel, name="probe_run_cancel"),
    path("probe-runs/<int:pk>/faults/<slug:probe>/", views.faults, name="probe_faults"),
]

api: list[URLPattern | URLResolver] = [
    path("arms/<int:pk>/probes/", endpoints.ArmProbesView.as_view()),
    path("arms/<int:pk>/probes/plan/", endpoints.PlanView.as_view()),
    path("probe-runs/<int:pk>/", endpoints.ProbeRunView.as_view()),
    path("probe-runs/<int:pk>/resume/", endpoints.ResumeView.as_view()),
    path("probe-runs/<int:pk>/cancel/", endpoints.CancelView.as_view()),
]
