"""`unseat apply`, and the commands that read `unseat.yaml`, against a real installation."""

import json
import re
from pathlib import Path

import pytest

from tests.support.applications import returning
from tests.support.installation import database

FILE = """\
workload: NAME
prompts: prompts.csv
privacy: keep
providers:
  NAME:
    base_url: URL
    api_key: ${LAB_KEY}
arms:
  NAME-old:
    model: NAME/old
    price: {input: 1, output: 4}
  NAME-new:
    model: NAME/new
    system_prompt: Be kind.
incumbent: NAME-old
challengers: [NAME-new]
judge: NAME/judge
guidelines: |
  Be right.
  Be short.
checks:
  - {type: contains, value: reply, negate: false}
policy: {decided_by: judge, repeats: 1, probes: false, latency_days: 0}
"""
RUBRIC = "rubric: {judge: NAME/judge, pass_mark: 1, criteria: [{text: Polite, points: 2}]}\n"


@pytest.fixture
def write(remote, model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("LAB_KEY", "sk-first")
    questions = "".join(f"Question {number} of {tmp_path.name}\n" for number in range(20))
    Path("prompts.csv").write_text("prompt\n" + questions)

    def write(text=FILE):
        text = text.replace("NAME", tmp_path.name).replace("URL", model_server.url)
        Path("unseat.yaml").write_text(text)

    write()
    return write


@pytest.fixture
def audited(installation):
    def count():
        with database(installation.folder) as connection:
            return connection.execute("SELECT count(*) FROM accounts_auditentry").fetchone()[0]

    return count


def changes(result, name):
    assert result.exit_code == 0, result.output
    return result.stdout.replace(name, "NAME").splitlines()


def test_apply_shows_the_difference_and_twice_changes_nothing(
    write, command, remote, audited, monkeypatch, tmp_path
):
    name, before = tmp_path.name, audited()
    write(FILE + RUBRIC + "judge_instructions: Pick one.\n")
    planned = changes(command("apply", "--dry-run"), name)
    assert {"+ providers.NAME.api_key: a secret", "+ policy.repeats: 1"} < set(planned)
    assert (audited(), remote.workload_named(name)) == (before, None)

    assert changes(command("apply"), name)[:-1] == planned
    workload = remote.workload_named(name)
    assert (workload["guidelines"], workload["policy"]["repeats"]) == ("Be right.\nBe short.", 1)
    assert remote.arm(workload["incumbent"])["price"]["output"] == 4
    assert remote.get(f"workloads/{workload['id']}/acceptance/")["pass_mark"] == 1

    applied = audited()
    prompts = Path("prompts.csv")
    prompts.write_text(prompts.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert changes(command("apply"), name)[0] == "Nothing has changed."
    assert audited() == applied

    monkeypatch.setenv("LAB_KEY", "sk-second")
    prompts.write_text("prompt\nAnother question")
    write(
        FILE.replace("output: 4", "output: 5").replace("short", "warm").replace(" repeats: 1,", "")
    )
    assert changes(command("apply"), name)[:-1] == [
        "~ providers.NAME.api_key: a secret → another secret",
        "~ arms.NAME-old.price: input: 1.0, output: 4.0 → input: 1.0, output: 5.0",
        "~ guidelines:",
        "    - Be short.",
        "    + Be warm.",
        "- judge_instructions: Pick one.",
        "- policy.repeats: 1",
        "- rubric.judge: NAME/judge",
        "- rubric.pass_mark: 1.0",
        '- rubric.criteria: text: "Polite", points: 2.0',
        f"~ prompts: set {workload['replay_set']}, prompts, of 20 prompts → prompts.csv",
    ]
    assert changes(command("apply", "--dry-run"), name) == ["Nothing would change."]


def test_shown_metadata_may_come_with_the_prompts_that_have_it(write, command, remote, tmp_path):
    Path("prompts.csv").write_text("prompt,plan\nHello,gold")
    write(FILE + "shown_metadata: [plan]")
    assert "+ shown_metadata: plan" in changes(command("apply"), tmp_path.name)
    assert remote.workload_named(tmp_path.name)["shown_metadata"] == ["plan"]
    write(FILE + "shown_metadata: [tier]")
    assert "line 24: shown_metadata: No prompt of" in command("apply").output


def test_a_scoring_endpoint_is_not_saved_again(write, command, audited, tmp_path):
    endpoint = "scoring_endpoint:\n  url: URL\n  token: ${LAB_KEY}\n"
    write(FILE + endpoint)
    assert "+ scoring_endpoint.token: a secret" in changes(command("apply"), tmp_path.name)
    before = audited()
    write(FILE + endpoint + "monthly_volume: 9")
    assert changes(command("apply"), tmp_path.name)[:-1] == ["+ monthly_volume: 9"]
    assert audited() == before + 1


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (
            "system_prompt: Be kind.",
            "temperature: 9",
            r"line 14: arms\.\S+\.temperature: It must be 2",
        ),
        ("[NAME-new]", "[nwe]", r"line 16: challengers\[1\]: “nwe” is neither one of your"),
        ("base_url: URL", "base_url: lab", r"line 6: providers\.\S+\.base_url: Enter an address"),
        ("repeats: 1", "bar: 0.9", r"line 23: policy: `target` \(0.6\) must be above `bar`"),
        ("checks:", RUBRIC.replace(": 1", ": 3") + "checks:", r"line 21: rubric.pass_mark: Give"),
        ("prompts.csv", "none.csv", "line 2: none.csv can't be read"),
        ("keep", "keep\nimport_options: {prompt_column: q}", "line 2: prompts.csv: "),
    ],
)
def test_what_the_server_refuses_is_named_by_its_line_and_changes_nothing(
    write, command, audited, old, new, refusal
):
    before = audited()
    write(FILE.replace(old, new))
    result = command("apply")
    assert (result.exit_code, audited()) == (1, before)
    assert re.match(f"Error: unseat.yaml, {refusal}", result.stderr), result.stderr


