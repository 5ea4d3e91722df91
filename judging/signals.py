"""What this app announces. Each is sent inside the writing transaction."""

from django.dispatch import Signal

decision_changed = Signal()  # verdict, before: its previous decision; cause: a Cause
became_cheaper = Signal()  # verdict: a new price has made its challenger clearly cheaper
default_changed = Signal()  # change: the DefaultChange
notice_posted = Signal()  # notice
