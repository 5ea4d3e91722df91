"""Files as people save them."""

import csv
import gzip
import io
import json
import zipfile
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_sets import limits
from replay_sets.models import Prompt, ReplaySet
from replay_sets.reading import json_records
from replay_sets.reading.shapes import Layout
from replay_sets.reading.survey import PromptFile

ROWS = [["Say hi, twice; then\nstop", "chat"], ['She said "grüß"', "chat"], ["007", "code"]]
RECORDS = [{"prompt": prompt, "category": category} for prompt, category in ROWS]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def workbook(*sheets):
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def parquet(records):
    import pyarrow.parquet

    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), out)
    return out.getvalue()


def texts(records):
    return [record["messages"][-1]["content"] for record in records]


WHOLE = [["prompt", "category"], *ROWS]
CLEAN = table(WHOLE)
FORMS = {
    "bom.csv": lambda: "\ufeff" + CLEAN,
    "crlf.csv": lambda: CLEAN.replace("\n", "\r\n"),
    "semicolons.csv": lambda: table(WHOLE, delimiter=";"),
    "tabs.tsv": lambda: table(WHOLE, delimiter="\t"),
    "header.csv": lambda: table([["Prompt ", " CATEGORY"], *ROWS]),
    "title.csv": lambda: "Prompts, March; final\n\n" + CLEAN,
    "bracket-title.csv": lambda: "[Internal] prompts\n" + CLEAN,
    "padded-title.csv": lambda: table([["Export", ""], *WHOLE], delimiter=";"),
    "blank-rows.csv": lambda: table([[], WHOLE[0], ["", ""], *ROWS, [], [" "]]),
    "typed.csv": lambda: CLEAN.replace(",c", ", c"),
    "spare-columns.csv": lambda: table([[*row, "", ""] for row in WHOLE]),
    "zipped.csv.gz": lambda: gzip.compress(CLEAN.encode()),
    "lines.jsonl": lambda: "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "list.json": lambda: json.dumps(RECORDS, indent=2),
    "page.json": lambda: json.dumps({"data": RECORDS, "meta": {"page": 1}}),
    "book.xlsx": lambda: workbook([["Notes"]], [["Title"], [], *WHOLE]),
    "table.parquet": lambda: parquet(RECORDS),
    "table.parquet.gz": lambda: gzip.compress(parquet(RECORDS)),
}


@pytest.mark.parametrize("filename", FORMS)
def test_each_form_gives_the_clean_files_prompts_and_hash(upload, exported, filename):
    clean, other = upload(CLEAN, "clean.csv").json(), upload(FORMS[filename](), filename).json()
    assert (other.get("status"), other.get("sha256")) == ("ready", clean["sha256"]), other
    assert texts(exported(other["id"])) == [prompt for prompt, _ in ROWS]


def test_one_column_keeps_commas_semicolons_and_line_breaks(imported):
    content = 'prompt\nred, green; blue\n"one, two\nthree"\na;b\tc\n'
    assert texts(imported(content, "p.csv")) == ["red, green; blue", "one, two\nthree", "a;b\tc"]


def test_a_cell_that_says_prompt_is_no_header(imported):
    assert texts(imported("question,kind\na,prompt\nb,other\n", "p.csv")) == ["a", "b"]


def test_text_that_looks_like_something_else_stays_text(imported):
    prompts = ["007", "NA", "null", "1e3", "TRUE", "[1]", '{"role": "x"}', "y" * 140_000]
    prompts.append("Hello {{ name }} {% raw %} {0} $user")
    assert texts(imported(table([["prompt"], *zip(prompts)]), "p.csv")) == prompts


def test_unicode_line_ends_stay_inside_a_prompt(imported):
    assert texts(imported('{"prompt": "a\u2028b\x85c"}\n')) == ["a\u2028b\x85c"]


