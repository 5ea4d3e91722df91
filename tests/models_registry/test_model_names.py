"""The models that Unseat suggests are ones that their vendors' SDKs list, and are not retiring."""

import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from models_registry import list_prices
from tests.support.installation import ROOT
from unseat.shared.presets import PRESETS

SUGGESTED = re.compile(
    r"\b(openai|anthropic|gemini)(?:-responses)?/((?:gpt|o\d|claude|gemini)[\w.-]*\w)"
)
QUOTED = re.compile(r'"([a-z][\w.-]+)"')
SOURCES = {  # the package, its file that lists the models, and its file that lists deprecations
    "openai": ("openai", "types/shared/chat_model.py", "types/chat/completion_create_params.py"),
    "anthropic": ("anthropic", "types/model.py", "_data/deprecated_models.py"),
    "gemini": ("google.genai", "_gaos/types/interactions/model.py", None),
}


def suggested():
    listing = ["git", "ls-files", "*.md", "*.py", "*.html", ":!tests", ":!CHANGELOG.md"]
    paths = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    return {name for path in paths for name in SUGGESTED.findall((ROOT / path).read_text())}


def quoted_in(package, file):
    """Read as text: the SDKs are slow to import, and OpenAI's dates are in a docstring."""
    return set(QUOTED.findall((Path(find_spec(package).origin).parent / file).read_text()))


def is_current(vendor, model):
    package, models, deprecations = SOURCES[vendor]
    retiring = quoted_in(package, deprecations) if deprecations else set()
    return model in quoted_in(package, models) - retiring


def test_each_suggested_model_is_current_and_has_a_list_price():
    names = suggested()
    assert {vendor for vendor, _ in names} == set(SOURCES)
    assert [name for name in names if not is_current(*name)] == []
    assert all(list_prices.look_up(PRESETS[v].base_url, model).price for v, model in names)


@pytest.mark.parametrize(
    "name", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5", "anthropic/claude-opus-4-5"]
)
def test_a_retired_or_retiring_model_is_caught(name):
    assert not is_current(*name.split("/"))
