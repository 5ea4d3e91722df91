class Conflict(Exception):
    """The request is well formed, but the present state forbids it. The message says why."""
