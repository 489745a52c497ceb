"""Paths in `columns`, queries, frames, and packed and Arrow files."""

import gzip
import json
import random
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.inputs import samples_of, saved
from tests.support import ROOT, public_data, score, write_project
from voirdire.api import try_samples
from voirdire.errors import InputError
from voirdire.files.compressed import zstd
from voirdire.files.rows import read_rows
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.settings.project import load_project, project_from
from voirdire.store.export import input_rows

SHORT = {"id": "short", "check": "word_count", "max": 3}
ROWS = [
    {"id": "a", "answer": "Grün.", "contexts": ["One.\nTwo.", "It's three."]},
    {"id": "b", "answer": None, "contexts": []},
]
READ = [("a", "Grün.", "One.\nTwo.\n\nIt's three."), ("b", None, None)]


def read(folder, rows, **columns):
    return samples_of(saved(folder / "a.jsonl", "\n".join(map(json.dumps, rows))), columns=columns)


def extracted(folder, samples):
    settings = {"samples": samples, "rubric": [SHORT], "output": folder / "results"}
    project = project_from(settings, folder / "voirdire.yaml")
    return extract(project, load_rubric(project))


def texts(samples):
    return sorted((sample.sample_id, sample.answer, sample.context) for sample in samples)


def test_paths_in_columns(tmp_path):
    rows = [
        {"out": {"steps": [{"text": "Hm."}, {"text": "Grün."}]}, "docs": [{"t": "A"}, {"t": "B"}]},
        {"out": None},
    ]
    first, second = read(tmp_path, rows, answer="out.steps[-1].text", context="docs[].t", model="'v1'")
    assert (first.answer, first.context, first.model, second.answer) == ("Grün.", "A\n\nB", "v1", None)
    with pytest.raises(InputError, match=r"no column 'out.txet'.* at: out.steps\[-1\].text"):
        read(tmp_path, rows[:1], answer="out.txet")


def test_a_header_comes_before_a_path(tmp_path):
    (sample,) = read(tmp_path, [{"out.text": "Flat.", "out": {"text": "Inner."}}], answer="out.text")
    assert sample.answer == "Flat."


def test_the_export_holds_the_row_as_it_was(tmp_path):
    rows = [{"id": "a", "answer": {"text": "Green."}}]
    _, results = score(write_project(tmp_path, rows, [SHORT], columns={"answer": "answer.text"}))
    assert [row for _, row in input_rows(results)] == rows


@pytest.mark.parametrize(
    "answer", [{"status": "ok", "my text": "Grün und blau."}, ["Grün und blau.", "Rot."]]
)
def test_an_unknown_object_is_refused_with_settings_that_work(tmp_path, answer):
    rows = [{"Model Answer": answer}]
    with pytest.raises(InputError, match=r"line 1: the answer is an? .* that no reader knows") as refusal:
        read(tmp_path, rows)
    paths = re.findall(r"`columns: \{answer: (.*?)\}`", str(refusal.value))
    found = [read(tmp_path, rows, answer=json.loads(path))[0].answer for path in paths]
    joined = ["Grün und blau. Rot."] if isinstance(answer, list) else []
    assert found == ["Grün und blau.", *joined, json.dumps(answer, ensure_ascii=False)]


def test_a_row_with_one_list_keeps_its_outer_fields(tmp_path):
    rows = [{"system_id": name, "runs": [{"answer": "A."}, {"answer": "B."}]} for name in "xy"]
    assert [s.model + s.answer for s in read(tmp_path, rows, answer="runs[1].answer", model="system_id")] == [
        "xB.",
        "yB.",
    ]
    assert [s["system_id"] + s.answer for s in read(tmp_path, rows)] == ["xA.", "xB.", "yA.", "yB."]


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_list_that_pandas_wrote_into_a_csv_cell(tmp_path, kind):
    rows = [row | {"answer": "A.", "contexts": kind(row["contexts"])} for row in ROWS]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    assert [sample.context for sample in samples_of(tmp_path / "a.csv")] == [context for *_, context in READ]
    assert (
        samples_of(saved(tmp_path / "b.csv", "answer,context\nA.,[1] One. [2]\n"))[0].context
        == "[1] One. [2]"
    )


def test_packed_and_arrow_files(tmp_path):
    array, table = json.dumps(ROWS, indent=1).encode("utf-16"), pa.Table.from_pylist(ROWS)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(array))
    (tmp_path / "a.jsonl.zst").write_bytes(zstd.compress("\n".join(map(json.dumps, ROWS)).encode()))
    pl.DataFrame(ROWS).write_ipc(tmp_path / "a.feather")
    with pa.ipc.new_stream(tmp_path / "a.arrow", table.schema) as stream:
        stream.write_table(table)
    for name in "a.json.gz", "a.jsonl.zst", "a.feather", "a.arrow":
        path = tmp_path / name
        assert texts(samples_of(path)) == READ
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(InputError, match=name):
            samples_of(path)


def test_an_array_is_read_piece_by_piece(tmp_path, monkeypatch):
    chance = random.Random(0)
    rows = [{"answer": 'ü"]\n' * chance.randrange(30), "n": [True, None, -1.5e-7]} for _ in range(50)]
    path = saved(tmp_path / "a.json", json.dumps(rows, indent=1))
    whole = list(read_rows(path, ["answer"]))
    assert [row for _, row in whole] == rows
    monkeypatch.setattr("voirdire.limits.WHOLE_FILE_BYTES", 1000)
    for size in 1, 7, 100:
        monkeypatch.setattr("voirdire.limits.MB", size)
        assert list(read_rows(path, ["answer"])) == whole


