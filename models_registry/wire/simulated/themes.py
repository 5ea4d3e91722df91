"""A simulated model proposes a fixed list of themes, and counts them by simple rules."""

import json
import re
from collections.abc import Callable
from typing import Any

RULES: dict[str, Callable[[str], bool]] = {
    "sets out its points as a list": lambda text: bool(re.search(r"^(-|\d\.) ", text, re.M)),
    "puts the key result in bold": lambda text: "**" in text,
    "stops after one short sentence": lambda text: (
        len(text.partition("\n\n")[0]) < 70 and len(text) < 100
    ),
    "shows code that can be run": lambda text: "```" in text,
    "ends by offering more help": lambda text: text.endswith(("more.", "else?")),
}
NUMBERED = re.compile(r"^(theme_\d+): (.*)$", re.MULTILINE)


def answer(response_format: dict[str, Any] | None, said: str, pairs: re.Pattern[str]) -> str:
    """Nothing, unless the request is about themes."""
    wanted = (response_format or {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    if "themes" in wanted and pairs.search(said):
        return json.dumps({"themes": list(RULES)})
    if "theme_1" in wanted and (pair := pairs.search(said)):
        asked = NUMBERED.findall(said, pair.end())
        return json.dumps({key: _side(theme, pair[2], pair[3]) for key, theme in asked})
    return ""


def _side(theme: str, first: str, second: str) -> str:
    shows = RULES.get(theme, bool)
    return "neither" if shows(first) == shows(second) else "A" if shows(first) else "B"
