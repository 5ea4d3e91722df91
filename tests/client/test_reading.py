"""Reading `unseat.yaml`, with no server."""

import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from config.workload_schema import schema
from tests.support.installation import ROOT
from unseat import BadInput, Contestant
from unseat.workload_file import SCHEMA
from unseat.workload_file.reading import WorkloadFile

START = "workload: Support\nprompts: p.csv\nprivacy: keep\nincumbent: a\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def read(text, path=Path("unseat.yaml")):
    path.write_text(text)
    return WorkloadFile(path)


def test_the_schema_is_current():
    assert json.loads(SCHEMA.read_text()) == schema(), "Run: python -m config.workload_schema"
    Draft202012Validator.check_schema(schema())


def test_an_arm_has_the_settings_of_a_contestant():
    keys = set(schema()["properties"]["arms"]["additionalProperties"]["properties"])
    settings = {each.name for each in fields(Contestant)} - {"target", "name"}
    assert keys - {"model", "url", "function", "system_prompt_file"} == settings


def test_init_writes_a_file_that_is_valid_with_and_without_its_comments(command):
    assert command("init").exit_code == 0
    text = Path("unseat.yaml").read_text()
    assert Path("unseat.schema.json").read_text() == command("schema").stdout
    assert read(text).settings() == {"incumbent": "openai/gpt-6.2-sol"}
    assert "rubric" in read(re.sub(r"(?m)^# (?=[a-z_]+:|  )", "", text)).settings()

    again = command("init")
    assert (again.exit_code, "File exists" in again.output) == (1, True)


def test_the_manual_has_every_key_and_a_valid_example():
    manual = (ROOT / "docs/workload-file.md").read_text()
    read(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    top = schema()["properties"]
    nested = (top[name]["additionalProperties"]["properties"] for name in ("arms", "providers"))
    keys = {key.removesuffix("_file") for section in (top, *nested) for key in section}
    assert [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        (
            "chalengers: [b]",
            "line 5: The file has no key “chalengers”. Did you mean “challengers”?",
        ),
        ("arms:\n  b:\n    modle: x/y", "line 7: arms.b has no key “modle”. Did you mean “model”?"),
        ("policy:\n  bar: 0.5\n  spend_cap: 3", "line 7: policy has no key “spend_cap”. Did you"),
        ("checks:\n- type: words\n  maximum: 3", "line 7: checks[1] has no key “maximum”."),
        ("checks:\n- type: word", "line 6: checks[1].type must be one of: json,"),
        ("policy:\n  bar: 0,55", "line 6: policy.bar must be a number."),
        ("policy:\n  spend_cap_usd: $5", "line 6: policy.spend_cap_usd must be a number."),
        ("policy:\n  repeats: 11", "line 6: policy.repeats: 11 is greater than the maximum of 10."),
        ("challengers: b", "line 5: challengers must be a list."),
        (
            "arms:\n  b: {temperature: 1}",
            "line 6: arms.b needs exactly one of: model, url, function.",
        ),
        ("arms:\n  b:\n    model: x/y\n    answer_path: a", "line 8: arms.b.answer_path goes only"),
        ("rubric:\n  judge: j", "line 5: rubric needs: pass_mark, criteria."),
        ("judge: a\njudge: b", "line 6: “judge” is on line 5 already."),
        ("policy:\n\tbar: 1", "line 6: This is not valid YAML"),
        ("guidelines: {{ prompt }}", "line 5: Put quotes around text that starts with {"),
        ("guidelines: !include a.md", "line 5: Tags such as !include mean nothing here."),
        ("judge:\xa0j\npolicy: {}", "line 6: This is not valid YAML"),
        ("guidelines: a\x00", "line 5: It holds a control character."),
    ],
)
def test_a_mistake_is_refused_by_its_line(text, refusal):
    with pytest.raises(BadInput) as refused:
        read(START + text)
    assert str(refused.value).startswith(f"unseat.yaml, {refusal}")


@pytest.mark.parametrize(
    "text",
    [
        "providers:\n  lab: {base_url: x, api_key: sk-secret}",
        "arms:\n  b: {url: 'http://a', headers: {Authorization: Bearer sk-secret}}",
        "arms:\n  b: {url: 'http://a', headers: {X-Api-Key: sk-secret}}",
        "scoring_endpoint:\n  {url: x, token: sk-secret}",
    ],
)
def test_a_key_that_is_written_out_is_refused_and_not_repeated(text):
    with pytest.raises(BadInput, match=r"line 6: .* must name a variable") as refused:
        read(START + text)
    assert "sk-secret" not in str(refused.value)


def test_values_stay_as_written_wherever_text_is_meant():
    file = read(
        START
        + """
challengers: [2.10, no]
checks:
  - {type: contains, value: [007, 1e3, TRUE], negate: yes}
  - {type: language, value: no}
guidelines: Costs ${PRICE}
rubric:
policy: {alpha: 1e-2, probes: off, repeats: "2"}
arms:
  2.10: &app {url: "http://a", version: 2.10, request_template: {n: 1, at: 12:30, none: null}}
  no: {version: 2027-01-02, <<: *app}
"""
    )
    assert file.challengers == ["2.10", "no"]
    assert file.settings() == {
        "incumbent": "a",
        "checks": [
            {"type": "contains", "value": ["007", "1e3", "TRUE"], "negate": True},
            {"type": "language", "value": "no"},
        ],
        "guidelines": "Costs ${PRICE}",
        "policy": {"alpha": 0.01, "probes": False, "repeats": 2},
    }
    first, second = map(file.contestant, file.challengers)
    assert (first.version, second.version) == ("2.10", "2027-01-02")
    assert second.request_template == {"n": 1, "at": "12:30", "none": None}


def test_paths_start_at_the_files_folder_and_variables_are_read_when_needed(monkeypatch):
    Path("team").mkdir()
    Path("team/system.txt").write_text("Be kind.", encoding="utf-8-sig")
    arms = """arms:
  a: {model: x/y, system_prompt_file: system.txt}
  b: {function: "app.py:answer"}
  c:
    url: http://a/app.py:answer
    headers:
      Authorization: Bearer ${APP_TOKEN}
"""
    file = read(START + arms, Path("team/unseat.yaml"))
    assert file.contestant("a") == Contestant("x/y", name="a", system_prompt="Be kind.")
    assert file.contestant("b").target.name == "app.py:answer"
    assert file.contestant("b").target.file == Path("team/app.py").resolve()
    assert file.functions() == [file.contestant("b")]
    with pytest.raises(BadInput, match=r"line 11: The variable APP_TOKEN is not set\."):
        file.contestant("c")
    monkeypatch.setenv("APP_TOKEN", "sk-secret\n")
    endpoint = file.contestant("c")
    assert endpoint.target == "http://a/app.py:answer"
    assert endpoint.headers == {"Authorization": "Bearer sk-secret"}
    assert "sk-secret" not in repr(endpoint)
