"""Results as files."""

import csv
import json
import os
import pty
import resource
import shutil
import subprocess

import polars as pl
import pytest

from tests.inputs import pairs, recorded, results_of
from tests.support import VOIRDIRE, cli, score, write_project
from voirdire.cli.query import export
from voirdire.errors import InputError, VoirdireError
from voirdire.files.write import write_table
from voirdire.releases.freeze import freeze
from voirdire.results.inputs import refuse_to_replace
from voirdire.settings.project import load_project
from voirdire.store.output import Output

ROWS = [
    {
        "ID": "007",
        "chunk": "Second.",
        "Response": "<think>Hm.</think>=1+1",
        "tags": ["a"],
        "n": 1,
        "more": {},
    },
    {"ID": "008", "chunk": "First.", "Response": "NA", "tags": [], "n": 2.5, "more": {}},
    {"ID": "009", "chunk": "Second.", "Response": 'Zwei\n"Zeilen", ä', "tags": None, "n": None, "more": {}},
]
GRADES = {"007": ("A", False), "008": ("C", True), "009": (None, None)}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    ratings = [
        (name, criterion, "old", value)
        for name, values in GRADES.items()
        for criterion, value in zip(("rating", "hallucination"), values, strict=True)
    ]
    return folder, results_of(folder, ROWS, None, rubric="qa-abc", judges=recorded(folder, ratings))


def test_wide_is_the_input_row_and_then_each_judges_columns(project):
    rows = project[1].export(wide=True).to_dicts()
    assert list(rows[0]) == [
        *ROWS[0],
        "old_rating",
        "old_reasoning",
        "old_hallucination",
        "old_hallucination_reasoning",
    ]
    assert [{key: row[key] for key in ROWS[0] if key != "more"} | {"more": {}} for row in rows] == ROWS
    assert {row["ID"]: (row["old_rating"], row["old_hallucination"]) for row in rows} == GRADES


def test_long_is_a_row_for_each_judgment_in_the_order_of_the_input(project):
    assert project[1].export().select("sample_id", "value", "score", "status").rows() == [
        ("007", "A", 1, "rated"),
        ("007", "false", 1, "rated"),
        ("008", "C", 0, "rated"),
        ("008", "true", 0, "rated"),
        ("009", None, None, "unrated"),
        ("009", None, None, "unrated"),
    ]


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "json", "parquet"])
@pytest.mark.parametrize("wide", [False, True])
def test_an_export_reads_back_as_a_recorded_judge(project, tmp_path, kind, wide):
    write_table(project[1].export(wide), tmp_path / f"out.{kind}")
    judges = {"old": {"provider": "recorded", "path": f"out.{kind}"}}
    again = results_of(tmp_path, ROWS, None, rubric="qa-abc", judges=judges)
    query = "SELECT sample_id || criterion, value FROM judgments"
    assert pairs(again, query) == pairs(project[1], query)