def test_evaluate_needs_no_flags_and_the_file_cannot_promote(
    write, command, model_server, tmp_path
):
    started = command("evaluate", input="y\n")
    verdict = re.search(r"Evaluation (\d+) has started", started.stdout)
    assert verdict, started.output
    sent = [request for request in model_server.requests if request.model == "new"]
    assert {request.messages[0]["content"] for request in sent} == {"Be kind."}
    assert {request.headers["authorization"] for request in sent} == {"Bearer sk-first"}

    write(FILE.replace("Be short.", "Be warm."))
    assert "Apply these changes?" in command("evaluate", input="n\n").stderr
    assert "    + Be warm." in changes(command("apply", "--dry-run"), tmp_path.name)

    write(FILE.replace("incumbent: NAME-old", "incumbent: NAME-new"))
    assert re.search("line 15: .* only a promotion or a rollback", command("apply").stderr)
    assert "Set it in unseat.yaml instead" in command("evaluate", "--privacy", "keep").stderr


def test_an_endpoint_gets_its_template_secret_headers_version_and_price(
    write, command, remote, model_server, tmp_path
):
    def arm(name):
        return f"""  NAME-{name}:
    url: URL/answer
    headers: {{Authorization: "Bearer ${{LAB_KEY}}", X-Variant: {name}}}
    request_template: {{question: "{{{{prompt}}}}", release: "{{{{model}}}}"}}
    answer_path: result.text
    version: 2.10
    price: {{per_call: 0.004}}
"""

    model_server.answer = lambda request: returning({"result": {"text": "A reply"}})
    write(re.sub(r"(?s)(?<=arms:\n).*(?=incumbent)", arm("old") + arm("new"), FILE))
    started = command("evaluate", "--yes")
    assert started.exit_code == 0, started.output
    assert "sk-first" not in started.output
    seen = {
        (r.headers["authorization"], r.headers["x-variant"], r.body["release"], *r.body)
        for r in model_server.requests
        if r.path.endswith("/answer")
    }
    assert seen == {("Bearer sk-first", v, "2.10", "question", "release") for v in ("old", "new")}
    evaluation = re.search(r"Evaluation (\d+)", started.stdout)[1]
    assert {row["text"] for row in remote.rows(f"evaluations/{evaluation}/answers/")} == {"A reply"}
    incumbent = remote.workload_named(tmp_path.name)["incumbent"]
    assert remote.arm(incumbent)["price"]["per_call"] == 0.004
    assert changes(command("apply"), tmp_path.name)[0] == "Nothing has changed."


