"""A table's cells mean what they show, and Unseat's own CSV comes back as it left."""

import csv
import gzip
import io
import zipfile
from datetime import date, time, timedelta
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.spreadsheets import inert, restored
from replay_sets.reading.errors import Unreadable
from replay_sets.reading.unread import BESIDE_ROWS, names_in

FJORD = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Name a fjord."}]


def table(*rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def texts(items):
    return [item.messages[-1]["content"] for item in items]


@pytest.mark.parametrize(
    "file",
    [
        Path("tables/turns-as-json.csv"),
        Path("tables/turns-as-python.csv"),
        table(["prompt"], [str(FJORD)]),
        table(["prompt"], [str({"messages": FJORD})]),
        table(["question"], [str(FJORD).replace("}, {", "}\n {")]),  # as NumPy prints it
    ],
)
def test_a_cell_of_turns_is_a_conversation(read, file):
    assert read(file)[0][0].messages == FJORD


def test_a_list_of_turns_that_is_cut_off_is_noted(read):
    _, [note] = read(table(["prompt"], [str(FJORD)[:-9]]))
    assert "no whole list" in note


def test_other_lists_in_a_cell_stay_text(read):
    cells = ['[{"role": "admin", "content": "x"}]', '[{"type": "fig"}]', "[[1], [2]]", "['a' + b]"]
    for header in ("prompt", "question"):
        assert texts(read(table([header], *zip(cells)))[0]) == cells


@pytest.mark.parametrize(
    "choices",
    [
        '["Geiranger", "Sahara"]',
        "['Geiranger' 'Sahara']",
        '{"A": "Geiranger", "B": "Sahara"}',
        '{"text": ["Geiranger", "Sahara"], "label": ["A", "B"]}',
    ],
)
def test_choices_reach_the_prompt(read, choices):
    [reported], _ = read(Path("tables/choices.jsonl"))
    [item], _ = read(table(["question", "choices"], ["Which of these is a fjord?", choices]))
    assert texts([item, reported]) == ["Which of these is a fjord?\n\nA) Geiranger\nB) Sahara"] * 2


@pytest.mark.parametrize(
    ("choices", "listed"),
    [
        (["A. x", "B. y"], "A. x\nB. y"),
        (["(a) x", "(b) y"], "(a) x\n(b) y"),
        (["1. x", "2. y"], "1. x\n2. y"),
        ({"A": "A)21", "B": "B)22"}, "A)21\nB)22"),
        (["1.5", "2.5"], "A) 1.5\nB) 2.5"),
        (["E. coli", "B. cereus"], "A) E. coli\nB) B. cereus"),
    ],
)
def test_choices_are_labelled_once(read, choices, listed):
    assert texts(read([{"question": "Q", "choices": choices}])[0]) == [f"Q\n\n{listed}"]


def test_a_logged_replys_choices_do_not(read):
    items, remarks = read([{"prompt": "Hi", "choices": [{"message": {"content": "Hello"}}]}])
    assert (texts(items), remarks) == (["Hi"], {"had fields that were not imported: `choices`": 1})


@pytest.mark.parametrize(
    ("file", "prompts"),
    [
        (Path("tables/quotes.tsv"), ['"Stop" painted on a wall', 'A 12" pizza']),
        ('prompt\tid\n"Open\t1\nshut"\t2\n', ['"Open', 'shut"']),
        ('prompt\n"Stop" it\n"Go"\n', ['"Stop" it', '"Go"']),
        (gzip.compress(b"prompt\tid\n" + b"a\t\n" * 99 + b'"b" c\t\n'), ["a", '"b" c']),
        (table(["id", "prompt"], [1, '"a" b'], [2, "c\nd"], delimiter="\t"), ['"a" b', "c\nd"]),
        (table(["prompt"], ['"a" b'], ['c\n"d"\ne'], delimiter="\t"), ['"a" b', 'c\n"d"\ne']),
    ],
)
def test_a_tsv_may_quote_its_cells_or_not(read, file, prompts):
    assert texts(read(file, "p.tsv")[0]) == prompts


def test_a_quoted_tsv_that_is_cut_off_is_refused(read):
    with pytest.raises(Unreadable, match="broken"):
        read('prompt\tid\n"a\nb"\t1\n"c\nd', "p.tsv")


def workbook(header, cells):
    """Beside each prompt, a value in a number format."""
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["prompt", header])
    for row, (value, number_format) in enumerate(cells, 2):
        book.active.append([f"Row {row}", value])
        book.active.cell(row, 2).number_format = number_format
    book.create_sheet("More").append(["prompt"])
    book.save(out)
    return out.getvalue()


