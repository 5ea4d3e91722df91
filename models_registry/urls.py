from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from models_registry.api import ArmViewSet, ProviderViewSet
from models_registry.pages import arms, providers

pages: list[URLPattern | URLResolver] = [
    path("providers/", providers.listing, name="providers"),
    path("providers/new/", providers.new, name="provider_new"),
    path("providers/new/application/", providers.new_endpoint, name="endpoint_new"),
    path("providers/<int:pk>/", providers.edit, name="provider"),
    path("providers/<int:pk>/test/", providers.test, name="provider_test"),
    path("providers/<int:pk>/delete/", providers.delete, name="provider_delete"),
    path("arms/", arms.listing, name="arms"),
    path("arms/new/", arms.new, name="arm_new"),
    path("arms/models/", arms.model_choices, name="arm_models"),
    path("arms/<int:pk>/", arms.detail, name="arm"),
    path("arms/<int:pk>/edit/", arms.edit, name="arm_edit"),
    path("arms/<int:pk>/delete/", arms.delete, name="arm_delete"),
    path("arms/<int:pk>/prices/<int:price_id>/remove/", arms.remove_price, name="price_remove"),
]

router = SimpleRouter(use_regex_path=False)
router.register("providers", ProviderViewSet)
router.register("arms", ArmViewSet)
api: list[URLPattern | URLResolver] = router.urls
