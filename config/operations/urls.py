from django.urls import URLPattern, URLResolver, path

from config.operations import health

pages: list[URLPattern | URLResolver] = [
    path("healthz", health.healthz, name="healthz"),
]
api: list[URLPattern | URLResolver] = []
