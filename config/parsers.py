from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MAX_DEPTH = 64
TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} deep."


class ShallowJSONParser(JSONParser):
    """Refuses nesting that would overflow the stack, here or in whatever reads the result."""

    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            data = super().parse(*args, **kwargs)
        except RecursionError:
            raise ParseError(TOO_DEEP) from None
        level: list[Any] = [[data]]
        for _ in range(MAX_DEPTH + 1):
            level = [
                child
                for node in level
                for child in (node.values() if isinstance(node, dict) else node)
                if isinstance(child, dict | list)
            ]
            if not level:
                return data
        raise ParseError(TOO_DEEP)
