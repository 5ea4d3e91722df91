import re

IN_A_FILE = re.compile(r"(?!\w+://)(?P<file>.+\.py):(?P<attribute>[^\W\d][\w.]*)")


def is_in_a_file(name: str) -> bool:
    """Whether it is FILE.py:FUNCTION."""
    return IN_A_FILE.fullmatch(name) is not None