def test_no_cell_becomes_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", "＝1", "- item"]
    harmless = ["-5", "+3,5", "a=b", "007", "'x"]
    table = pl.DataFrame({"=head": formulas + harmless}).with_columns(
        number=pl.lit(-1.5), kind=pl.lit("=x").cast(pl.Categorical)
    )
    write_table(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=head"
    assert [row[0] for row in rows] == [f"'{text}" for text in formulas] + harmless
    assert rows[0][1:] == ["-1.5", "'=x"]

    write_table(table, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_bytes())[0]["=head"] == "=1+1"


def test_a_target_that_cannot_be_written(tmp_path):
    table = pl.DataFrame({"a": [1]})
    with pytest.raises(InputError, match="must end in one of"):
        write_table(table, tmp_path / "out.docx")
    (tmp_path / "out.csv").mkdir()
    with pytest.raises(VoirdireError, match="cannot be written"):
        write_table(table, tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_the_command_writes_a_file_but_never_over_the_input(project):
    folder, _ = project
    assert cli("export", "out.csv", "--wide", cwd=folder).returncode == 0
    assert pl.read_csv(folder / "out.csv")["old_rating"].to_list() == ["A", "C", None]
    before = (folder / "samples.jsonl").read_bytes()
    assert cli("export", "samples.jsonl", cwd=folder).returncode == 2
    assert (folder / "samples.jsonl").read_bytes() == before


SHORT = {"id": "short", "check": "word_count", "max": 2}


@pytest.mark.parametrize(
    "name",
    [
        *("voirdire.yaml", "rubric.yaml", "prompt.txt", "gold.csv", "ratings.csv", "checks.py", "link.jsonl"),
        *("data/a.jsonl", "data/new.jsonl", "data/deep/er/new.jsonl"),
        *("results/journal.sqlite", "results/releases/v1/gold.csv"),
    ],
)
def test_no_kind_of_input_is_replaced(tmp_path, name):
    folder = tmp_path / "run [2]"
    judges = recorded(folder, [("a", "ok", "old", "yes")])
    judges["new"] = {"provider": "openai", "model": "m", "prompt": "prompt.txt"}
    config = write_project(folder, None, [SHORT], samples="data/**/*.jsonl", gold="gold.csv", judges=judges)
    (folder / "data").mkdir()
    for made in ("prompt.txt", "checks.py", "data/a.jsonl"):
        (folder / made).touch()
    (folder / "link.jsonl").symlink_to("data/a.jsonl")
    project = load_project(config)
    with pytest.raises(InputError, match="Write to another name"):
        refuse_to_replace(folder / name, project.out, project)
    for free in ("out.jsonl", "data/out.csv", "results/out.csv"):
        refuse_to_replace(folder / free, project.out, project)


def test_the_input_is_known_without_a_config(tmp_path):
    score(config := write_project(tmp_path, [{"answer": "Yes."}], [SHORT]))
    config.unlink()
    before = (tmp_path / "samples.jsonl").read_bytes()
    assert cli("export", "samples.jsonl", cwd=tmp_path).returncode == 2
    assert (tmp_path / "samples.jsonl").read_bytes() == before


def test_the_input_is_known_to_a_release_a_snapshot_and_their_copies(tmp_path):
    score(config := write_project(folder := tmp_path / "project", [{"answer": "Yes."}], [SHORT]))
    out = load_project(config).out
    copy = shutil.copytree(release := freeze(out, "v1"), tmp_path / "copy")
    for gone in (config, out.folder / ".voirdire-inputs.json"):  # either of them tells
        gone.rename(away := tmp_path / "away")
        for source in (release, out.results.resolve(), copy):
            for file in (folder / "samples.jsonl", out.journal, copy / "gold.csv"):
                with pytest.raises(InputError, match="Write to another name"):
                    refuse_to_replace(file, Output(source), None)
            refuse_to_replace(folder / "out.jsonl", Output(source), None)
        away.rename(gone)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "parquet"])
def test_only_its_own_side_files_are_replaced(tmp_path, kind):
    score(config := write_project(tmp_path, [{"answer": "Yes."}, {"answer": "Far too long."}], [SHORT]))
    kept, mine = tmp_path / f"kept.{kind}", tmp_path / f"kept.undecided.{kind}"
    for _ in range(2):
        export(kept, config, passing=True)
    kept.unlink()
    mine.write_text("My notes\n")
    with pytest.raises(InputError, match="was not written by voirdire"):
        export(kept, config, passing=True)
    assert mine.read_text() == "My notes\n" and not kept.exists()


def test_an_id_that_looks_like_a_formula_reads_back(tmp_path):
    rows = [{"id": "-Xy1", "answer": "Yes."}]
    write_table(results_of(tmp_path, rows, [SHORT]).export(), tmp_path / "out.csv")
    judges = {"old": {"provider": "recorded", "path": "out.csv"}}
    again = results_of(tmp_path, rows, [{"id": "short", "ask": "Is it short?"}], judges=judges)
    assert pairs(again, "SELECT sample_id, value FROM judgments") == {"-Xy1": "true"}


def test_a_criterion_called_reasoning_hides_no_column(tmp_path):
    rows = [{"answer": "Yes.", "check_short": "mine", "check_short_input": "older"}]
    (row,) = results_of(tmp_path, rows, [SHORT, SHORT | {"id": "reasoning"}]).export(wide=True).to_dicts()
    assert row["check_reasoning"] is True and isinstance(row["check_short_reasoning"], str)
    assert {"mine", "older"} <= set(row.values())


@pytest.mark.parametrize("command", [["export", "--wide"], ["sql", "FROM samples", "--json"]])
def test_a_terminal_gets_no_control_codes(tmp_path, command):
    score(write_project(tmp_path, [{"answer": "\x1b]0;title\x07 \x9b2J"}], [SHORT]))
    screen, terminal = pty.openpty()
    subprocess.run([*VOIRDIRE, *command], cwd=tmp_path, stdout=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert "title" in shown and not set("\x1b\x07\x9b") & set(shown)
    assert "\x9b2J" in cli(*command, cwd=tmp_path).stdout


@pytest.mark.parametrize("command", [["export", "out.parquet", "--wide"], ["run", "--dry-run"]])
def test_a_full_disk_is_named(tmp_path, command):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    score(write_project(tmp_path, [{"answer": os.urandom(200_000).hex()}], [SHORT]))
    for file in tmp_path.glob("results/work/*"):
        file.unlink()
    done = subprocess.run(
        [*VOIRDIRE, *command], cwd=tmp_path, preexec_fn=small_disk, capture_output=True, text=True
    )
    assert done.returncode == 1 and "cannot be written: File too large" in done.stderr
    assert "Traceback" not in done.stderr and not list(tmp_path.glob("*out.parquet"))
