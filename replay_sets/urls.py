from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from replay_sets.api.views import ReplaySetViewSet
from replay_sets.pages import importing, prompts, removing, sets

pages: list[URLPattern | URLResolver] = [
    path("replay-sets/", sets.listing, name="replay_sets"),
    path("replay-sets/new/", importing.new, name="replay_set_new"),
    path("replay-sets/new/<uuid:pk>/", importing.preview, name="replay_set_preview"),
    path("replay-sets/<int:pk>/", sets.detail, name="replay_set"),
    path("replay-sets/<int:pk>/sample/", prompts.sample, name="replay_set_sample"),
    path("replay-sets/<int:pk>/prompt/", prompts.detail, name="replay_set_prompt"),
    path("replay-sets/<int:pk>/changes/", prompts.change_many, name="replay_set_changes"),
    path("replay-sets/<int:pk>/purge/", removing.purge, name="replay_set_purge"),
    path("replay-sets/<int:pk>/purge/all/", removing.purge_whole, name="replay_set_purge_whole"),
    path("replay-sets/<int:pk>/delete/", removing.delete, name="replay_set_delete"),
]

router = SimpleRouter(use_regex_path=False)
router.register("replay-sets", ReplaySetViewSet, basename="replay-set")
api: list[URLPattern | URLResolver] = router.urls
