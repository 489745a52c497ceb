"""Tables and YAML as people save them."""

import json
import zipfile

import polars as pl
import pytest
import xlsxwriter

from tests.inputs import saved
from voirdire import limits
from voirdire.errors import InputError
from voirdire.files.rows import cell_text, find_files, read_rows
from voirdire.files.yaml import read_yaml
from voirdire.settings.project import load_project

ROWS = [
    {"id": "007", "answer": "Grüße; 3,5 €"},
    {"id": "008", "answer": "NA"},
    {"id": "009", "answer": "42"},
    {"id": "010", "answer": 'Er sagte "schön",\nund ging.'},
]
CSV = 'id,answer\n007,"Grüße; 3,5 €"\n008,NA\n009,42\n010,"Er sagte ""schön"",\nund ging."\n'
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def rows_of(path):
    return [row for _, row in read_rows(path, {"id", "answer"})]


def separated(mark):
    return pl.DataFrame(ROWS).write_csv(separator=mark)


def test_excel_csv(tmp_path):
    path = saved(tmp_path / "a.csv", '\ufeffid;answer\r\n007;"Grüße; 3,5 €"\r\n')
    assert rows_of(path) == ROWS[:1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.jsonl", LINES)], ids=["csv", "jsonl"])
def test_encodings_and_line_ends(tmp_path, name, text, encoding, ending):
    assert rows_of(saved(tmp_path / name, text.replace("\n", ending), encoding)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "answer"),
    [
        ("cp1252", "The answer is from a señor"),
        ("cp1251", "Столица России Москва, это большой город"),
        ("cp932", "日本の首都は東京です。大きい都市"),
    ],
)
def test_other_code_pages(tmp_path, encoding, answer):
    assert rows_of(saved(tmp_path / "a.csv", f"id;answer\n1;{answer}\n", encoding))[0]["answer"] == answer


def test_an_umlaut_far_down_the_file(tmp_path):
    text = "id,answer\n" + "1,nothing special here\n" * 20_000 + "2,Grüße aus Köln\n"
    assert rows_of(saved(tmp_path / "a.csv", text, "cp1252"))[-1]["answer"] == "Grüße aus Köln"


SHAPES = {
    "semicolons.csv": separated(";"),
    "tabs.csv": separated("\t"),
    "tabs.tsv": separated("\t"),
    "pipes.txt": separated("|"),
    "hint.csv": "sep=;\n" + separated(";"),
    "title.csv": "Answers, as of May, final\n\n" + CSV,
    "empty-rows.csv": CSV.replace("\n008", "\n\n,\n008") + " , \n\n",
    "trailing-separators.csv": separated(";").replace("NA\n", "NA;;\n").replace("answer\n", "answer;;\n"),
    "concatenated.csv": CSV.replace("\n009", "\nid,answer\n009"),
    "UPPER.CSV": CSV.rstrip(),
    "lines.json": LINES,
    "blank-lines.jsonl": "\n" + LINES.replace("}\n", "}\n\n{}\n"),
    "array.json": json.dumps(ROWS, indent=1),
    "array.jsonl": json.dumps(ROWS),
    "indented.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "columns.json": json.dumps(pl.DataFrame(ROWS).to_dict(as_series=False)),
    "pandas.json": json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]}),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_of_one_table(tmp_path, name):
    assert rows_of(saved(tmp_path / name, SHAPES[name])) == ROWS


def test_one_sample_whose_answer_is_an_object(tmp_path):
    row = {"answer": {"city": "Bremen"}}
    assert rows_of(saved(tmp_path / "a.json", json.dumps(row))) == [row]


def test_a_tsv_file_that_quotes_nothing(tmp_path):
    answers = ['"Mercy" is a song', '"Yes"', '"Never closed']
    text = "id\tanswer\n" + "".join(f"{n}\t{answer}\n" for n, answer in enumerate(answers))
    assert [row["answer"] for row in rows_of(saved(tmp_path / "a.tsv", text, "utf-16"))] == answers


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C2", "Answers", None)
        sheet.write_row("A3", ["task", "answer"])
        sheet.merge_range("A4:A5", "t1", None)
        sheet.write_column("B4", ["x", "y"])
    assert rows_of(tmp_path / "a.xlsx") == [{"task": "t1", "answer": "x"}, {"task": "t1", "answer": "y"}]


def test_a_merged_cell_in_an_ods_file(tmp_path):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        gap + cell("task") + cell("answer"),
        gap + cell("t1", 'table:number-rows-spanned="2"') + cell("x"),
        gap + "<table:covered-table-cell/>" + cell("y"),
    ]
    body = f'<table:table-row table:number-rows-repeated="2">{gap}</table:table-row>'
    body += "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert rows_of(tmp_path / "a.ods") == [{"task": "t1", "answer": "x"}, {"task": "t1", "answer": "y"}]


def test_parquet(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "a[1].parquet")
    assert rows_of(tmp_path / "a[1].parquet") == ROWS


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    table = [["Answers"], [], ["id", "answer"], ["007", 42], [], [8, 3.5], [9, True]]
    path = workbook(tmp_path / "a.xlsx", about=[["Read me"]], data=table)
    found = [(line, *map(cell_text, row.values())) for line, row in read_rows(path, {"id", "answer"})]
    assert found == [(4, "007", "42"), (6, "8", "3.5"), (7, "9", "true")]


