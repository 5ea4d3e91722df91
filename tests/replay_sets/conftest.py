import io
import json
from pathlib import Path

import orjson
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from replay_sets.reading.files import suffix_of
from replay_sets.reading.shapes import Layout
from replay_sets.reading.survey import PromptFile
from replay_sets.scrubbing.process import ScrubberProcess

REPORTED = Path(__file__).parent.parent / "reported"


@pytest.fixture
def read():
    """A file's prompts and its report's remarks, with no database. A path is under `reported/`."""

    def prompts_and_remarks(content, filename="", **layout):
        if isinstance(content, Path):
            content, filename = (REPORTED / content).read_bytes(), content.name
        elif isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        data = io.BytesIO(content.encode() if isinstance(content, str) else content)
        file = PromptFile(data, suffix_of(filename), Layout(**layout), images=True, all_turns=True)
        survey = file.read()
        rows = {row: 1 for each in survey.by_category.values() for row in each.prompts}
        return [item for _, item in file.items(rows)], {**survey.left_out, **survey.notes}

    return prompts_and_remarks


@pytest.fixture
def upload(api):
    """Post a file: bytes, text, or a list of records for JSON Lines."""

    def post(content, filename="prompts.jsonl", to="", **fields):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        data = content.encode() if isinstance(content, str) else content
        body = {"name": "set", "privacy": "keep", "file": SimpleUploadedFile(filename, data)}
        return api.post(f"/api/v1/replay-sets/{to}", body | fields, format="multipart")

    return post


@pytest.fixture
def exported(api):
    def records(set_id):
        response = api.get(f"/api/v1/replay-sets/{set_id}/export/")
        return [json.loads(line) for line in b"".join(response.streaming_content).splitlines()]

    return records


@pytest.fixture
def imported_again(api, upload):
    """The sets that a set's two exports make: JSON Lines, then CSV."""

    def sets(made):
        exports = (api.get(f"/api/v1/replay-sets/{made['id']}/export/{p}") for p in ("", "csv/"))
        return [upload(b"".join(each.streaming_content), "export").json() for each in exports]

    return sets


@pytest.fixture
def imported(upload, exported):
    """The export of a file that must import."""

    def records(*args, **fields):
        response = upload(*args, **fields)
        assert response.status_code == 201, response.json()
        return exported(response.json()["id"])

    return records


@pytest.fixture(scope="session")
def finder():
    from replay_sets.scrubbing.finding import Finder

    return Finder()


@pytest.fixture
def loaded_scrubber(finder, monkeypatch):
    """The real scrubber, but in this process, which saves the seconds that starting one takes."""
    from replay_sets.scrubbing.__main__ import answer
    from replay_sets.scrubbing.scrubber import Scrubber

    def ask(process, request):
        return orjson.loads(orjson.dumps(answer(Scrubber(process.settings, finder), request)))

    monkeypatch.setattr(ScrubberProcess, "_ask", ask)