@pytest.mark.slow
def test_check_reads_the_file_and_changes_no_workload(
    write, remote, command, monkeypatch, tmp_path
):
    priced = "    price: {input: 1, output: 4}\n"
    file = FILE.replace(
        "  NAME-new:\n    model: NAME/new\n", f"  NAME-new:\n    model: NAME/weak\n{priced}"
    )
    file = file.replace("incumbent:", f"  NAME-judge:\n    model: NAME/judge\n{priced}incumbent:")
    file = file.replace("judge: NAME/judge", "judge: NAME-judge")
    write(file)
    assert command("check").exit_code == 10  # an admin's, which makes the workload
    before = remote.workload_named(tmp_path.name)
    token = command("token", "add", "ci", "--workload", tmp_path.name, "--spend-cap", "5").stdout
    monkeypatch.setenv("UNSEAT_TOKEN", token.strip())
    monkeypatch.delenv("LAB_KEY")

    loosened = file.replace("Be right.", "Anything goes.").replace("Be kind.", "Be terse.")
    write(loosened)
    assert command("check", "--markdown", "report.md").exit_code == 10
    assert f"- After: `{tmp_path.name}-new, new prompt`" in Path("report.md").read_text()
    assert "can only run checks" in command("apply", "--yes").stderr

    alone = loosened.replace("challengers: [NAME-new]\n", "")
    write(alone)
    assert command("check").stdout.startswith("Nothing has changed")
    write(alone.replace("incumbent: NAME-old", "incumbent: NAME-new"))
    assert command("check").exit_code == 10
    write(loosened.replace("input: 1", "input: 0"))
    assert "can't change the price" in command("check").stderr
    assert remote.workload_named(tmp_path.name) == before


@pytest.mark.slow
def test_check_serves_the_files_functions(write, command, monkeypatch, tmp_path):
    code = "def {}(call):\n    print('Hi')\n    return 'A {} reply to ' + call['prompt']\n"
    Path("checked.py").write_text(code.format("old", "plain") + code.format("new", "worse"))
    file = FILE.replace("incumbent: NAME-old", "incumbent: checked.py:old")
    priced = "  NAME-judge:\n    model: NAME/judge\n    price: {input: 1, output: 4}\n"
    file = file.replace("incumbent:", f"{priced}incumbent:").replace(
        ": NAME/judge\ng", ": NAME-judge\ng"
    )
    write(file.replace("[NAME-new]", '["checked.py:new"]'))
    done = command("check", "--timeout", "60")
    assert done.exit_code == 10, done.stderr
    token = command("token", "add", "ci", "--workload", tmp_path.name, "--spend-cap", "5").stdout
    monkeypatch.setenv("UNSEAT_TOKEN", token.strip())
    done = command("check", "--timeout", "60", "--json")
    assert done.exit_code == 10 and json.loads(done.stdout)["regression"], done.stderr


@pytest.mark.slow
def test_a_check_accounts_for_each_of_several_challengers(write, command):
    code = "def {0}(call):\n    return 'A {0} reply to ' + call['prompt']\n"
    Path("several.py").write_text("".join(map(code.format, ["plain", "better", "worse", "last"])))
    file = FILE.replace("incumbent: NAME-old", "incumbent: several.py:plain")
    names = ["several.py:better", "several.py:worse", "several.py:last"]
    write(file.replace("[NAME-new]", json.dumps(names)))
    done = command("check", "--timeout", "60", "--markdown", "report.md", "--junit", "report.xml")
    assert done.exit_code == 10, done.stderr
    for told in (done.stdout, Path("report.md").read_text(), Path("report.xml").read_text()):
        assert "Before that, several.py:better: No regression." in told
        assert "Not checked, since this one did not pass: several.py:last." in told
    assert "- After: `several.py:worse" in Path("report.md").read_text()
