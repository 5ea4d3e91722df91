"""Importing this registers the hub's builders and advancers."""

import judging.hub.advancing
import judging.hub.library  # noqa: F401
