from typing import Any

from django.apps import AppConfig

from config.library_errors import reword_library_errors


class Config(AppConfig):
    name = "config"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        reword_library_errors()  # before any app makes a field, which copies its messages

    def ready(self) -> None:
        from config import celery  # noqa: F401