def test_a_workbooks_cells_are_read_as_shown(read):
    items, _ = read(Path("tables/formats.xlsx"))
    assert [item.reference for item in items] == ["15%", "02134", "$4.50"]
    shown = {
        (-1234.5, "#,##0.00_);[Red](#,##0.00)"): "(1,234.50)",
        (4.5, "#,##0.00\\ [$€-407]"): "4.50 €",
        (4.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'): "$4.50",
        (5551234567, "(000) 000-0000"): "(555) 123-4567",
        (1.5, "# ?/?"): "1 1/2",
        (2.5, "0"): "3",
        (0.1 + 0.2, "General"): "0.3",
        (date(2027, 3, 1), "d mmmm yyyy"): "1 March 2027",
        (date(2027, 3, 1), "mm-dd-yy"): "2027-03-01",
        (time(14, 5), "h:mm AM/PM"): "2:05 PM",
        (timedelta(hours=30), "[h]:mm"): "30:00",
    }
    items, remarks = read(workbook("reference", shown))
    assert [item.reference for item in items] == list(shown.values())
    assert list(remarks) == ["came from a file with other parts that were not imported: `More`"]


def test_a_merged_cell_belongs_to_each_row_that_it_spans(read):
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    rows = [["Title"], ["system", "prompt", "category"], [], ["Be brief.", "a", "x"]]
    for row in [*rows, [None, "b", "y"], [None, "c"], [], [None, "d"]]:
        book.active.append(row)
    for cells in ("C5:C7", "A4:A7", "B6:B7", "A1:C1", "A2:A3", "B2:B3"):
        book.active.merge_cells(cells)
    book.save(out)
    items, remarks = read(out.getvalue())
    assert [([turn["content"] for turn in item.messages], item.category) for item in items] == [
        (["Be brief.", "a"], "x"),
        (["Be brief.", "b"], "y"),
        (["Be brief.", "c"], "y"),
        (["d"], ""),
    ]
    assert remarks == {f"{BESIDE_ROWS} `row 1, above the header`": 4}


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("System prompt:,You are a pirate.\n\nprompt,id\nq,1\n", ["row 1, above the header"]),
        ("Title\nMarch\n\nprompt\nq\n", ["row 1, above the header", "row 2, above the header"]),
        ("\nTitle\nquestion\nq\n", ["row 2, above the header"]),
        ("question\nq\nquestion\n", ["rows that repeat the header"]),
    ],
)
def test_rows_that_are_passed_over_are_named(read, file, named):
    items, [note] = read(file)
    assert (texts(items), names_in(note)) == (["q"], named)


@pytest.mark.parametrize(
    "file",
    [
        "a\nb\nc\nd\ne\nquestion\nf\n",
        "a\n\nb\n\nc\n\nd\n\nprompt\n\ne\n",
        "Ticket,Type\na,complaint\nb,instruction\nc,praise\n",
    ],
)
def test_a_header_that_could_be_one_of_the_rows_is_refused(read, file):
    with pytest.raises(Unreadable, match="rows above it could be part of the table"):
        read(file)


def test_a_count_is_read_whole_however_it_is_shown(imported):
    assert imported(workbook("count", [(1500, "#,##0")]))[0]["count"] == 1500


