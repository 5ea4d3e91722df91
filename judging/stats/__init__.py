"""Statistics that stand without Django. Importing this package loads only NumPy."""

from judging.stats.rule import replay

__all__ = ["replay"]
