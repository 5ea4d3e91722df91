"""Loading and running Python functions, with no installation."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from unseat import BadInput
from unseat.functions.loading import load
from unseat.functions.names import InFile
from unseat.functions.running import Runner
from unseat.serving import Serving

APP = "import search\n\ndef answer(request):\n    return search.find()\n"


@pytest.fixture(autouse=True)
def _own_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__") or vars(module).get("__path__")):
            del sys.modules[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def loaded(written):
    return load(InFile.parse(written))


def test_the_digest_follows_imported_code_and_not_comments():
    write({"app.py": APP, "search.py": "def find():\n    import rank\n    return 'a'\n"})
    write({"rank.py": "TOP = 3", "unused.py": ""})
    first = loaded("app.py:answer")
    write({"app.py": "# Why.\n\n" + APP, "unused.py": "x = 1"})
    assert loaded("./app.py:answer").code == first.code
    write({"rank.py": "TOP = 4"})
    second = loaded("app.py:answer")
    write({"search.py": "def find():\n    import rank\n    return 'b'\n"})
    third = loaded("app.py:answer")
    assert len({first.code, second.code, third.code}) == 3
    assert (first.call({}), third.call({})) == ("a", "b")


@pytest.mark.parametrize(
    ("loads", "counts_the_rest"),
    [("import_module('steps.rank')", False), ("import_module('steps.' + request['step'])", True)],
)
def test_the_digest_follows_a_module_that_is_imported_by_a_call(loads, counts_the_rest):
    app = f"import importlib\n\ndef answer(request):\n    return importlib.{loads}.TOP\n"
    write({"app.py": app, "steps/rank.py": "TOP = 3", "other.py": ""})
    first = loaded("app.py:answer").code
    write({".venv/setup.py": "x = 1"})
    assert loaded("app.py:answer").code == first
    write({"other.py": "x = 1"})
    second = loaded("app.py:answer").code
    write({"steps/rank.py": "TOP = 4"})
    assert loaded("app.py:answer").code != second
    assert (first != second) == counts_the_rest


def test_a_scripts_function_is_the_one_that_serve_would_load():
    own = "def answer(request):\n    return request in {'a', 'b', 'c'}\n"
    show = "from unseat.functions.loading import load\nprint(load(answer).name, load(answer).code)"
    write({"script.py": f"{own}if __name__ == '__main__':\n    exec({show!r})"})
    said = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    function = loaded("script.py:answer")
    assert said.stdout.split() == [function.name, function.code], said.stderr


@pytest.mark.parametrize("package", ["", "bot/", "src/"])
def test_two_versions_with_modules_of_the_same_names_each_get_their_own(package):
    start = {"": "", "bot/": "from . ", "src/": "from src "}[package]
    for version in ("v1", "v2"):
        folder = f"{version}/{package}"
        write({f"{folder}app.py": start + APP, f"{folder}search.py": f"find = lambda: '{version}'"})
        write({f"{folder}__init__.py": ""} if package == "bot/" else {})
    names = [f"{version}/{package}app.py:answer" for version in ("v1", "v2")]
    serving = Serving(names)
    assert [serving.function_of(name).call({}) for name in names] == ["v1", "v2"]


def test_a_late_import_that_would_get_the_other_version_is_refused():
    for version in ("v1", "v2"):
        late = "def answer(request):\n    import search\n"
        write({f"{version}/app.py": late, f"{version}/search.py": ""})
    with pytest.raises(BadInput, match=r"v1/app\.py:answer imports `search` inside a function"):
        Serving(["v1/app.py:answer", "v2/app.py:answer"])


def test_a_file_may_have_the_name_of_one_of_pythons_modules():
    write({"json.py": "def answer(request):\n    return 'mine'\n"})
    assert loaded("json.py:answer").call({}) == "mine"
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    ("text", "written", "cause"),
    [
        ("", "gone.py:answer", "there is no file"),
        ("def reply(request): ...", "app.py:answer", "has no `answer`. It has: reply"),
        ("answer = 3", "app.py:answer", "is int, not a function"),
        ("def answer(prompt, context): ...", "app.py:answer", "must take one argument"),
        ("\nimport absent", "app.py:answer", r'last\):\n  File ".*app.py", line 2'),
        ("def answer(:", "app.py:answer", "SyntaxError"),
        ("raise SystemExit(2)", "app.py:answer", "SystemExit: 2"),
    ],
)
def test_what_cannot_be_loaded_is_named(text, written, cause):
    write({"app.py": text})
    with pytest.raises(BadInput, match=cause):
        loaded(written)


class Pipeline:
    def __init__(self, top):
        self.top = top

    def __call__(self, request):
        return str(self.top)


def test_callables_that_differ_only_in_settings_get_their_own_names_and_digests():
    def make(top):
        return lambda request: str(top)

    def ask(request, top):
        return str(top)

    callables = [build(top) for build in (make, Pipeline) for top in (1, 2)]
    callables += [partial(ask, top=top) for top in (1, 2)]
    functions = list(map(Serving(callables).function_of, callables))
    assert [each.name for each in functions] == [
        "lambda", "lambda (2)", "Pipeline", "Pipeline (2)", "ask", "ask (2)",
    ]  # fmt: skip
    assert len({each.code for each in functions}) == 6
    assert load(make(1)).code == functions[0].code


@pytest.mark.parametrize(
    ("cell", "is_edit"),
    [
        ("def helper(): return 'b'", True),
        ("STYLE = 'long'", True),
        ("def helper(): return dict(b='a')", True),
        ("def helper(): return dict(a='a')", False),
        ("answer({}); other = 1", False),
    ],
)
def test_a_notebook_cell_that_changes_what_a_function_uses_is_an_edit(cell, is_edit):
    notebook = {}
    exec("STYLE, calls = 'short', 0\ndef helper(): return dict(a='a')", notebook)
    exec("def answer(request):\n global calls\n calls += 1\n return helper(), STYLE", notebook)
    function = load(notebook["answer"])
    exec(cell, notebook)
    assert function.was_edited() is is_edit


def result_of(function, timeout=60):
    runner = Runner(lambda *_: None)
    runner.start(load(function), {"ticket": "t", "input": {"prompt": "Hi"}, "timeout": timeout})
    runner.wait(timeout, 0)
    runner.close()
    results, running = runner.to_send()
    assert running == []
    return json.loads(results["t"])


@dataclass
class Reply:
    text: str


async def later(request):
    await asyncio.sleep(0.02)
    return Reply(request["prompt"])


@pytest.mark.parametrize("function", [later, lambda request: later(request)])
def test_an_async_function_is_awaited_and_timed_to_its_end(function):
    result = result_of(function)
    assert result["answer"] == {"text": "Hi"} and result["total_ms"] >= 19


async def fails_later(request):
    raise KeyError("plan")


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (fails_later, "KeyError: 'plan'"),
        (lambda request: sys.exit(3), "SystemExit: 3"),
        (lambda request: iter("ab"), "Its answer can't be sent: it holds str_"),
        (lambda request: "a" * 5_000_000, "Its answer can't be sent: it is over 4 MB."),
    ],
)
def test_whatever_goes_wrong_is_that_answers_error(function, error):
    assert result_of(function)["error"].startswith(error)


def test_a_call_that_hangs_times_out():
    release = threading.Event()
    assert result_of(lambda request: release.wait(), timeout=0.01)["timed_out"]
    release.set()
    assert result_of(lambda request: asyncio.sleep(time.time()), timeout=0.01)["timed_out"]
