from importlib import import_module

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

# Each of these has a `urls` module with its `pages` and its `api`.
AREAS = [
    "reviews.reviewing",  # first, as routes are tried in order
    "accounts",
    "models_registry",
    "replay_sets",
    "reviews.quality",
    "reviews.acceptance",
    "reviews.uploads",
    "judging",
    "benchmark_hub",
    "config.demo",
    "config.home",
    "config.operations",
]
areas = [import_module(f"{area}.urls") for area in AREAS]

api = [
    *(route for area in areas for route in area.api),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
]

urlpatterns = [
    path("api/v1/", include((api, "api"))),
    *(route for area in areas for route in area.pages),
]

handler400 = "config.error_pages.bad_request"
handler404 = "config.error_pages.not_found"
handler500 = "config.error_pages.server_error"
