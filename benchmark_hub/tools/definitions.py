"""The tools as a model is told of them."""

from typing import Any

from pydantic import BaseModel, Field

MOST_TURNS = 12
PART_CHARACTERS = 12_000  # the most that one tool call returns


class Search(BaseModel):
    """Search the web. Gives each result's title, address and a short extract."""

    query: str = Field(min_length=1, max_length=1000)


class ReadPage(BaseModel):
    """Read a web page or a PDF as text. A long one comes in parts."""

    url: str = Field(max_length=4000)
    part: int = Field(1, ge=1)


ARGUMENTS: dict[str, type[Search | ReadPage]] = {"web_search": Search, "read_page": ReadPage}
TOOLS: list[dict[str, Any]] = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": arguments.__doc__,
            "parameters": arguments.model_json_schema(),
        },
    }
    for name, arguments in ARGUMENTS.items()
]