@pytest.mark.parametrize(
    "table",
    [
        list,
        iter,
        pl.DataFrame,
        pl.LazyFrame,
        pa.Table.from_pylist,
        lambda rows: pd.DataFrame(rows).set_index("id"),
    ],
)
def test_a_table_in_memory(tmp_path, table):
    samples = extracted(tmp_path, table(ROWS))
    assert texts(samples.rows(0, 9)) == READ
    assert samples.read_as.startswith("Read the given samples as a table: context from contexts")


def test_a_changed_frame_is_read_again(tmp_path):
    paths = [extracted(tmp_path, [{"answer": answer}]).path for answer in ("A.", "B.", "A.")]
    assert paths[0] == paths[2] != paths[1]
    settings = {"samples": pl.DataFrame(ROWS), "rubric": [SHORT], "output": tmp_path / "results"}
    assert sorted(try_samples(settings)["status"]) == ["rated", "unrated"]


@pytest.mark.parametrize(
    ("samples", "complaint"),
    [
        ({"train": ROWS}, "give one split"),
        ([], "samples"),
        (pl.DataFrame(), "holds no samples"),
        ([ROWS[0]] * 2, "row 2: the id 'a'"),
    ],
)
def test_a_bad_table(tmp_path, samples, complaint):
    with pytest.raises(InputError, match=complaint):
        extracted(tmp_path, samples)


def test_a_query_joins_a_database_with_a_file_beside_the_config(tmp_path):
    with duckdb.connect(tmp_path / "logs.duckdb") as db:
        db.execute(
            "CREATE TABLE answers AS SELECT 'a' AS id, 'Green.' AS answer, now() AS at_time, 1.5 AS cost"
        )
    saved(tmp_path / "asked.csv", "id,question\na,Which colour?\n")
    query = {"duckdb": "logs.duckdb", "query": "FROM answers JOIN 'asked.csv' USING (id)"}
    config = write_project(tmp_path, None, [SHORT], samples=query)
    assert score(config)[1].value("SELECT question || answer FROM samples") == "Which colour?Green."
    assert {tmp_path / "logs.duckdb", tmp_path / "asked.csv"} <= set(load_project(config).inputs())


@pytest.mark.parametrize(
    ("query", "complaint"),
    [("COPY (SELECT 1) TO 'x.csv'", "one SELECT statement"), ("FROM nowhere", "nowhere does not exist")],
)
def test_a_bad_query(tmp_path, query, complaint):
    with pytest.raises(InputError, match=complaint):
        extracted(tmp_path, {"query": query})
    assert not (tmp_path / "x.csv").exists()


def test_a_query_changes_no_text(tmp_path):
    texts = ["2024-05-01T10:00:00Z", "10:00", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"]
    call = {"type": "tool_use", "name": "book", "input": dict(zip("abc", texts, strict=True))}
    messages = [{"role": "user", "content": "Book it."}, {"role": "assistant", "content": [call]}]
    (direct,) = read(tmp_path, [{"id": 1, "messages": messages}])
    saved(tmp_path / "b.json", json.dumps([{"id": 1, "context": texts[0]}]))
    saved(tmp_path / "c.csv", "id,reference\n1,yes\n")
    query = """SELECT a.*, context, reference, INTERVAL 90 SECOND AS latency
               FROM 'a.jsonl' JOIN read_json('b.json') USING (id) JOIN 'c.csv' USING (id)"""
    (sample,) = extracted(tmp_path, {"query": query}).rows(0, 1)
    assert (sample.transcript, sample.context, sample.reference) == (direct.transcript, texts[0], "yes")
    assert sample["latency"] == "00:01:30"


def test_an_error_names_the_columns_of_all_rows_and_why_a_path_is_none(tmp_path):
    rows = [{"answer": "A.", "meta": {"model-name": "m"}}, {"answer": "B."}]
    with pytest.raises(InputError, match=r"goes in quotes.*It has: answer, meta"):
        read(tmp_path, rows, model="meta.model-name")


def test_the_manuals_query_reads_mtrag(tmp_path):
    path = public_data("mtrag") / "reference_subset_with_human_evaluations.json"
    (tmp_path / "mtrag.json").symlink_to(path)
    query = re.search(r"query: \|\n(.*?)```", (ROOT / "docs" / "formats.md").read_text(), re.DOTALL)[1]
    samples = {(s.task, s.model): s for s in extracted(tmp_path, {"query": query}).rows(0, 999)}
    study = json.loads(path.read_text())
    assert {key: sample.answer.strip() for key, sample in samples.items()} == {
        (one["task_id"], one["model_id"]): one["model_response"].strip() for one in study["evaluations"]
    }
    documents = {document["document_id"]: document["text"] for document in study["documents"]}
    for task in study["tasks"]:
        sample = samples[task["task_id"], "reference"]
        assert sample.question.strip() == task["input"][-1]["text"].strip()
        assert len(sample.context or "") == len(
            "\n\n".join(documents[c["document_id"]] for c in task["contexts"])
        )


def test_samples_are_sorted_pile_by_pile(tmp_path, monkeypatch):
    chance = random.Random(0)
    rows = [{"id": n, "question": f"Q{chance.randrange(9)}", "answer": "A."} for n in range(60)]
    rows[-1] |= {"count": 2, "share": 1e-7, "seen": False}
    monkeypatch.setattr("voirdire.samples.extract._BATCH_ROWS", 7)
    monkeypatch.setattr("voirdire.samples.sorting._PILE_BYTES", 3000)
    samples = extracted(tmp_path, rows).rows(0, 99)
    asked = [row["question"] for row in rows]
    assert [int(s.sample_id) for s in samples] == sorted(range(60), key=lambda n: asked.index(asked[n]))
    assert [tuple(s.other_columns.values()) for s in samples if s["count"]] == [(2, 1e-7, False)]
