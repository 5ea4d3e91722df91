from django.urls import URLPattern, URLResolver, path

from config.operations import health, metrics

pages: list[URLPattern | URLResolver] = [
    path("healthz", health.healthz, name="healthz"),
    path("metrics", metrics.metrics, name="metrics"),
]
api: list[URLPattern | URLResolver] = []