def test_nul_and_lone_surrogates_are_replaced(imported):
    [record] = imported([{"prompt": "a\0b\ud800", "id": "\0", "category": "\udfff"}])
    assert (texts([record]), record["id"], record["category"]) == (["a�b�"], "�", "�")
    assert texts(imported("prompt\na\0b\n", "p.csv")) == ["a�b"]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else {}


def locked_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.infolist()[0].flag_bits |= 1
    return file.getvalue()


GOOD = '{"prompt": "fine"}\n'
REFUSED = {
    "broken": (GOOD * 2 + '{"prompt": "cut\n' + GOOD * 497, "p.jsonl", "Line 3: the JSON"),
    "unclosed": (GOOD * 2 + '{"prompt": "a"\n' + GOOD, "p.jsonl", "Line 3: the JSON"),
    "number": (GOOD + '{"prompt": 5}', "p.jsonl", "Line 2: `prompt` must be text"),
    "no object": (GOOD + "[1]", "p.jsonl", "Line 2: it must be a JSON object"),
    "no prompt": (GOOD + '{"other": "x"}', "p.jsonl", "Line 2: it is not clear"),
    "role": ('{"messages": [{"role": [], "content": "x"}]}', "p.jsonl", "needs a `role`"),
    "check": ('{"prompt": "x", "checks": [{"type": "no"}]}', "p.jsonl", "Line 1: its checks"),
    "cut list": ('[{"prompt": "a"},\n{"prompt": "b"}', "p.json", "Line 2: the JSON list"),
    "legacy": ("prompt\ncafé\n".encode("cp1252"), "p.csv", "Save it as UTF-8"),
    "utf-16": ("prompt\nx\n".encode("utf-16-le"), "p.csv", "Save it as UTF-8"),
    "open quote": ('prompt,id\na,1\n"b,2\nc,3\n', "p.csv", "Line 3: the CSV is broken"),
    "wide row": ("prompt,id\na,b,1\n", "p.csv", "Line 2 has more cells"),
    "cut line": (GOOD + '{"prompt": "cut\n' + GOOD, "p.jsonl", "is cut off"),
    "after a tall cell": ('prompt,id\n"a\nb",1\na,b,1\n', "p.csv", "Row 3 (line 4) has more"),
    "twice": ("prompt,Prompt\na,b\n", "p.csv", "two columns have one name"),
    "ambiguous": ("question,text\na,b\n", "p.csv", "The columns are: question, text"),
    "empty": ("", "p.csv", "holds no prompts"),
    "all left out": ('{"prompt": " "}', "p.jsonl", "Line 1: its prompt is empty"),
    "cut gzip": (gzip.compress(GOOD.encode() * 99)[:-12], "p.gz", "damaged or cut short"),
    "zip": (b"PK\x03\x04 no more", "p.xlsx", "not a sound XLSX"),
    "locked zip": (locked_workbook(), "p.xlsx", "not a sound XLSX"),
    "wide header": (",".join(["prompt", *map(str, range(2000))]), "p.csv", "2,000 columns"),
    "endless cell": (gzip.compress(b'"' + (b"a" * 10**6 + b"\n") * 33, 1), "p.gz", "longer than"),
    "parquet": (b"PAR1 no more", "p.parquet", "Parquet file is damaged"),
    "deep": ('{"prompt": ' + "[" * 100_000, "p.jsonl", "nested more than 64"),
    "deep tool": ([{"prompt": "x", "tools": [{"name": "t", "parameters": nested(70)}]}], "p", "64"),
    "huge": (
        [{"prompt": "x", "tools": [{"name": "t", "parameters": {"a": 10**30}}]}],
        "p",
        "large",
    ),
    "long": ([{"prompt": "x" * 4_000_001}], "p.jsonl", "the limit is 4,000,000"),
    "endless row": (gzip.compress(b'{"a": "' + b"a" * 40_000_000, 1), "p.gz", "longer than"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_refused_with_its_cause_and_nothing_is_stored(upload, case):
    content, filename, cause = REFUSED[case]
    response = upload(content, filename)
    assert response.status_code == 400
    assert cause in response.json()["file"][0]
    assert not ReplaySet.objects.exists() and not Prompt.objects.exists()


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("FILE_BYTES", "file is over"), ("ROWS", "rows"), ("DECOMPRESSED_BYTES", "decompressed")],
)
def test_limits(upload, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 50)
    assert cause in upload(gzip.compress(GOOD.encode() * 60), "p.gz").json()["file"][0]


