"""From rows to samples."""

import json
import shutil

import pytest

from tests.inputs import OK, pairs, results_of, samples_of, saved
from tests.support import public_data, score, write_project
from voirdire.api import try_samples
from voirdire.errors import InputError
from voirdire.files.columns import FIELDS
from voirdire.rubric.load import load_rubric
from voirdire.samples.extract import extract
from voirdire.samples.sample import Sample
from voirdire.settings.project import load_project
from voirdire.text.thinking import split_thinking

SHORT = {"id": "short", "check": "word_count", "max": 5}


def read(folder, rows, *more, **options):
    return samples_of(saved(folder / "a.jsonl", "\n".join(map(json.dumps, rows))), *more, **options)


def test_other_names_in_any_case(tmp_path):
    path = saved(
        tmp_path / "a.csv", "Sample ID ;modelName; PROMPT;Chunk;Model-Answer;Fach\n007;m;q;c;NA;Bio\n"
    )
    (sample,) = samples_of(path)
    fields = ("sample_id", "model", "question", "context", "answer", "fach")
    assert [sample[field] for field in fields] == ["007", "m", "q", "c", "NA", "Bio"]


def test_columns_settles_what_is_ambiguous(tmp_path):
    rows = [{"response": "first", "output": "second"}]
    with pytest.raises(InputError, match="line 1: 'response' and 'output' could both be the answer"):
        read(tmp_path, rows)
    (sample,) = read(tmp_path, rows, columns={"answer": "Output"})
    assert (sample["answer"], sample["response"]) == ("second", "first")


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("answer", "response"),
        ("Answer", "Model Answer"),
        ("answer", "model_output"),
        ("antwort", "llm_response"),
        ("answer", "predict"),
        ("answer", "resps"),
        ("answer", "gpt4_answer"),
    ],
)
def test_the_key_is_not_taken_for_the_answer(tmp_path, key, other):
    rows = [{key: "4", other: "4"}, {key: "18", other: "It is 19."}]
    with pytest.raises(InputError, match=f"line 2: '{key}' and '{other}' could both be the answer"):
        read(tmp_path, rows)
    sample = read(tmp_path, rows, columns={"answer": other, "reference": key})[1]
    assert (sample["answer"], sample["reference"]) == ("It is 19.", "18")
    assert read(tmp_path, rows, columns={"answer": key})[1]["answer"] == "18"


@pytest.mark.parametrize(("field", "other"), [("context", "retrieved_contexts"), ("question", "prompt")])
def test_an_empty_column_does_not_hide_a_full_one(tmp_path, field, other):
    rows = [{"answer": "A", field: own, other: rival} for own, rival in (("own", "x"), ("", []), ("", "x"))]
    with pytest.raises(InputError, match=f"line 3: '{field}' and '{other}' could both be the {field}"):
        read(tmp_path, rows)
    assert read(tmp_path, rows, columns={field: field})[2][field] is None


def test_two_candidates_for_one_answer_of_a_pair(tmp_path):
    rows = [{"answer_a": "x", "response_a": "y", "answer_b": "z"}]
    with pytest.raises(InputError, match="'answer_a' and 'response_a' could both be the answer_a"):
        read(tmp_path, rows, [OK | {"pairwise": True}])


@pytest.mark.parametrize(
    ("columns", "criterion", "complaint"),
    [
        ({"answer": "txet"}, SHORT, "no column 'txet'"),
        ({"answer": "text", "context": "sorce"}, SHORT, "no column 'sorce'"),
        ({}, SHORT, "no answer column"),
        ({"answer": "text"}, OK | {"show": ["polcy"]}, "shows the column 'polcy'"),
    ],
)
def test_try_finds_a_missing_column_in_a_long_file(tmp_path, columns, criterion, complaint):
    rows = [{"id": n, "text": "Green."} for n in range(5)]
    write_project(tmp_path, rows, [criterion], columns=columns, judges={"j": {"provider": "lexical"}})
    with pytest.raises(InputError, match=complaint):
        try_samples(tmp_path)