def test_two_sheets_with_such_a_table(tmp_path):
    table = [["id", "answer"], [1, "x"]]
    with pytest.raises(InputError, match="'may', 'june'"):
        rows_of(workbook(tmp_path / "a.xlsx", may=table, june=table))


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.csv", "id,answer\n1,x\n2,Yes, it is\n", "line 3: 3 cells under a header of 2"),
        ("a.csv", 'id,answer\n1,"two\nlines"\n2\n', "line 4: 1 cells"),
        ("a.csv", 'id,answer\n1,"never closed\n2,x\n', "line 2: broken row"),
        ("a.csv", "id,answer,answer\n1,x,y\n", "line 1: the column 'answer' is there twice"),
        ("a.jsonl", '{"answer": "x"}\n{"answer": "cut o', "line 2: not valid JSON"),
        ("a.jsonl", '{"answer": "x"}\n{"answer": "x", "answer": "y"}\n', "line 2: .*'answer' is there twice"),
        ("a.jsonl", '{"answer": "x"}\n"x"\n', "line 2: expected an object"),
        ("a.json", '[\n{"answer": "x"},\n{"answer": x}\n]', "line 3: not valid JSON"),
        ("a.json", '[\n{"answer": "x"},\n{"answer": "y"}', "not valid JSON"),
        ("a.xlsx", "id,answer\n", "not a readable workbook"),
        ("a.parquet", "id,answer\n", "not a readable Parquet file"),
        ("a.docx", "", "unknown kind of file"),
    ],
)
def test_what_is_broken_is_named(tmp_path, name, text, complaint):
    with pytest.raises(InputError, match=f"{name}.*{complaint}"):
        rows_of(saved(tmp_path / name, text))


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    text = '{"answer": ' + "[" * depth + "]" * depth + "}\n"
    for read, name in ((rows_of, "a.jsonl"), (read_yaml, "a.yaml")):
        with pytest.raises(InputError, match="nested deeper than the limit of 64"):
            read(saved(tmp_path / name, text))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_the_limit_on_a_line(tmp_path, name):
    around = "id,answer\n1,%s\n" if name == "a.csv" else '{"answer": "%s"}\n'
    assert len(rows_of(saved(tmp_path / name, around % ("x" * limits.MB)))[0]["answer"]) == limits.MB
    with pytest.raises(InputError, match="longer than the limit"):
        rows_of(saved(tmp_path / name, around % ("x" * limits.ROW_CHARACTERS)))


def test_the_limit_on_columns(tmp_path):
    header = ",".join(["answer", *(f"c{n}" for n in range(limits.COLUMNS))])
    with pytest.raises(InputError, match="more columns than the limit"):
        rows_of(saved(tmp_path / "a.csv", header + "\n"))


def test_globs_in_a_folder_with_brackets(tmp_path):
    folder = tmp_path / "run [2]"
    folder.mkdir()
    files = [saved(folder / name, "") for name in ("a.jsonl", "b.jsonl")]
    saved(folder / "._a.jsonl", "")
    assert find_files([folder / "*.jsonl", files[0]]) == files
    assert find_files([folder / "**.jsonl"]) == find_files([tmp_path / "**" / "*.jsonl"]) == files
    with pytest.raises(InputError, match="no such file"):
        find_files([folder / "*.csv"])


def test_yaml_scalars_stay_text(tmp_path):
    text = "007: [no, 1.10, 1:30, 2024-05-03, 0x1F]\nbase: &base {a: 1, b: 2}\nown: {<<: *base, b: 3}\n"
    data = read_yaml(saved(tmp_path / "a.yaml", text, "utf-16"))
    assert data["007"] == ["no", "1.10", "1:30", "2024-05-03", "0x1F"]
    assert data["own"] == {"a": "1", "b": "3"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a: 1\nb: 2\na: 3\n", "line 3: the key 'a' is repeated"),
        ("a:\n\t- b\n", "line 2: not valid YAML"),
        ("ö: {X-T: ${TOK}}", "braces or brackets in quotes"),
        ("a: [Is {{ answer }} true]", "braces or brackets in quotes"),
        ("a: 1\nfacts: [It costs 1,200 euros]\n", "line 2: the comma splits 'It costs 1,200 euros'"),
        ("a: 1\n---\nb: 2\n", "several documents"),
        ("# nothing\n", "is empty"),
        (
            "n0: &n0 [x]\n" + "".join(f"n{n + 1}: &n{n + 1} [*n{n}, *n{n}]\n" for n in range(60)),
            "more values",
        ),
    ],
)
def test_broken_yaml_is_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_yaml(saved(tmp_path / "a.yaml", text))


CONFIG = """samples: a.csv
rubric: qa-abc
min_coverage: 0,95
judges:
  qwen:
    provider: vLLM
    base_url: http://localhost:8000/v1
    model: 3.10
    panel: No
    params: {temperature: 0.5, stop: ["1"], thinking: no}
"""


def test_a_config_as_people_type_it(tmp_path):
    project = load_project(saved(tmp_path / "voirdire.yaml", CONFIG.replace("\n", "\r\n"), "utf-8-sig"))
    judge = project.judges["qwen"]
    assert (project.samples, project.min_coverage) == ([tmp_path / "a.csv"], 0.95)
    assert (judge.provider, judge.model, judge.panel) == ("vllm", "3.10", False)
    assert judge.params == {"temperature": 0.5, "stop": ["1"], "thinking": False}


def test_an_unknown_key_gets_its_line_and_the_nearest(tmp_path):
    with pytest.raises(
        InputError, match=r"line 9: judges\.qwen: unknown key 'pannel'\. Did you mean 'panel'"
    ):
        load_project(saved(tmp_path / "voirdire.yaml", CONFIG.replace("panel", "pannel")))
