"""How Unseat starts: settings, URLs, Celery, the command, operations and the demo."""
