"""The client as a distribution of its own, and inside the full package."""

import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.installation import ROOT, Installation


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_full_package_has_the_clients_version_and_dependencies():
    full, client = project(ROOT), project(ROOT / "client")
    needed, had = ({Requirement(r).name for r in each["dependencies"]} for each in (client, full))
    assert (client["version"], needed - had) == (full["version"], set())


def test_importing_it_and_its_commands_loads_nothing_slow_and_nothing_of_the_server(tmp_path):
    slow = {"config", "django", "httpx", "jsonschema", "tqdm", "yaml"}
    code = f"import sys, unseat, unseat.cli; print({slow} & set(sys.modules))"
    assert Installation(tmp_path).python("-c", code).stdout == "set()\n"


def test_compare_finds_the_local_installation_beside_a_users_own_config(installation, tmp_path):
    (tmp_path / "config.py").write_text("MINE = True")
    code = "import config, unseat; print(unseat.Client().url, config.MINE)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=installation.environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [installation.url, "True"], done.stderr


CONTENTS = """
from importlib import metadata
added = [each for each in metadata.distributions() if each.name not in ("pip", "setuptools")]
print(sum(file.locate().stat().st_size for each in added for file in each.files))
print(*{file.parts[0] for file in metadata.files("unseat-client") if file.suffix == ".py"})
"""


@pytest.mark.slow
def test_alone_it_is_one_small_package_that_works(fresh, installation):
    size, *top_level = fresh("-c", CONTENTS).split()
    assert (int(size) < 20e6, top_level) == (True, ["unseat"])

    remote = {"UNSEAT_URL": installation.url, "UNSEAT_TOKEN": installation.token}
    assert fresh("-m", "unseat", "set", "list", "--json", **remote).startswith("[")
    assert fresh("-m", "unseat", "init").startswith("Wrote unseat.yaml")
    assert "Set UNSEAT_URL and UNSEAT_TOKEN" in fresh("-m", "unseat", "apply")
    assert "Only the client is installed here" in fresh("-m", "unseat", "up")


FRAME = """
import pandas, unseat.prompts
columns = {"id": ["a", "b"], "prompt": ["NA", "x"], "customer": [7, None], "tags": [["t"], []]}
frame = pandas.DataFrame(columns | {"at": pandas.to_datetime(["2027-01-02", None])})
print(unseat.prompts.as_upload(frame.set_index("id")).source.decode())
"""


@pytest.mark.slow
def test_a_pandas_frame_keeps_its_named_index_and_its_whole_numbers(fresh):
    fresh("-m", "pip", "install", "--no-compile", "--target", "extra", "pandas")
    assert fresh("-c", FRAME, PYTHONPATH="extra").splitlines() == [
        '{"id": "a", "prompt": "NA", "customer": 7, "tags": ["t"], "at": "2027-01-02T00:00:00"}',
        '{"id": "b", "prompt": "x", "customer": null, "tags": [], "at": null}',
    ]
