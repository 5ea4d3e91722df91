"""The reports that `unseat check` writes, whatever the models wrote, and what it records."""

import json
import subprocess
from xml.etree.ElementTree import fromstring

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from unseat import revision
from unseat.check_reports.junit import junit
from unseat.check_reports.markdown import markdown
from unseat.check_reports.result import PAIR_PARTS, Result
from unseat.cli import app

LIVE = "@octocat #12 ![x](http://x.test/x.png) <img src=x> http://x.test"
TEXTS = [
    LIVE,
    *(
        f"{before}{'`' * n}{end}{LIVE}"
        for n in (1, 4, 300)
        for before, end in [("", "\n"), ("a\r   ", "\r")]
    ),
    f"{'a ' * 50}````\n{LIVE}",
    f"</details> --> ]]> | \\` \x00\x1b[2J\ufffe\ud83d\u2028````\u2028{LIVE} [[ATTACHMENT|/x]]",
    f"{LIVE}\n" + "````\n😀" * 20_000,
]


def result_with(text):
    pair = dict.fromkeys([*PAIR_PARTS, "prompt_id", "category"], text)
    gates = [
        {"name": "cost", "status": each, "detail": text} for each in ("pass", "fail", "skipped")
    ]
    report = {"regression": True, "summary": text, "verdict": {"gates": gates}}
    check = {
        "url": "https://unseat.test/verdicts/1/",
        "incumbent_name": text,
        "challenger_name": text,
    }
    return Result(text[:200], text, text, check, report | {"worst_pairs": [pair] * 5})


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text_stays_text_in_both_reports(text):
    comment = markdown(result_with(text))
    assert len(comment.encode()) < 65_536
    blocks = MarkdownIt().parse(comment.partition("\n")[2])
    tokens = [token for block in blocks for token in block.children or [block]]
    outside_code = "".join(t.content for t in tokens if t.type not in ("fence", "code_inline"))
    assert not [word for word in ("octocat", "#12", "x.test", "img") if word in outside_code]
    assert [t.attrs["href"] for t in tokens if t.type == "link_open"] == [
        "https://unseat.test/verdicts/1/"
    ]
    assert outside_code.count("<details") == outside_code.count("</details>") > 2
    assert any("@octocat" in token.content for token in tokens if token.type == "fence")
    assert comment.partition("\n")[0].count(">") == 1

    written = junit(result_with(text))
    (suite,) = fromstring(written.encode())
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == list("4201")
    assert LIVE in suite.find("testcase/failure").text
    assert "[[ATTACHMENT|" not in written


def test_an_error_replaces_an_earlier_report(tmp_path, closed_port):
    comment, tests = tmp_path / "report.md", tmp_path / "new" / "report.xml"
    comment.write_text("No regression")
    arguments = ["check", "--workload", "Support", "--challenger", "a/b", "--commit", "abc"]
    environment = {"UNSEAT_URL": closed_port, "UNSEAT_TOKEN": "token"}
    done = CliRunner().invoke(
        app, [*arguments, f"--markdown={comment}", f"--junit={tests}"], env=environment
    )
    assert done.exit_code == 1
    assert comment.read_text().startswith(
        "<!-- unseat check: Support -->\n\n## ⚠️ The check could not"
    )
    assert "did not answer" in fromstring(tests.read_bytes()).find(".//error").text


def test_the_revision_is_the_pull_requests_or_else_gits(tmp_path, monkeypatch):
    for name in (*revision.COMMIT_VARIABLES, *revision.BRANCH_VARIABLES, "GITHUB_EVENT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    assert (revision.commit(), revision.branch()) == ("", "")
    author = "-c user.name=A -c user.email=a@example.com"
    subprocess.run(
        f"git init -qb terse && git {author} commit -qm a --allow-empty", shell=True, check=True
    )
    head = (tmp_path / ".git/refs/heads/terse").read_text().strip()
    assert (revision.commit(), revision.branch()) == (head, "terse")

    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"head": {"sha": "abc"}}}))
    github = {"EVENT_PATH": "event.json", "SHA": "merge", "HEAD_REF": "fix", "REF_NAME": "7/merge"}
    for name, value in github.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    assert (revision.commit(), revision.branch()) == ("abc", "fix")
