import csv
import gzip
import json
import math

import pytest
from click.testing import CliRunner

from common.spreadsheets import csv_lines
from reviews.models import Vote
from unseat.cli import app

CLEAN = "left,right,winner\nnew é,old,left\nold,new é,right\nnew é,old,tie\nold,new é,left\n"
BATTLES = [
    {"model_a": "new é", "model_b": "old", "winner": "model_a"},
    {"model_a": "old", "model_b": "new é", "winner": "model_b"},
    {"model_a": "new é", "model_b": "old", "winner": "tie (bothbad)"},
    {"model_a": "old", "model_b": "new é", "winner": "model_a"},
]


def analyze(path, *options):
    return CliRunner().invoke(app, ["analyze", str(path), *options])


def report(path):
    result = analyze(path, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "votes"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def test_the_scores_of_llmfao_are_reproduced(public_data):
    found = report(public_data / "llmfao" / "crowd-comparisons.csv")
    with (public_data / "llmfao" / "llmfao-golden.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["algorithm"] == "bradley_terry"]
    total = sum(math.exp(arm["strength"]) for arm in found["arms"])
    shares = {arm["name"]: math.exp(arm["strength"]) / total for arm in found["arms"]}
    assert (found["votes"], found["prompts"]) == (8931, 13)
    assert shares == pytest.approx({row["item"]: float(row["score"]) for row in rows}, rel=1e-4)
    assert list(shares.values()) == sorted(shares.values(), reverse=True)


def test_the_win_rates_of_arena_hard_are_reproduced(public_data):
    baseline, *others = report(public_data / "arena-hard/v0.1/arena_hard_battles.jsonl")["arms"]
    implied = [1 / (1 + math.exp(baseline["strength"] - arm["strength"])) for arm in others]
    assert [arm["name"] for arm in others] == ["gpt-4-0613", "gpt-3.5-turbo-0125"]
    assert implied == pytest.approx([0.3790, 0.2334], abs=5e-5)
    assert implied == pytest.approx([arm["win_rate"] for arm in others])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffVotes\r\n\r\n Left ;Right;Winner\r\n"
        + CLEAN.partition("\n")[2].replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace("new é", "new\xa0e\u0301 ", 1).replace("tie", "Both bad"),
        CLEAN.replace("old,left", "old,new é"),
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie\n"
        "new é,old,1,0,0\nold,new é,0,1,0\nnew é,old,0,0,1\nold,new é,1,0,0\n",
        json.dumps(BATTLES, indent=2),
        gzip.compress("\n".join(map(json.dumps, BATTLES)).encode(), mtime=0),
    ],
    ids=["spreadsheet", "typed", "winner by name", "flags", "list", "gzipped lines"],
)
def test_every_layout_gives_the_same_ranking(saved, content):
    assert report(saved(content)) == report(saved(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no votes"),
        (CLEAN + "new,old,maybe\n", 'Line 6: `winner` is "maybe"'),
        (CLEAN + "new,,left\n", "Line 6: `right` must name a model"),
        ("one,two\n1,2\n", "needs `model_a`"),
        ('{"model_a": "a", "model_b": "b", "winner": {}}', "Line 1: `winner` must be text"),
        ("challenger,incumbent,score\n1,2,0.7\n", "Line 2: `score` must be"),
        ("challenger,incumbent,score,status\n1,2,1,gone\n", "Line 2: `status` must be"),
        ("[1]", "must be a JSON object"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        ("left,right,winner\n" + "".join(f"a,{n},tie\n" for n in range(500)), "500 models"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_the_cause(saved, content, message):
    result = analyze(saved(content))
    assert result.exit_code == 1
    assert message in result.stderr


def test_an_evaluations_own_export_gives_the_votes_that_count(arena, api, saved):
    evaluation = arena.start(prompts=4)
    arena.vote()
    first, second, *_ = Vote.objects.order_by("pk")
    Vote.objects.filter(pk=first.pk).update(status="withdrawn", score=0, awaits_second=False)
    Vote.objects.filter(pk=second.pk).update(
        kind="check", score=0, passed=False, awaits_second=False
    )
    address = f"/api/v1/evaluations/{evaluation.pk}/votes/?type="
    lines, sheet = (
        report(saved(b"".join(api.get(address + form).streaming_content)))
        for form in ("jsonl", "csv")
    )
    assert lines == sheet
    assert (lines["votes"], lines["prompts"]) == (2, 2)
    assert [(arm["name"], arm["win_rate"]) for arm in lines["arms"]] == [
        (arena.arm("new").name, 1),
        (arena.arm("old").name, 0),
    ]


def test_a_missing_file(tmp_path):
    assert "No such file" in analyze(tmp_path / "missing.csv").stderr


def test_groups_sweeps_and_self_votes_are_reported(saved):
    found = report(saved("left,right,winner\na,b,left\nc,d,tie\nc,c,tie\n"))
    assert (found["votes"], found["groups"]) == (2, 2)
    for words, note in zip(["never met", "every vote", "itself"], found["notes"], strict=True):
        assert words in note


def test_names_stay_text_in_the_table(saved):
    output = analyze(saved("left,right,winner\n[bold]a:smile:,b\x1b[2J,tie\n")).stdout
    assert "[bold]a:smile:" in output
    assert "\x1b" not in output


def test_names_that_the_csv_export_guarded_come_back_unchanged(saved):
    rows = [["-new", "@old", score] for score in (1, 0, 1)]
    header = ["challenger_name", "incumbent_name", "score", "challenger"]
    export = "".join(csv_lines(header, [[*row, 1] for row in rows]))
    assert [arm["name"] for arm in report(saved(export))["arms"]] == ["-new", "@old"]
