from judging.api.urls import api
from judging.pages.urls import pages

__all__ = ["api", "pages"]