def test_long_samples_get_the_memory_that_they_need(tmp_path, monkeypatch):
    monkeypatch.setattr("voirdire.store.duck._MEMORY", 60_000_000)
    rows = [{"id": n, "answer": "Yes.", "context": f"{n} " + "word " * 200_000} for n in range(60)]
    results = results_of(tmp_path, rows, [SHORT])
    assert results.value("SELECT count(*) FROM samples WHERE length(context) > 1e6") == 60


def test_values_that_are_not_text(tmp_path):
    rows = [
        {"id": 7, "answer": 42, "contexts": ["One.", "Two."]},
        {"id": 8.0, "answer": False},
        {"id": 9, "answer": ["Köln"]},
    ]
    assert [(s["sample_id"], s["answer"], s["context"]) for s in read(tmp_path, rows)] == [
        ("7", "42", "One.\n\nTwo."),
        ("8", "false", None),
        ("9", "Köln", None),
    ]


def test_derived_ids_survive_reordering_and_tell_repetitions_apart(tmp_path):
    same, other = {"answer": "Yes.", "model": "a"}, {"answer": "Yes.", "model": "b"}
    first = [sample["sample_id"] for sample in read(tmp_path, [same, same, other])]
    again = [sample["sample_id"] for sample in read(tmp_path, [other, {"answer": "New."}, same, same])]
    assert len(set(first)) == 3
    assert first == [again[2], again[3], again[0]]


def test_a_task_is_a_shared_context_or_else_a_shared_question(tmp_path):
    given = [("c", "q1"), ("c", "q2"), (None, "q1"), (None, "q1"), (None, None), (None, None)]
    tasks = [
        s["task"] for s in read(tmp_path, [{"context": c, "question": q, "answer": "x"} for c, q in given])
    ]
    assert [tasks.index(task) for task in tasks] == [0, 0, 2, 2, 4, 5]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (
            [{"id": "a", "answer": "x"}, {"id": " a", "answer": "y"}],
            "line 2: the id 'a' is also in .* line 1",
        ),
        ([{"id": "", "answer": "x"}], "line 1: the id is empty"),
        ([{"id": "\ud800", "answer": "x"}], "line 1: .*surrogate"),
        ([{"answer": "cut \ud83d"}], "line 1: .*surrogate"),
        ([{"text": "x"}], "no answer column. It has: text"),
        ([{"text": "x", "error": None}], "no answer column"),
        ([{"answer_a": "x", "answer_b": "y"}], "line 1: has two answers, but the criterion 'ok' is not"),
        ([{"id": "1", "answer": "x"}, {"id": "Total", "answer": "", "n": 7}], "line 2: .*row of totals"),
        ([{"Answer": "x", "answer": "y"}], "have the same name"),
        ([], "holds no samples"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, rows, complaint):
    with pytest.raises(InputError, match=f"a.jsonl.*{complaint}"):
        read(tmp_path, rows)


@pytest.mark.parametrize("rubric", ["qa-abc", "grounded"])
def test_a_missing_context_stops_the_run_before_any_call(tmp_path, sim, rubric):
    rows = [{"chunk": "Text.", "answer": "x"}, {"chunk": " ", "answer": "y"}]
    with pytest.raises(InputError, match="line 2: this sample has no context"):
        score(write_project(tmp_path, rows, rubric=rubric, judges={"steady": sim.judge()}))
    assert sim.calls() == 0


@pytest.mark.parametrize(
    ("answer", "parts"),
    [
        ("<think>Hm.</think>Berlin.", ("Hm.", "Berlin.")),
        ("\n<THINKING>\nHm.\n</THINKING>\n\nBerlin.", ("Hm.", "Berlin.")),
        ("Hm.\n</think>\n\nBerlin.", ("Hm.", "Berlin.")),
        ("<think>Never done", ("Never done", "")),
        ("Write <think> and </think> around it.", (None, "Write <think> and </think> around it.")),
    ],
)
def test_only_a_leading_think_block_is_set_aside(answer, parts):
    assert split_thinking(answer) == parts


