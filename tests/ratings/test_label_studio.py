"""Label Studio's exports, in the shapes that its docs and its converter give them."""

import csv
import json

import polars as pl
import pytest

from tests.inputs import results_of, sample_of
from voirdire.errors import InputError
from voirdire.gold.catalog import Catalog
from voirdire.gold.identify import Finder
from voirdire.ratings.compare import compare_files
from voirdire.ratings.read import read_ratings

SAID = {11: [("yes", 5), ("yes", 4)], 12: [("no", 1), ("no", 1)], 13: [("yes", 3), ("no", 3)]}
CRITERIA = ["ok", "stars"]


def annotation(rater, ok, stars, **more):
    values = {"ok": {"choices": [ok]}, "stars": {"rating": stars}, "why": {"text": ["Because."]}}
    return {"completed_by": rater, "result": [{"from_name": n, "value": values[n]} for n in values]} | more


def tasks(data):
    counters = {"total_predictions": 0, "comment_count": 0, "updated_by": 1}
    return [
        {"id": n, "annotations": [annotation(r, *x) for r, x in enumerate(said, 1)], "data": data(n)}
        | counters
        for n, said in SAID.items()
    ]


def exported(folder, form, data=lambda n: {"text": f"Answer {n}."}):
    flat = [
        data(n)
        | {
            "id": n,
            "ok": ok,
            "stars": [{"rating": stars}],
            "annotator": rater,
            "annotation_id": n * 2 + rater,
        }
        | {"created_at": "2025-01-01", "updated_at": "2025-01-01", "lead_time": rater}
        for n, said in SAID.items()
        for rater, (ok, stars) in enumerate(said, 1)
    ]
    path = folder / ("export.csv" if form == "csv" else "export.json")
    with path.open("w", newline="") as file:
        if form == "csv":
            (writer := csv.DictWriter(file, sorted(flat[0]), quoting=csv.QUOTE_NONNUMERIC)).writeheader()
            writer.writerows(row | {"stars": json.dumps(row["stars"])} for row in flat)
        else:
            json.dump(tasks(data) if form == "json" else flat, file, indent=1)
    return path


def finder(samples):
    found = [sample_of(**{"task": "t"} | columns) for columns in samples]
    index = pl.DataFrame({"sample_id": [sample.sample_id for sample in found]})
    return Finder(Catalog([], index, lambda _: found)).sample_id


@pytest.mark.parametrize("form", ["json", "json-min", "csv"])
def test_each_form_gives_the_same(tmp_path, form):
    rows = compare_files([path := exported(tmp_path, form)]).agreement
    found = [(row["criterion"], row["rater_a"], row["rater_b"], row["n"], row["agreement"]) for row in rows]
    assert found == [(name, "1", "2", 3, 2 / 3) for name in CRITERIA]

    # The samples' ids are Label Studio's numbers too, but of other answers.
    samples = [{"sample_id": str(24 - n), "answer": f"Answer {n}."} for n in SAID]
    read = read_ratings(path, CRITERIA, None, identify=finder(samples)).rows
    assert {r.sample_id: r.value for r in read if (r.rater, r.criterion) == ("1", "stars")} == {
        "13": "5",
        "12": "1",
        "11": "3",
    }
    with pytest.raises(InputError, match="needs the columns sample_id"):
        read_ratings(path, CRITERIA, None)
    with pytest.raises(InputError, match="no sample has its answer"):
        read_ratings(path, CRITERIA, None, identify=finder(samples[:2]))
    with pytest.raises(InputError, match="samples 13, twin all fit"):
        read_ratings(path, CRITERIA, None, identify=finder([*samples, samples[0] | {"sample_id": "twin"}]))
    with_ids = exported(tmp_path, form, lambda n: {"sample_id": f"s{n}"})
    assert {row.sample_id for row in read_ratings(with_ids, CRITERIA, None).rows} == {"s11", "s12", "s13"}


def test_skips_revisions_regions_and_predictions(tmp_path, said):
    span = {"from_name": "span", "value": {"start": 0, "end": 3, "labels": ["X"]}}
    annotations = [
        annotation({"id": 1, "email": "a@example.org"}, "no", 2, updated_at="2025-02-01"),
        annotation({"id": 1, "email": "a@example.org"}, "yes", 5, updated_at="2025-01-01"),
        annotation(2, "yes", 5, was_cancelled=True),
        {"completed_by": 3, "result": [span, {"type": "relation"}]},
    ]
    task = {"id": 1, "data": {"id": "s", "label": "x"}, "annotations": annotations}
    task["predictions"] = [annotation(None, "yes", 4, model_version="v1")]
    (path := tmp_path / "export.json").write_text(json.dumps([task]))
    rows = [row for row in read_ratings(path, CRITERIA, None).rows if row.criterion == "ok"]
    assert [(r.sample_id, r.rater, r.kind, r.value, r.note) for r in rows] == [
        ("s", "a@example.org", "human", "no", "Because."),
        ("s", "v1", "model", "yes", "Because."),
    ]
    assert "left out span" in said[0] and "annotated the task again" in said[1]


def test_an_export_is_gold(tmp_path):
    criteria = [{"id": "ok", "ask": "Fine?"}, {"id": "stars", "ask": "How good?", "levels": [1, 2, 3, 4, 5]}]
    rows = [{"answer": f"Answer {n}.", "verdict": said[0][0]} for n, said in SAID.items()]
    judges = {"j": {"provider": "recorded", "column": {"ok": "verdict"}}}
    results = results_of(tmp_path, rows, criteria, judges=judges, gold=exported(tmp_path, "json"))
    query = "SELECT answer, list(value ORDER BY rater) FROM gold JOIN samples USING (sample_id)"
    found = dict(results.sql(f"{query} WHERE criterion = 'ok' GROUP BY 1").rows())
    assert found == {"Answer 11.": ["true"] * 2, "Answer 12.": ["false"] * 2, "Answer 13.": ["true", "false"]}