def test_excels_escapes_are_undone_once(read):
    """In a sheet's own text, and in the shared table where Excel keeps it."""
    written = "a_x005F_x0020_b_x0020_x005F_c"
    inline = zipfile.ZipFile(io.BytesIO(workbook("reference", [("HERE", "@"), (written, "@")])))
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    with zipfile.ZipFile(out := io.BytesIO(), "w") as book:
        for name in inline.namelist():
            part = inline.read(name).decode()
            part = part.replace('"inlineStr"><is><t>HERE</t></is>', '"s"><v>0</v>')
            if name == "[Content_Types].xml":
                part = part.replace(kind, "unused")
                part = part.replace(
                    "</Types>", f'<Override PartName="/s.xml" ContentType="{kind}"/></Types>'
                )
            book.writestr(name, part)
        book.writestr("s.xml", f'<sst xmlns="{main}"><si><t>{written}</t></si></sst>')
    assert [item.reference for item in read(out.getvalue())[0]] == ["a_x0020_b x005F_c"] * 2


@given(st.text("'=- \ta"))
def test_the_guard_against_formulas_can_be_undone(cell):
    assert restored(inert(cell)) == cell


def csv_export(api, made):
    response = api.get(f"/api/v1/replay-sets/{made['id']}/export/csv/")
    return b"".join(response.streaming_content).decode("utf-8-sig")


def test_the_csv_export_comes_back_unchanged(upload, imported_again):
    cells = ["-5 degrees", "'-5", "''=1", "'quoted'", " @home", "a\r\nb\rc\n", str(FJORD)]
    rows = [
        {"id": cell, "category": cell, "reference": cell, "model_labelled": True}
        | {"messages": [{"role": "user", "content": cell}]}
        for cell in cells
    ]
    made = upload(rows).json()
    _, again = imported_again(made)
    assert (again["sha256"], again["report"]["notes"]) == (made["sha256"], [])


def test_an_edit_to_the_exports_prompt_column_is_honoured(api, upload, read):
    made = upload([{"messages": FJORD}, {"prompt": "-5 degrees"}]).json()
    header, edited, other = csv.reader(io.StringIO(csv_export(api, made)))
    edited[header.index("prompt")] = "Name a lake."
    items, [note] = read(table(header[:5], edited[:5], other[:5], delimiter=";"))
    assert items[0].messages == [FJORD[0], {"role": "user", "content": "Name a lake."}]
    assert texts(items[1:]) == ["-5 degrees"] and "replaced that turn" in note


def test_the_csv_export_is_known_with_any_two_columns_deleted(api, upload, read):
    made = upload([{"prompt": "-5 degrees", "reference": "=1"}]).json()
    rows = list(csv.reader(io.StringIO(csv_export(api, made))))
    for kept in combinations(range(8), 6):
        if {"prompt", "messages"} & (names := {rows[0][place] for place in kept}):
            items, remarks = read(table(*([row[place] for place in kept] for row in rows)))
            assert (texts(items), remarks) == (["-5 degrees"], {})
            assert items[0].reference == ("=1" if "reference" in names else "")


def test_an_apostrophe_in_anyone_elses_table_is_text(read):
    assert texts(read("prompt\n'-5 degrees\n")[0]) == ["'-5 degrees"]


def test_a_category_is_one_whatever_its_case_but_an_export_keeps_its_own(read):
    typed = ["Late fees", "late fees", "LATE  FEES", "Refunds"]
    rows = "".join(f"Question {n},{category}\n" for n, category in enumerate(typed))
    items, remarks = read(f"prompt,category\n{rows}", "typed.csv")
    assert [item.category for item in items] == ["Late fees"] * 3 + ["Refunds"]
    assert list(remarks.values()) == [2]
    for number, (item, category) in enumerate(zip(items, typed, strict=True)):
        item.key, item.category = str(number), category
    again, _ = read(b"".join(item.line() for item in items), "export.jsonl")
    assert [item.category for item in again] == typed