def test_think_blocks_empty_answers_and_failed_generations(tmp_path):
    rows = [
        {"id": "thought", "answer": "<think>let me work out which city this could be</think>Berlin."},
        {"id": "empty", "answer": ""},
        {"id": "null", "answer": None},
        {"id": "failed", "answer": "Half an", "error": "timeout"},
        {"id": "fine", "answer": "Bonn.", "error": False},
    ]
    results = results_of(tmp_path, rows, [SHORT | {"min": 1}])
    assert pairs(results, "SELECT sample_id, status, score FROM judgments") == {
        "thought": ("rated", 1),
        "empty": ("rated", 0),
        "null": ("unrated", None),
        "failed": ("unrated", None),
        "fine": ("rated", 1),
    }
    assert "timeout" in results.value("SELECT reason FROM judgments WHERE sample_id = 'failed'")
    thought = pairs(results, "SELECT answer, thinking FROM samples WHERE thinking IS NOT NULL")
    assert thought == {"Berlin.": "let me work out which city this could be"}


def test_other_columns_keep_their_values_whatever_they_are_called(tmp_path):
    odd = {'a"; DROP': "x", "*": "star", "^$": "regex", "": "nameless", "_row": "mine", "thinking": "t"}
    rows = [odd | {"answer": "x", "n": n, "hash": 2**64 + n, "mixed": [1, "one"][n]} for n in range(2)]
    results = results_of(tmp_path, rows, [SHORT])
    first = results.rows("FROM samples ORDER BY n")[0]
    assert (first["n"], first["hash"], first["mixed"]) == (0, str(2**64), "1")
    assert set(odd.values()) <= set(first.values())
    assert results.export(wide=True).row(0, named=True).items() >= odd.items()


def test_a_sample_has_its_fields_and_the_users_columns_wherever_it_is_read(tmp_path):
    rows = [{"id": "a", "answer": "x", "chunk": "c", "*": "star", "items": "3", "_row": "mine"}]
    results = results_of(tmp_path, rows, [SHORT])
    project = load_project(tmp_path / "voirdire.yaml")
    table = extract(project, load_rubric(project))
    (sample,) = table.rows(0, 1)
    assert (sample.sample_id, sample.answer, sample.context, sample.error) == ("a", "x", "c", None)
    assert sample.other_columns == {"*": "star", "items": "3", "row": "mine"}
    assert list(sample.as_dict()) == list(sample) == [*FIELDS, "*", "items", "row"]
    assert (sample["answer"], sample["items"], sample.get("_input"), sample.get("content_hash")) == (
        "x",
        "3",
        None,
        None,
    )
    assert table.with_ids(["a", "b"]) == read(tmp_path, rows) == [sample]
    assert Sample.from_row(results.rows("FROM samples")[0]) == sample


def test_public_files_as_they_were_found(tmp_path):
    def copy(name):
        return tmp_path / shutil.copy(public_data(name), tmp_path)

    faq = samples_of(copy("aws_faq/all_samples_60x3.jsonl"), {"requires": ["chunk"], "criteria": [OK]})
    assert len({sample["sample_id"] for sample in faq}) == 171

    wide = copy("as_found/NQ301_human.tsv")
    with pytest.raises(InputError, match="line 3: the id '1' is also in"):
        samples_of(wide)
    assert len(samples_of(wide, columns={"id": None})) == len(wide.read_bytes().splitlines()) - 1

    lines = copy("as_found/raw-data.json")
    found = samples_of(lines, columns={"answer": "join(' ', sentences)", "context": "transcript"})
    assert len(found) == len(lines.read_bytes().splitlines())
