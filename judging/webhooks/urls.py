from django.urls import path
from rest_framework.routers import SimpleRouter

from judging.webhooks import pages as views
from judging.webhooks.api import Webhooks
from judging.webhooks.defaults import Default

pages = [
    path("webhooks/", views.webhooks, name="webhooks"),
    path("webhooks/new/", views.add, name="webhook-add"),
    path("webhooks/<int:pk>/", views.webhook, name="webhook"),
    path("webhooks/<int:pk>/edit/", views.edit, name="webhook-edit"),
    path("webhooks/<int:pk>/test/", views.send_test, name="webhook-test"),
    path("webhooks/<int:pk>/secret/", views.replace_secret, name="webhook-secret"),
    path("webhooks/<int:pk>/delete/", views.delete, name="webhook-delete"),
    path("webhooks/<int:pk>/resend/<int:delivery_id>/", views.resend, name="webhook-resend"),
]

router = SimpleRouter(use_regex_path=False)
router.register("webhooks", Webhooks)
api = [*router.urls, path("workloads/<int:pk>/default/", Default.as_view())]
