"""How this app reaches the ones above it."""

from django.dispatch import Signal

# A question. Its one receiver returns every workload's name by its id, in the order of the names.
workload_names_wanted = Signal()