def test_a_named_column_settles_an_ambiguous_file(imported, upload):
    content = "Title\nquestion;text;Task type\na;b;c\n"
    [record] = imported(content, "p.csv", prompt_column="text", category_column="task type")
    assert (texts([record]), record["category"]) == (["b"], "c")
    refusal = upload(content, "p.csv", prompt_column="text", category_column="kind").json()
    assert refusal == {"file": ["No row has a column `kind`."]}


def test_an_export_imports_to_the_same_hash(api, upload):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    schema = {"name": "r", "schema": {"properties": {"why": {}, "a": {}}}}
    record = {
        "messages": [{"role": "user", "content": [{"type": "text", "text": "What?"}, image]}],
        "tools": [
            {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}
        ],
        "response_format": {"type": "json_schema", "json_schema": schema},
        "checks": [{"type": "contains", "value": ["cat"]}],
        "reference": "A cat",
    }
    first = upload([record, {"prompt": "two", "id": 7}]).json()
    export = b"".join(api.get(f"/api/v1/replay-sets/{first['id']}/export/").streaming_content)
    assert json.loads(export.splitlines()[0]) == record | {"id": "p1", "category": ""}
    assert upload(export).json()["sha256"] == first["sha256"] == sha256(export).hexdigest()


def test_the_csv_export_opens_as_text_and_imports_again(api, upload):
    first = upload([{"prompt": '=HYPERLINK("x")'}]).json()
    export = b"".join(api.get(f"/api/v1/replay-sets/{first['id']}/export/csv/").streaming_content)
    [row] = csv.DictReader(io.StringIO(export.decode("utf-8-sig")))
    assert row["prompt"] == '\'=HYPERLINK("x")'
    assert upload(export, "p.csv").json()["sha256"] == first["sha256"]


def test_the_same_content_is_reused_when_asked(upload):
    first = upload(RECORDS).json()
    for again in (upload(RECORDS, reuse=True), upload(CLEAN, "p.csv", reuse=True)):
        assert (again.status_code, again.json()["id"]) == (200, first["id"])
    wider = upload([record | {"seed": 1} for record in RECORDS], reuse=True).json()
    assert wider["id"] == first["id"] and "`seed`" in wider["report"]["notes"][0]["note"]
    assert ReplaySet.objects.count() == 1
    assert upload(RECORDS[:2], reuse=True).status_code == 201


def test_a_preview_counts_what_is_left_out_and_stores_nothing(upload):
    shown = upload([*RECORDS, RECORDS[0], {"prompt": ""}], to="preview/").json()
    assert (shown["prompt_count"], shown["columns"]) == (3, ["prompt", "category"])
    assert shown["report"]["left_out"] == [
        {"reason": "its prompt is empty", "count": 1, "first": ["Line 5"]}
    ]
    assert [each["count"] for each in shown["examples"]] == [2, 1, 1]
    assert not ReplaySet.objects.exists()


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1)).filter(str.strip),
        min_size=1,
        unique=True,
    )
)
def test_json_is_read_whole_wherever_the_window_ends(prompts):
    content = json.dumps([{"prompt": each, "n": -1.5e3, "ok": None} for each in prompts]).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "CHUNK", 7)
        survey = (file := PromptFile(io.BytesIO(content), "", Layout(), images=True)).read()
        assert [
            item.messages[0]["content"]
            for _, item in file.items(dict.fromkeys(range(survey.rows), 1))
        ] == prompts
