from django.urls import path

from judging.latency import views

pages = [path("verdicts/<int:pk>/latency/", views.page, name="verdict_latency")]
api = [path("verdicts/<int:pk>/latency/", views.endpoint, name="verdict-latency")]
