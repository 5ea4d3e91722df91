"""How this app tells the ones above it. Each is sent inside the writing transaction."""

from django.dispatch import Signal

access_changed = Signal()  # user: their role, workloads or being active may have changed
